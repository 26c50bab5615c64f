package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the path of the program under test.
var binary string

func TestMain(m *testing.M) {
	if flag.Parse(); !testing.Short() {
		os.Exit(buildAndRun(m))
	}
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "virt-rebalancer-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "virt-rebalancer")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/virt-rebalancer").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the program: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}
