// Package kube reads objects from an API server, by listing or by watching. It writes nothing.
package kube

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"kubevirt.io/client-go/kubevirt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/apiretry"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
	"github.com/virt-rebalancer/virt-rebalancer/internal/serverclock"
)

// Pages are asked for one after another, and client-go's default of 5 a second
// would make the pods of a large cluster take a minute.
const (
	defaultQPS   = 50
	defaultBurst = 100
)

// Clients talk to one API server.
type Clients struct {
	Kube    kubernetes.Interface
	Virt    kubevirt.Interface
	Dynamic dynamic.Interface
	// Host names the server in messages.
	Host string
	// Clock tells the server's time, once the server has answered a request.
	Clock clock.Clock
}

// Now returns the server's time, or the local one for Clients without a Clock.
func (c Clients) Now() time.Time {
	if c.Clock == nil {
		return time.Now()
	}
	return c.Clock.Now()
}

// NewClients returns clients that share their connections. It does not contact the server.
func NewClients(config *rest.Config) (Clients, error) {
	custom := rest.CopyConfig(config)
	custom.QPS, custom.Burst = cmp.Or(custom.QPS, defaultQPS), cmp.Or(custom.Burst, defaultBurst)
	custom.UserAgent = cmp.Or(custom.UserAgent, "virt-rebalancer")
	custom.ContentType, custom.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	serverClock := &serverclock.Clock{}
	custom.Wrap(serverClock.Wrap)
	custom.Wrap(apiretry.Wrap)

	builtIn := rest.CopyConfig(custom)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	builtIn.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON

	c := Clients{Host: redact.URL(config.Host), Clock: serverClock}
	connection, err := rest.HTTPClientFor(custom)
	if err == nil {
		c.Kube, err = kubernetes.NewForConfigAndClient(builtIn, connection)
	}
	if err == nil {
		c.Virt, err = kubevirt.NewForConfigAndClient(custom, connection)
	}
	if err == nil {
		c.Dynamic, err = dynamic.NewForConfigAndClient(custom, connection)
	}
	if err != nil {
		return Clients{}, fmt.Errorf("set up a client for %s: %w; check the kubeconfig", c.Host, redact.Error(err))
	}
	return c, nil
}
