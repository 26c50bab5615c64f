// Package program finds the outside programs that tests need, and runs them so that none
// outlives its test.
package program

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Find returns the path of a program. It looks in the folder SANDBOX_BIN, then on PATH, then
// where hack/tools.sh installs.
func Find(name string) (string, error) {
	candidates := []string{name}
	if dir := os.Getenv("SANDBOX_BIN"); dir != "" {
		candidates = []string{filepath.Join(dir, name), name}
	}
	if cache, err := cacheDir(); err == nil {
		candidates = append(candidates, filepath.Join(cache, "virt-rebalancer", "tools", "bin", name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed: run hack/tools.sh, or set SANDBOX_BIN to a folder that holds it", name)
}

// cacheDir is not os.UserCacheDir, which differs from hack/tools.sh on macOS.
func cacheDir() (string, error) {
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache"), err
}

// Require skips the test unless all the programs are there. Where CI is set it fails instead.
func Require(t testing.TB, names ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that run other programs")
	}
	var missing error
	for _, name := range names {
		_, err := Find(name)
		missing = errors.Join(missing, err)
	}
	if missing == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI may not skip this test:\n%v", missing)
	}
	// The reason for a skip is printed only under -v.
	fmt.Fprintf(os.Stderr, "*** SKIPPED %s\n%v\n", t.Name(), missing)
	t.Skip(missing)
}
