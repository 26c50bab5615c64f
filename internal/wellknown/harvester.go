package wellknown

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// RancherQuotaLabel marks the ResourceQuota that Rancher makes for each namespace of a project.
	RancherQuotaLabel = "resourcequota.management.cattle.io/default-resource-quota"
	// FixedQuotaAnnotation keeps Harvester from raising that quota.
	FixedQuotaAnnotation = "harvesterhci.io/skipResourceQuotaAutoScaling"

	harvesterVMLabel = "harvesterhci.io/vmName"
)

// RaisedForMigration reports whether Harvester raises one limit of the quota for as long as the VM migrates.
func RaisedForMigration(quota *corev1.ResourceQuota, limit corev1.ResourceName, vmi metav1.Object) bool {
	_, harvesters := vmi.GetLabels()[harvesterVMLabel]
	return harvesters && quota.Labels[RancherQuotaLabel] == "true" && quota.Annotations[FixedQuotaAnnotation] != "true" &&
		(limit == corev1.ResourceLimitsCPU || limit == corev1.ResourceLimitsMemory)
}
