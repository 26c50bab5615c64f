package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// Migrations lists those that a label selector picks, in one namespace or, if that is empty, in all.
func (l *Live) Migrations(ctx context.Context, namespace, selector string) (found []*virtv1.VirtualMachineInstanceMigration, err error) {
	request, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	list, err := l.clients.Virt.KubevirtV1().VirtualMachineInstanceMigrations(namespace).List(request, metav1.ListOptions{LabelSelector: selector})
	switch {
	case l.absent(ctx, source.MigrationKind.Resource.GroupVersion(), err):
		return nil, nil
	case err != nil:
		return nil, l.explain("list the migrations", err)
	}
	for i := range list.Items {
		found = append(found, &list.Items[i])
	}
	return found, nil
}

// Whereabouts returns a VMI with only its name and its node, or none if it is gone.
func (l *Live) Whereabouts(ctx context.Context, namespace, name string) (found []*object.VMI, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	vmi, err := l.clients.Virt.KubevirtV1().VirtualMachineInstances(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, l.explain("get the VM "+namespace+"/"+name, err)
	}
	slim := &object.VMI{}
	slim.Namespace, slim.Name, slim.Status.NodeName = namespace, name, vmi.Status.NodeName
	return []*object.VMI{slim}, nil
}

// PodsIn lists one namespace's pods.
func (l *Live) PodsIn(ctx context.Context, namespace string) (found []*object.Pod, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	list, err := l.clients.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, l.explain("list the pods of "+namespace, err)
	}
	for i := range list.Items {
		found = append(found, object.NewPod(&list.Items[i]))
	}
	return found, nil
}
