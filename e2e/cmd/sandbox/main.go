// Command sandbox runs a throwaway cluster, with hot hosts and piled node pools, until Ctrl-C.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

const suggestions = `
Then try, from the top of the repository:

  kubectl get vmi --all-namespaces
  go run ./cmd/virt-rebalancer plan --config examples/hosted-control-planes.yaml
  go run ./cmd/virt-rebalancer rebalance --until-balanced --config examples/hosted-control-planes.yaml
  kubectl get vmim --all-namespaces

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
	cluster := sandbox.Mixed(seed)
	log.Printf("Starting a cluster with %d hosts and %d VMs...", len(cluster.Hosts), len(cluster.VMs))
	sb, err := sandbox.Start(ctx, cluster, sandbox.Options{Logf: log.Printf})
	if err != nil {
		return err
	}
	fmt.Print("\nIt is ready. In another terminal:\n\n")
	for _, variable := range sb.Env() {
		fmt.Println("  export", variable)
	}
	fmt.Print(suggestions)
	<-ctx.Done()
	log.Printf("\nMigrations: %d. VMs stopped: %d.", len(sb.KubeVirt.Migrations()), len(sb.KubeVirt.Stopped()))
	return sb.Stop()
}
