package main

import (
	"os"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
)

func TestRunRefusesBadUsageBeforeAnyRequest(t *testing.T) {
	api := serve(t, apiServer(nil))
	for flag, want := range map[string]string{
		"--leader-elect-renew-deadline=20s": "must be above the renew deadline",
		"--leader-elect-retry-period=0":     "above zero",
		"--metrics-bind-address=8080":       "give HOST:PORT",
		"--config=" + file(t, "kind: Pod"):  "no policy found",
	} {
		run(t.Context(), "", "run", api.kubeconfigFlag(t), "--metrics-bind-address=0", flag).want(t, exitUsage, want)
	}
	if _, tokens := api.seen(); tokens != "" {
		t.Error("a request was made")
	}
}

func TestConfigFilesAreReloadedAndStandardInputIsKept(t *testing.T) {
	path := file(t, "new")
	reload := reloader([]string{stdinPath, path}, []config.File{{Data: []byte("piped")}, {Data: []byte("old")}})
	if files, err := reload(t.Context()); err != nil || string(files[0].Data) != "piped" || string(files[1].Data) != "new" {
		t.Errorf("got %+v, %v", files, err)
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if _, err := reload(t.Context()); err == nil {
		t.Error("a file that is gone is no error")
	}
}
