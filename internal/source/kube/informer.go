package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// The pause before a kind is listed again grows, to spare a server that is in trouble.
// The longest is also how soon a kind that is installed later is noticed.
const (
	firstRelist, longestRelist = 500 * time.Millisecond, 8 * time.Second
	// Most clusters never get the optional kinds, so those are asked for less often while they are absent.
	longestAbsentRelist = time.Minute
)

// An informer keeps a store up to date. Unlike a shared informer, it knows when it has lost touch with the server.
type informer struct {
	live *Live
	kind *source.Kind
	*store
}

// listOnly makes the reflector begin with a list, which is trimmed page by page.
type listOnly struct{ *cache.ListWatch }

func (listOnly) IsWatchListSemanticsUnSupported() bool { return true }

func (inf *informer) run(ctx context.Context) {
	var failure error
	source := listOnly{&cache.ListWatch{
		ListWithContextFunc: inf.listAll,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := inf.watch(ctx, options)
			if failure = err; err != nil {
				// Left to retry, the reflector would wait for up to a minute, and would not say why.
				return nil, errors.New("watch refused")
			}
			return events, nil
		},
	}}
	reflector := cache.NewReflectorWithOptions(source, nil, inf.store, cache.ReflectorOptions{
		Name: inf.kind.Resource.Resource, TypeDescription: inf.kind.Name,
	})
	for pause := firstRelist; ctx.Err() == nil; pause *= 2 {
		began := time.Now()
		failure = nil
		if err := reflector.ListAndWatchWithContext(ctx); failure == nil {
			failure = err
		}
		inf.interrupted(ctx, failure)
		if time.Since(began) > longestRelist {
			pause = firstRelist
		}
		pause = min(pause, inf.longestPause(failure))
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(pause, 0.25)):
		}
	}
}

func (inf *informer) longestPause(failure error) time.Duration {
	if inf.kind.Optional() && (apierrors.IsNotFound(failure) || apierrors.IsForbidden(failure)) {
		return longestAbsentRelist
	}
	return longestRelist
}

// interrupted notes why the watch is not open.
func (inf *informer) interrupted(ctx context.Context, err error) {
	resource := inf.kind.Resource.GroupResource().String()
	switch {
	case err == nil:
		inf.setState(false, nil)
	case inf.kind.Optional():
		_ = inf.Replace(nil, "") // it cannot fail
		inf.setState(true, err)
	case !inf.kind.BuiltIn() && inf.live.absent(ctx, inf.kind.Resource.GroupVersion(), err):
		inf.setState(true, inf.Replace(nil, ""))
	case apierrors.IsForbidden(err):
		inf.setState(false, fmt.Errorf("%w; bind this user to a ClusterRole that may list and watch %s", err, resource))
	default:
		inf.setState(false, inf.live.explain("watch "+resource, err))
	}
}

func (inf *informer) listAll(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all, err := inf.live.listPages(ctx, inf.kind)
	if err != nil {
		return nil, err
	}
	list := &metainternal.List{ListMeta: metav1.ListMeta{ResourceVersion: all.version}}
	for _, object := range all.objects {
		list.Items = append(list.Items, item{object})
	}
	return list, nil
}

func (inf *informer) watch(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
	options.Watch = true
	if inf.kind.BuiltIn() {
		events, err = inf.request("").SpecificallyVersionedParams(&options, scheme.ParameterCodec, corev1.SchemeGroupVersion).Watch(ctx)
	} else {
		events, err = inf.live.clients.Dynamic.Resource(inf.kind.Resource).Watch(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	inf.setState(true, nil)
	return inf.relay(events), nil
}

// relayed is a watch whose objects are trimmed, and whose end is noted.
type relayed struct {
	*watch.ProxyWatcher
	ended func()
}

func (r relayed) Stop() {
	r.ProxyWatcher.Stop()
	r.ended()
}

func (inf *informer) relay(from watch.Interface) watch.Interface {
	events := make(chan watch.Event)
	to := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		for event := range from.ResultChan() {
			select {
			case events <- inf.trimmed(event):
			case <-to.StopChan():
				return
			}
		}
	}()
	return relayed{to, func() { from.Stop(); inf.setState(false, nil) }}
}

func (inf *informer) trimmed(event watch.Event) watch.Event {
	if event.Type == watch.Error || event.Type == watch.Bookmark {
		return event
	}
	object, err := inf.convert(event.Object)
	if err != nil {
		return watch.Event{Type: watch.Error, Object: &apierrors.NewInternalError(err).ErrStatus}
	}
	return watch.Event{Type: event.Type, Object: item{object}}
}

// convert returns an object as a list would have given it.
func (inf *informer) convert(received runtime.Object) (metav1.Object, error) {
	if custom, ok := received.(*unstructured.Unstructured); ok {
		data, err := custom.MarshalJSON()
		if err != nil {
			return nil, err
		}
		return inf.kind.Read(manifest.Document{JSON: data})
	}
	if types, _, err := scheme.Scheme.ObjectKinds(received); err != nil || types[0].Kind != inf.kind.Name {
		return nil, fmt.Errorf("the answer is not a %s", inf.kind.Name)
	}
	if pod, ok := received.(*corev1.Pod); ok { // or else pods would share less and less as they change
		message, err := pod.Marshal()
		if err != nil {
			return nil, err
		}
		return inf.live.pods.read(message)
	}
	return inf.kind.Trim(received.(metav1.Object)), nil
}

func (inf *informer) request(namespace string) *rest.Request {
	return inf.live.clients.Kube.CoreV1().RESTClient().Get().AbsPath(apiPath(inf.kind.Resource.GroupVersion())).
		NamespaceIfScoped(namespace, namespace != "").Resource(inf.kind.Resource.Resource)
}

// reread reads one object past the watch. It returns nil for one that is gone,
// which is safe to learn late: until then it only takes up room.
func (inf *informer) reread(ctx context.Context, name cache.ObjectName) (object metav1.Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, inf.live.timeout)
	defer cancel()
	var received runtime.Object
	if inf.kind.BuiltIn() {
		received, err = inf.request(name.Namespace).Name(name.Name).Do(ctx).Get()
	} else {
		received, err = inf.live.clients.Dynamic.Resource(inf.kind.Resource).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	}
	if err == nil {
		object, err = inf.convert(received)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, inf.live.explain("get "+inf.kind.Name+" "+name.String(), err)
	}
	inf.advance(object)
	return object, nil
}
