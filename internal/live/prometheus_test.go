package live

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestARouteMayHaveTheClustersAuthorityOrAPublicOne(t *testing.T) {
	cluster := &rest.Config{BearerTokenFile: "token", TLSClientConfig: rest.TLSClientConfig{CAFile: "cluster.crt", Insecure: true}}
	configs := routeConfigs(metrics.Config{}, "https://route.invalid", cluster)
	if len(configs) != 2 {
		t.Fatalf("got %d configs, want 2", len(configs))
	}
	for i, authority := range []string{"cluster.crt", ""} {
		client := configs[i].HTTPClientConfig
		if client.TLSConfig.CAFile != authority || client.TLSConfig.InsecureSkipVerify || client.Authorization.CredentialsFile != "token" {
			t.Errorf("config %d is %+v, want it to verify by %q and send the cluster's token", i, client, authority)
		}
	}

	var own metrics.Config
	own.HTTPClientConfig.TLSConfig.CAFile = "own.crt"
	if configs = routeConfigs(own, "https://route.invalid", cluster); len(configs) != 1 || configs[0].HTTPClientConfig.TLSConfig.CAFile != "own.crt" {
		t.Errorf("got %+v, want only the user's authority", configs)
	}
}
