package softtaint_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func Example() {
	ctx := context.Background()
	kube := fake.NewSimpleClientset(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "host-1"}})
	tainter := softtaint.New(kube.CoreV1().Nodes())

	err := tainter.Apply(ctx, []softtaint.Change{{Node: "host-1", Add: []softtaint.Key{softtaint.Compacting}}})
	if err != nil {
		log.Fatal(err)
	}
	cleared, err := tainter.Clear(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cleared[0].Node, cleared[0].Remove)
	// Output: host-1 [virt-rebalancer.io/compacting]
}
