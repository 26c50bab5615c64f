package config_test

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
)

func withRules(rules string) config.File {
	return yamlFile("apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nworkloadRules: [" + rules + "]")
}

func TestWorkloadRulesSurviveAView(t *testing.T) {
	p := read(t, withRules(`{name: a, namespaces: {include: [db-*], exclude: [db-test]}, workloadSelector: "tier in (a,b),!spare", nodeSelector: licence=yes,
  schedule: {timeZone: Europe/Berlin, windows: [{days: [Sat], from: "22:00", to: "02:00"}]}, migrationsPerDay: 0, mode: Manual},
  {name: b, migrationsPerDay: unlimited, mode: Automatic}, {name: c, migrationsPerDay: 3}`))
	check(t, p, read(t, viewOf(t, p)))
}

func TestALaterFileReplacesTheWorkloadRules(t *testing.T) {
	first, second := withRules("{name: a, namespaces: {exclude: [x]}, mode: Manual}"), withRules("{name: a, migrationsPerDay: 1}")
	check(t, read(t, second), read(t, first, second))
	check(t, 0, len(read(t, first, withRules("")).WorkloadRules))
	check(t, read(t, first), read(t, first, yamlFile("apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy")))
}

func TestABadWorkloadRuleNamesTheField(t *testing.T) {
	for rules, want := range map[string]string{
		"{mode: Manual}":                                  "[0].name: is required",
		"{name: a}, {name: a}":                            "[1].name: a is listed twice",
		"{name: a, namespaces: [db]}":                     "[0].namespaces: want an object such as {include: [",
		"{name: a, namespaces: db}":                       "[0].namespaces: want an object such as {include: [",
		"{name: a, namespaces: {include: ['a, b']}}":      "[0].namespaces.include[0]: ",
		"{name: a, nodeSelector: {licence: db}}":          "[0].nodeSelector: want a label selector as a string",
		"{name: a, workloadSelector: 'a in'}":             "[0].workloadSelector: want a label selector",
		"{name: a, mode: manual}":                         `[0].mode: unknown value "manual"; did you mean "Manual"?`,
		"{name: a, migrationsPerDay: -1}":                 "[0].migrationsPerDay: want 0 or more",
		"{name: a, migrationsPerDay: 1.5}":                "[0].migrationsPerDay: want a number",
		"{name: a, schedule: {timeZone: Mars}}":           "[0].schedule.timeZone: want a time zone",
		"{name: a, schedule: {windows: [{to: '25:00'}]}}": "[0].schedule.windows[0].to: want a time",
		"{name: a, schedule: {windows: [{to: '00:00'}]}}": "[0].schedule.windows[0]: starts when it ends",
	} {
		if _, _, err := config.Read(withRules(rules)); err == nil || !strings.Contains(err.Error(), "workloadRules"+want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
	_, warnings := warningsOf(t, withRules("{name: a, namespaces: {include: [kube-system]}}"))
	wantMention(t, warnings, "workloadRules[0]: has no effect", "include[0]: the policy leaves kube-system alone")
}
