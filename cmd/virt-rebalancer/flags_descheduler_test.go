package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func TestTheDeschedulersArgumentsCarryOver(t *testing.T) {
	automatic, predictive := file(t, kubeDescheduler(`"mode": "Automatic"`)), file(t, kubeDescheduler(`"mode": "Predictive"`))
	for args, want := range map[string]report.Mode{
		"rebalance --policy-config-file " + automatic:                                          report.Automatic,
		"rebalance --policy-config-file " + automatic + " --config " + predictive:              report.Predictive,
		"rebalance --config " + automatic + " --policy-config-file " + predictive:              report.Predictive,
		"rebalance --descheduling-interval 0 --dry-run=true --policy-config-file " + automatic: report.DryRun,
	} {
		api := serve(t, apiServer(nil))
		r := run(t.Context(), "", append(strings.Fields(args), "-o=json", api.kubeconfigFlag(t))...)
		r.want(t, exitDone)
		if writes, _ := api.seen(); document(t, r).Mode != want || (writes != "") != (want == report.Automatic) {
			t.Errorf("%s: got the writes %q in mode %s, want mode %s", args, writes, document(t, r).Mode, want)
		}
	}
}

func TestRunWithoutAnIntervalIsOneCycle(t *testing.T) {
	config := "--policy-config-file=" + file(t, kubeDescheduler(`"mode": "Automatic"`))
	for flag, want := range map[string]string{"--dry-run=false": "PATCH /api/v1/nodes/host-1", "--dry-run=true": ""} {
		api := serve(t, apiServer(nil))
		run(t.Context(), "", "run", "--descheduling-interval=0", "--metrics-bind-address=0", config, flag, api.kubeconfigFlag(t)).want(t, exitDone)
		if writes, _ := api.seen(); writes != want {
			t.Errorf("%s: got the writes %q, want %q", flag, writes, want)
		}
	}
}

func TestANegativeIntervalIsRefused(t *testing.T) {
	api := serve(t, apiServer(nil))
	for _, command := range []string{"run", "rebalance"} {
		run(t.Context(), "", command, "--descheduling-interval=-1s", api.kubeconfigFlag(t)).want(t, exitUsage, "must not be negative")
	}
}

func TestCyclesRepeatPastAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	flags, cycles := deschedulerFlags{interval: time.Millisecond}, 0
	err := flags.repeat(ctx, zap.NewNop(), func() error {
		if cycles++; cycles < 3 {
			return errors.New("the API server is down")
		}
		cancel()
		return nil
	})
	if err != nil || cycles != 3 {
		t.Errorf("got %d cycles and %v, want 3 and no error", cycles, err)
	}
}
