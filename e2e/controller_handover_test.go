package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// operator plays OpenShift's: it keeps two Deployments, and conditions on the KubeDescheduler.
type operator struct {
	*site
	written []metav1.Condition
}

// deploy runs the descheduler, with arguments, and the soft tainter.
func (o *operator) deploy(args ...string) {
	o.t.Helper()
	deployments := o.Kube.AppsV1().Deployments(operatorNamespace)
	running, err := deployments.List(o.t.Context(), metav1.ListOptions{})
	must(o.t, err)
	for _, name := range []string{"descheduler", "softtainter"} {
		labels := map[string]string{"app": name}
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: name, Args: args}}},
			},
		}}
		if len(running.Items) == 0 {
			_, err = deployments.Create(o.t.Context(), d, metav1.CreateOptions{})
		} else {
			_, err = deployments.Update(o.t.Context(), d, metav1.UpdateOptions{})
		}
		must(o.t, err)
	}
}

func (o *operator) uninstall() {
	o.t.Helper()
	o.kubectl("delete", "deployments", "--all", "-n", operatorNamespace)
}

// report adds a condition of the operator's.
func (o *operator) report(kind string) {
	o.t.Helper()
	condition := `{"type":"` + kind + `","status":"False","reason":"AsExpected","message":"all is well","lastTransitionTime":"2025-01-02T03:04:05Z"}`
	patch := `[{"op":"add","path":"/status/conditions/-","value":` + condition + `}]`
	if len(o.conditions()) == 0 {
		patch = `[{"op":"add","path":"/status","value":{"readyReplicas":1,"conditions":[` + condition + `]}}]`
	}
	o.kubectl("patch", "kubedescheduler", "cluster", "-n", operatorNamespace, "--subresource=status", "--type=json", "-p", patch)
	o.written = append(o.written, *meta.FindStatusCondition(o.conditions(), kind))
}

func (o *operator) checkStatusIsIntact() {
	o.t.Helper()
	theirs := slices.DeleteFunc(o.conditions(), func(c metav1.Condition) bool { return strings.HasPrefix(c.Type, "VirtRebalancer") })
	if diff := cmp.Diff(o.written, theirs); diff != "" {
		o.t.Errorf("the operator's conditions (-written +now):\n%s", diff)
	}
	if got := o.kubectl("get", "-f", config, "-o", "jsonpath={.status.readyReplicas}"); string(got) != "1" {
		o.t.Errorf("the operator's readyReplicas of 1 is now %q", got)
	}
}

func TestControllerTakesOverFromOpenShiftAndHandsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneHotHost(4))
	if os.Getenv("PUBLIC_CONFIGS") == "" {
		t.Log("PUBLIC_CONFIGS is not set, so our CRD stands in for OpenShift's")
		s.installOurCRD()
	} else {
		s.installOperatorCRD(operatorCRD(t))
	}
	s.applyQuickProfile()
	o := &operator{site: s}
	o.deploy()
	o.report("TargetConfigControllerDegraded")

	c := s.startController()
	var waiting pool
	s.play(
		step{"it stands by beside the operator", func() {
			waiting = o.standsBy("first")
			s.forbid(time.Time{}, "it acted beside the operator", movesOrTaints)
		}},
		step{"the operator is removed, and the object kept", func() {
			o.uninstall()
			o.takesOver(waiting)
			s.awaitTaints(true)
		}},
		step{"the operator is installed again", func() {
			o.deploy()
			o.report("ConfigObservationDegraded")
			waiting = o.standsBy("second")
		}},
		step{"the object is set to Predictive, and ours runs with --mode Automatic", func() {
			c.stop()
			s.edit(`{"mode":"Predictive"}`)
			o.deploy("--dry-run=true")
			since := time.Now()
			c = s.startController("--mode", "Automatic")
			o.takesOver(waiting)
			s.forbid(since, "the taints belong to the operator's soft tainter while it runs", writesNode)
		}},
		step{"the object is set to Automatic again", func() {
			s.edit(`{"mode":"Automatic"}`)
			o.deploy()
			waiting = o.standsBy("third")
		}},
		step{"nothing is left behind", func() {
			o.uninstall()
			o.takesOver(waiting)
			s.switchOff()
		}},
	)
}

// standsBy returns the work that the controller has left undone.
func (o *operator) standsBy(name string) pool {
	o.t.Helper()
	advice := o.awaitCondition(acting, metav1.ConditionFalse, "--mode Automatic").Message
	if !strings.Contains(advice, "Predictive") || !strings.Contains(advice, "operator") {
		o.t.Errorf("the condition does not give both ways to hand over: %s", advice)
	}
	p := o.pileInVain(name)
	o.checkStatusIsIntact()
	return p
}

func (o *operator) takesOver(waiting pool) {
	o.t.Helper()
	o.awaitCondition(acting, metav1.ConditionTrue, "")
	waiting.awaitSpread(1)
	o.checkStatusIsIntact()
}
