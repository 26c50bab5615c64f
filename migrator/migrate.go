package migrator

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	virtv1 "kubevirt.io/api/core/v1"
)

// KubeVirt's time-outs are for when this process dies. They run a little longer than
// our patience, because a cancellation of our own can say who is to blame.
const timeoutMargin = 20 * time.Second

// starter creates migrations.
type starter struct {
	*client
	checks *checker
	events *recorder
}

func (st *starter) migrate(ctx context.Context, r Request) (Status, error) {
	vmim, err := st.inFlight(ctx, r)
	if err == nil && vmim == nil {
		vmim, err = st.checkAndCreate(ctx, r)
	}
	if err != nil {
		return Status{}, err
	}
	s := statusOf(vmim)
	st.events.announceStart(ctx, s)
	return s, nil
}

// inFlight returns the migration that is already carrying out r, and refuses r if the VM has another.
func (st *starter) inFlight(ctx context.Context, r Request) (*migration, error) {
	list, err := st.migrations(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list migrations: %w", err)
	}
	for i := range list.Items {
		vmim := &list.Items[i]
		if vmim.Spec.VMIName != r.Name || vmim.IsFinal() {
			continue
		}
		was, ours := RequestOf(vmim)
		same := ours && was.UID == r.UID && was.From == r.From && was.To == r.To
		if same && vmim.DeletionTimestamp == nil && !statusOf(vmim).Done() {
			return vmim, nil
		}
		return nil, refusal("its migration " + vmim.Name + " has not finished")
	}
	return nil, nil
}

func (st *starter) checkAndCreate(ctx context.Context, r Request) (*migration, error) {
	if err := st.checks.checkVM(ctx, r); err != nil {
		return nil, err
	}
	to, err := st.checks.checkPlaces(ctx, r)
	if err != nil {
		return nil, err
	}
	var pin labels.Set
	if r.pinned() {
		if pin, err = st.checks.selectorFor(ctx, to); err != nil {
			return nil, err
		}
	}
	return st.create(ctx, st.newMigration(r, pin))
}

func (st *starter) newMigration(r Request, pin labels.Set) *migration {
	timeout := strconv.Itoa(int((st.opts.Patience + timeoutMargin).Seconds()))
	notes := record(r, st.now())
	notes[virtv1.MigrationUnschedulablePodTimeoutSecondsAnnotation] = timeout
	notes[virtv1.MigrationPendingPodTimeoutSecondsAnnotation] = timeout
	return &migration{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace, Name: migrationName(r.Name),
			Labels: map[string]string{ourLabel: recordVersion}, Annotations: notes,
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: r.Name, AddedNodeSelector: pin},
	}
}

// migrationName is chosen here and not by the API server, so that a create whose answer
// was lost can be looked up. It must fit a label value, as which KubeVirt may use it.
func migrationName(vm string) string {
	suffix := "-" + rand.String(8)
	name := "rebalance-" + vm
	name = name[:min(len(name), validation.LabelValueMaxLength-len(suffix))]
	return strings.TrimRight(name, ".-") + suffix
}

func (st *starter) create(ctx context.Context, vmim *migration) (*migration, error) {
	migrations := st.migrations(vmim.Namespace)
	created, err := migrations.Create(ctx, vmim, metav1.CreateOptions{})
	if err == nil {
		return created, nil
	}
	// Even a refusal may answer only client-go's second try, after the first went through.
	ctx, cancel := afterthought(ctx)
	defer cancel()
	if found, getErr := migrations.Get(ctx, vmim.Name, metav1.GetOptions{}); getErr == nil {
		return found, nil
	}
	if apierrors.IsBadRequest(err) {
		return nil, refusal("KubeVirt turned the migration down: " + err.Error())
	}
	return nil, fmt.Errorf("create migration %s: %w", vmim.Name, err)
}
