package config_test

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func schedulerFile(fields string) config.File {
	return config.File{Name: "scheduler.yaml", Data: []byte("{kind: Policy, apiVersion: v1, " + fields + "}")}
}

func asPredicate(rule string) string { return "predicates: [{name: Own, argument: {" + rule + "}}]" }

func asPriority(rule string) string {
	return "priorities: [{name: Own, weight: 3, argument: {" + rule + "}}]"
}

func TestSchedulerExampleAddsPlacementToTheDefaultGoals(t *testing.T) {
	p, warnings, err := config.Read(load(t, "../../examples/scheduler-policy.json"))
	if err != nil {
		t.Fatal(err)
	}
	check(t, policy.Placement{
		ServiceAffinity:     []string{"region"},
		LabelsPresence:      []policy.LabelsPresence{{Labels: []string{"retiring"}}},
		ServiceAntiAffinity: []policy.ServiceAntiAffinity{{Label: "zone", Weight: 2}},
		LabelPreference:     []policy.LabelPreference{{Label: "rack", Presence: true, Weight: 1}},
	}, p.Placement)
	check(t, policy.Default().Goals, p.Goals)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "priorities[1]: NodePreferAvoidPodsPriority has no effect") {
		t.Errorf("got warnings %q", warnings)
	}
}

func TestSchedulerListsReplaceEarlierOnes(t *testing.T) {
	p := read(t,
		schedulerFile(asPredicate("serviceAffinity: {labels: [region]}")+", "+asPriority("serviceAntiAffinity: {label: zone}")),
		schedulerFile("predicates: []"))
	check(t, policy.Placement{ServiceAntiAffinity: []policy.ServiceAntiAffinity{{Label: "zone", Weight: 3}}}, p.Placement)
}

func TestSchedulerWarnings(t *testing.T) {
	region := policy.Placement{ServiceAffinity: []string{"region"}}
	rack := policy.Placement{LabelPreference: []policy.LabelPreference{{Label: "rack", Presence: true, Weight: 3}}}
	retiring := policy.Placement{LabelsPresence: []policy.LabelsPresence{{Labels: []string{"retiring"}}}}
	for _, tc := range []struct {
		fields, warning string
		want            policy.Placement
	}{
		{"predicates: [{name: R, weight: 1, argument: {serviceAffinity: {labels: [region]}}}]", "predicates[0].weight: has no effect", region},
		{"predicates: [{name: CheckServiceAffinity, argument: {serviceAffinity: {labels: region}}}]", `write "labels": ["region"]`, region},
		{asPredicate("serviceAffinity: {label: [region]}"), `write "labels": ["region"]`, region},
		{asPredicate(`labelsPresence: {labels: [retiring], presence: "false"}`), `write "presence": false`, retiring},
		{asPredicate("labelsPresence: {labels: [retiring]}"), "presence: missing", retiring},
		{asPriority("labelsPreference: {label: rack, presence: true}"), `read as "labelPreference"`, rack},
		{asPriority("labelPreference: {label: [rack], presence: true}"), `write "label": "rack"`, rack},
		{asPriority("labelPreference: {labels: [rack], presence: true}"), `write "label": "rack"`, rack},
		{asPriority(`labelPreference: {label: rack, presence: "true"}`), `write "presence": true`, rack},
		{`priorities: [{name: R, weight: "3", argument: {labelPreference: {label: rack, presence: true}}}]`, `write "weight": 3`, rack},
		{fields: "predicates: [{name: HostName, argument: {serviceAffinity: {labels: [region]}}}]", warning: "HostName is a built-in name"},
		{fields: "predicates: [{name: MaxEBSVolumeCount}]", warning: "only the scheduler checks it"},
		{fields: "priorities: [{name: NodeAffinityPriority, weight: 5}]", warning: "priorities[0].weight: has no effect"},
		{fields: asPriority("requestedToCapacityRatioArguments: {shape: []}"), warning: "ranked by their load"},
		{fields: "extenders: [{urlPrefix: x}]", warning: "extenders"},
		{fields: "hardPodAffinitySymmetricWeight: 10", warning: "hardPodAffinitySymmetricWeight"},
		{fields: "alwaysCheckAllPredicates: true", warning: "alwaysCheckAllPredicates"},
		{fields: "version: v1", warning: `write "apiVersion": "v1"`},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			p, warnings, err := config.Read(schedulerFile(tc.fields))
			if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], tc.warning) {
				t.Fatalf("got %q, %v; want one warning with %q", warnings, err, tc.warning)
			}
			check(t, tc.want, p.Placement)
		})
	}
}

func TestSchedulerRefusals(t *testing.T) {
	for fields, want := range map[string]string{
		"predicates: [{name: PodFitsResource}]":                               `did you mean "PodFitsResources"`,
		"priorities: [{name: EqualPriority}]":                                 "priorities[0].weight: missing",
		"priorities: [{name: EqualPriority, weight: 0}]":                      "from 1 to",
		"priorities: [{name: EqualPriority, weight: 1.5}]":                    "got 1.5",
		"hardPodAffinitySymmetricWeight: 101":                                 "want 0 to 100",
		asPredicate("serviceAfinity: {labels: [a]}"):                          "serviceAfinity",
		asPredicate("serviceAffinity: {labels: []}"):                          `write "labels": ["region"]`,
		asPredicate("serviceAffinity: {labels: [a], label: b}"):               "named once",
		asPredicate("serviceAffinity: {labels: [region=east]}"):               "not the key of a label",
		asPredicate("serviceAffinity: {labels: [a], presence: true}"):         "serviceAffinity.presence",
		asPredicate("serviceAffinity: {labels: [a]}, labelsPresence: {}"):     "holds both",
		asPredicate("labelsPresence: {labels: [a], presence: maybe}"):         `write "presence": true`,
		asPredicate("serviceAntiAffinity: {label: zone}"):                     "is not a predicate",
		asPriority("labelsPresence: {labels: [rack], presence: true}"):        `"labelPreference": {"label": "rack"`,
		asPriority("serviceAntiAffinity: {label: [zone, rack]}"):              `a priority for each, with "label": "zone"`,
		asPriority("labelPreference: {label: {rack: first}, presence: true}"): `write "label": "zone"`,
	} {
		t.Run(fields, func(t *testing.T) {
			_, _, err := config.Read(schedulerFile(fields))
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "scheduler.yaml") {
				t.Errorf("got %v, want the file and %q", err, want)
			}
		})
	}
}
