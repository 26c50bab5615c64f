package saved

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
)

// SetPolicy keeps the cluster's own config: its KubeDescheduler and its RebalancePolicy, each given as JSON.
func (f *File) SetPolicy(files ...config.File) error {
	for i, file := range files {
		var object metav1.TypeMeta
		err := json.Unmarshal(file.Data, &object)
		switch {
		case err != nil:
		case object.Kind == "KubeDescheduler":
			err = json.Unmarshal(file.Data, &f.KubeDescheduler)
		default:
			// Only in a valid policy is it known which keys may hold a secret.
			if _, _, err = config.Read(files[:i+1]...); err == nil {
				f.RebalancePolicy, err = withoutSecrets(file.Data)
			}
		}
		if err != nil {
			return fmt.Errorf("read the cluster's %s: %w", object.Kind, err)
		}
	}
	return nil
}

// Policy returns the cluster's own config, in the order of merging.
func (f *File) Policy() (files []config.File, err error) {
	if f.KubeDescheduler != nil {
		data, err := json.Marshal(f.KubeDescheduler)
		if err != nil {
			return nil, err
		}
		files = append(files, config.File{Name: "the cluster", Source: "the cluster's KubeDescheduler", Data: data, FromCluster: true})
	}
	if f.RebalancePolicy != nil {
		data, err := json.Marshal(f.RebalancePolicy)
		if err != nil {
			return nil, err
		}
		files = append(files, config.File{Name: "the cluster", Source: "the cluster's RebalancePolicy", Data: data})
	}
	return files, nil
}
