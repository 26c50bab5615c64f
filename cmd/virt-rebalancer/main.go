// Command virt-rebalancer balances a KubeVirt cluster by live migration.
package main

import "os"

func main() {
	spareMemory()
	os.Exit(execute(interruptible(), os.Args[1:], streams{os.Stdin, os.Stdout, os.Stderr}))
}
