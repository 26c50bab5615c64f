package sandbox

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// localClass has volumes that are made beforehand, each for one host.
const localClass = "local"

// claim is a claim and its volume.
type claim struct {
	namespace, name string
	labels          map[string]string
	mode            corev1.PersistentVolumeAccessMode
	host            string // the only one that can reach it; any if empty
}

var claimSize = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

func (c claim) volumeName() string { return c.namespace + "-" + c.name }

func (c claim) class() string {
	if c.host == "" {
		return ""
	}
	return localClass
}

// addLocalClass makes it the default, which KubeVirt takes for a VM's state.
func (cr *creator) addLocalClass(ctx context.Context) error {
	_, err := cr.kube.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: localClass, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// addVolume returns once the volume can be bound.
func (cr *creator) addVolume(ctx context.Context, c claim) error {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: c.volumeName()}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claimSize, AccessModes: []corev1.PersistentVolumeAccessMode{c.mode}, StorageClassName: c.class(),
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.test", VolumeHandle: c.volumeName()}},
	}}
	if c.host != "" {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelHostname, c.host)}
	}
	volumes := cr.kube.CoreV1().PersistentVolumes()
	if _, err := volumes.Create(ctx, volume, metav1.CreateOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "volume "+volume.Name, func(ctx context.Context) (bool, error) {
		got, err := volumes.Get(ctx, volume.Name, metav1.GetOptions{})
		return err == nil && got.Status.Phase == corev1.VolumeAvailable, err
	})
}

// addClaim returns once the claim is bound to its volume.
func (cr *creator) addClaim(ctx context.Context, c claim) error {
	if err := cr.addVolume(ctx, c); err != nil {
		return err
	}
	claims := cr.kube.CoreV1().PersistentVolumeClaims(c.namespace)
	_, err := claims.Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: c.name, Labels: c.labels},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{c.mode}, StorageClassName: new(c.class()), VolumeName: c.volumeName(),
			Resources: corev1.VolumeResourceRequirements{Requests: claimSize},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return reconcile.Await(ctx, "claim "+c.name, func(ctx context.Context) (bool, error) {
		got, err := claims.Get(ctx, c.name, metav1.GetOptions{})
		return err == nil && got.Status.Phase == corev1.ClaimBound, err
	})
}
