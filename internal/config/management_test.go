package config

import (
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestStopping(t *testing.T) {
	const (
		ours      = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\n"
		operators = "apiVersion: operator.openshift.io/v1\nkind: KubeDescheduler\n"
		unmanaged = ours + "managementState: Unmanaged\n"
	)
	for name, tc := range map[string]struct {
		texts []string
		want  policy.Management
	}{
		"no file":                 {nil, policy.Managed},
		"no stop":                 {[]string{ours}, policy.Managed},
		"a later Managed":         {[]string{unmanaged, ours + "managementState: Managed"}, policy.Unmanaged},
		"a later document":        {[]string{unmanaged + "---\n" + ours + "managementState: Managed"}, policy.Unmanaged},
		"a typo beside it":        {[]string{unmanaged + "intervall: 1s"}, policy.Unmanaged},
		"a broken file beside it": {[]string{"goals: [", unmanaged}, policy.Unmanaged},
		"lower case":              {[]string{ours + "managementState: unmanaged"}, policy.Unmanaged},
		"no word":                 {[]string{ours + "managementState: [1]"}, policy.Managed},
		"Removed is more":         {[]string{operators + "spec: {managementState: Removed}", unmanaged}, policy.Removed},
	} {
		var files []File
		for _, text := range tc.texts {
			files = append(files, File{Name: "policy.yaml", Data: []byte(text)})
		}
		if got := Stopping(files...); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
