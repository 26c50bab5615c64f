package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const historyPath = "/api/v1/namespaces/virt-rebalancer/configmaps/virt-rebalancer-history"

// unfollowed has three moves that a run left under way an hour ago: one whose migration has failed, one whose migration is gone, and an eviction.
func unfollowed() map[string]string {
	at := func(after time.Duration) string { return time.Now().Add(after - time.Hour).UTC().Format(time.RFC3339) }
	record := func(keys string) string {
		return fmt.Sprintf(`{"namespace": "blue", "goal": "Load", "from": "host-1", "to": "host-2", "started": %q, %s}`, at(0), keys)
	}
	records, _ := json.Marshal("[" + record(`"action": "Migrate", "name": "db", "migration": "m1"`) + "," +
		record(`"action": "Migrate", "name": "app", "migration": "m2"`) + "," + record(`"action": "Evict", "name": "web", "owner": "ReplicaSet/web"`) + "]")
	return map[string]string{
		historyPath: `{"apiVersion": "v1", "kind": "ConfigMap", "data": {"version": "1", "records": ` + string(records) + `}}`,
		"/apis/kubevirt.io/v1/virtualmachineinstancemigrations": `{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstanceMigrationList", "items": [{
			"metadata": {"namespace": "blue", "name": "m1", "creationTimestamp": "` + at(30*time.Second) + `",
				"labels": {"virt-rebalancer.io/migration": "v1"}, "annotations": {"virt-rebalancer.io/vmi-uid": "u"}},
			"spec": {"vmiName": "db"}, "status": {"phase": "Failed"}}]}`,
		"/apis/kubevirt.io/v1/namespaces/blue/virtualmachineinstances/app": `{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "status": {"nodeName": "host-2"}}`,
		"/api/v1/namespaces/blue/pods": `{"apiVersion": "v1", "kind": "PodList", "items": [{"spec": {"nodeName": "host-2"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]},
			"metadata": {"namespace": "blue", "uid": "new", "creationTimestamp": "` + at(time.Minute) + `", "ownerReferences": [{"kind": "ReplicaSet", "name": "web", "controller": true}]}}]}`,
	}
}

func TestHistoryShowsHowUnfollowedMovesEnded(t *testing.T) {
	objects := unfollowed()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if objects[r.URL.Path] == "" {
			t.Errorf("it reads %s", r.URL)
		}
		apiServer(objects)(w, r)
	})
	run(t.Context(), "", "history", api.kubeconfigFlag(t)).want(t, exitDone, "2 migrations and 1 eviction in the last 12h: 2 succeeded, 1 failed.", "at an unknown time")
	if writes, _ := api.seen(); writes != "" {
		t.Errorf("it wrote %s", writes)
	}
}

func TestHistoryDoesNotGuessWhatItMayNotRead(t *testing.T) {
	for forbidden, says := range map[string]string{"/pods": "under way may have ended", historyPath: "only the migrations that are still in the cluster"} {
		api := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, forbidden) {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			apiServer(unfollowed())(w, r)
		})
		run(t.Context(), "", "history", api.kubeconfigFlag(t)).want(t, exitDone, says, "1 failed")
	}
	run(t.Context(), "", "history", serve(t, answering(http.StatusForbidden)).kubeconfigFlag(t)).want(t, exitFailure, "get the ConfigMap")
}

func TestASnapshotsHistoryInventsNoDuration(t *testing.T) {
	run(t.Context(), "", "history", "--snapshot", savedSample).want(t, exitDone, "1 eviction in the last 12h", "at an unknown time")
}

func TestHistoryRefusesWhatNamesNothing(t *testing.T) {
	for _, args := range []string{"--since 0", "--vm vm/a/b", "--vm a/b -n c", "--node A_", "-n A_"} {
		run(t.Context(), "", strings.Fields("history --snapshot "+savedSample+" "+args)...).want(t, exitUsage)
	}
}

func TestAPolicyInKubectlsOutputIsPassedOver(t *testing.T) {
	for _, own := range []string{
		kubeDescheduler(`"mode": "Predictive"`), `{"apiVersion": "virt-rebalancer.io/v1alpha1", "kind": "RebalancePolicy", "metadata": {"name": "cluster"}, "mode": "Manual"}`,
	} {
		dump := file(t, `{"apiVersion": "v1", "kind": "List", "items": [`+node+","+own+`]}`)
		run(t.Context(), "", "plan", "--snapshot", dump).want(t, exitDone, "the built-in one")
		run(t.Context(), "", "plan", "--snapshot", dump, "--config", dump).want(t, exitDone)
	}
}
