// Command sandbox runs a throwaway cluster, with hot hosts and piled node pools, until Ctrl-C.
// KUBEVIRT_DIR names a folder with the real virt-api and virt-controller to run in it.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const suggestions = `
Then try, from the top of the repository:

  kubectl get vmi --all-namespaces
  go run ./cmd/virt-rebalancer plan --config examples/hosted-control-planes.yaml
  go run ./cmd/virt-rebalancer rebalance --until-balanced --config examples/hosted-control-planes.yaml
  kubectl get vmim --all-namespaces

docs/first-run.md leads on to the controller.

To make a VM busy:

  kubectl -n vms annotate --overwrite vmi vm-100 'sandbox.test/use={"cpu":8,"memory":4000000000}'

Ctrl-C stops the sandbox and removes its files.
`

func main() {
	seed := flag.Uint64("seed", 1, "decides the VMs' sizes and loads")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*seed); err != nil {
		log.Fatal(err)
	}
}

func run(seed uint64) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	cluster, dir := sandbox.Mixed(seed), sandbox.KubeVirtDir()
	log.Printf("Starting a cluster with %d hosts and %d VMs...", len(cluster.Hosts), len(cluster.VMs))
	sb, err := sandbox.Start(ctx, cluster, sandbox.Options{KubeVirt: kubevirt.Options{Dir: dir}, Logf: log.Printf})
	if err != nil {
		return err
	}
	fmt.Printf("\nIt is ready, with KubeVirt %s (%s). In another terminal:\n\n", sb.KubeVirt.Version(), cmp.Or(dir, "the model"))
	for _, variable := range sb.Env() {
		fmt.Println("  export", variable)
	}
	fmt.Print(suggestions)
	<-ctx.Done()
	log.Printf("\nMigrations: %d. VMs stopped: %d.", len(sb.KubeVirt.Migrations()), len(sb.KubeVirt.Stopped()))
	return sb.Stop()
}
