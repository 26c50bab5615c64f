package migrator_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/kubernetes/fake"
	virtfake "kubevirt.io/client-go/kubevirt/fake"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func Example() {
	ctx := context.Background()
	kube := fake.NewSimpleClientset(node("a"), node("b"))
	virt := virtfake.NewSimpleClientset(runningVM())
	m := migrator.New(kube, virt, migrator.Options{})

	status, err := m.Start(ctx, migrator.Request{
		Action: migrator.Migrate, Namespace: "shop", Name: "db", UID: "db-1", From: "a", To: "b",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("under way:", !status.Done())

	// Wait would follow it to its end. Until it is past Scheduling, it can still be called off.
	if status, err = m.Cancel(ctx, "shop", status.Migration); err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Request.Name, status.Result)
	// Output:
	// under way: true
	// db Cancelled
}
