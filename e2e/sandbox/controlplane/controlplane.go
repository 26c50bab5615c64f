// Package controlplane runs real etcd, kube-apiserver, kube-scheduler and
// kube-controller-manager on loopback, with RBAC and an audit log.
package controlplane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// Programs are those that must be installed.
var Programs = []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"}

// The node life-cycle controller is left out: it would mark nodes without a kubelet as lost.
const controllers = "replicaset,deployment,disruption,garbagecollector,serviceaccount," +
	"resourcequota,namespace,clusterrole-aggregation,persistentvolume-binder"

// ControlPlane is a running Kubernetes control plane.
type ControlPlane struct {
	dir       string
	etcdURL   string
	address   *net.TCPAddr
	tokens    map[User]string
	apiServer *program.Process
	others    []*program.Process
}

// Start starts etcd and the API server, which keep their files and logs in dir.
func Start(ctx context.Context, dir string) (*ControlPlane, error) {
	addresses, err := program.FreeAddresses(3)
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{dir: dir, address: addresses[0], etcdURL: "http://" + addresses[1].String()}
	if err := c.start(ctx, "http://"+addresses[2].String()); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context, peerURL string) error {
	if err := c.writeFiles(); err != nil {
		return err
	}
	etcd, err := program.Start(c.dir, "etcd",
		"--data-dir=etcd-data", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	c.others = append(c.others, etcd)
	if err := etcd.Await(ctx, program.Answers(c.etcdURL+"/health")); err != nil {
		return err
	}
	return c.RestartAPIServer(ctx)
}

func (c *ControlPlane) writeFiles() error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return fmt.Errorf("make the service account key: %w", err)
	}
	if err := os.WriteFile(c.path("service-account.key"), key, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := c.writeProxyCA(); err != nil {
		return err
	}
	return c.enrolUsers()
}

// writeProxyCA makes the authority for front proxies, without which virt-api does not start. Its
// key is not kept, so it vouches for nobody.
func (c *ControlPlane) writeProxyCA() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "front-proxy"}, key)
	if err != nil {
		return err
	}
	text, err := cert.EncodeCertificates(authority)
	if err != nil {
		return err
	}
	return cert.WriteCert(c.path("front-proxy-ca.crt"), text)
}

// StopAPIServer kills the API server, until RestartAPIServer.
func (c *ControlPlane) StopAPIServer() { c.apiServer.Kill() }

// RestartAPIServer kills the API server if it runs, starts it on the same port with the same
// data and certificate, and waits until it is ready.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) (err error) {
	c.StopAPIServer()
	c.apiServer, err = program.Start(c.dir, "kube-apiserver",
		"--etcd-servers="+c.etcdURL, "--cert-dir=certs",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(c.address.Port),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--requestheader-client-ca-file=front-proxy-ca.crt", "--requestheader-username-headers=X-Remote-User",
		"--feature-gates=ImageVolume=true", // KubeVirt 1.9 mounts container disks so
		"--service-account-issuer="+c.URL(),
		"--service-account-key-file=service-account.key", "--service-account-signing-key-file=service-account.key",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--audit-policy-file=audit-policy.yaml", "--audit-log-path="+c.path(auditLog), "--audit-log-maxsize=100000")
	if err != nil {
		return err
	}
	return c.apiServer.Await(ctx, func(ctx context.Context) error {
		// The client is made afresh because its CA file appears only as the server starts.
		client, err := kubernetes.NewForConfig(c.Config(Harness))
		if err != nil {
			return err
		}
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// StartControllers starts the scheduler and the controller manager. Install custom resources
// first, or the garbage collector takes half a minute to learn of them.
func (c *ControlPlane) StartControllers() error {
	for name, args := range map[string][]string{
		"kube-scheduler":          {"--kubeconfig=" + c.Kubeconfig(Scheduler)},
		"kube-controller-manager": {"--kubeconfig=" + c.Kubeconfig(ControllerManager), "--controllers=" + controllers, "--pvclaimbinder-sync-period=2s"},
	} {
		args = append(args, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")
		process, err := program.Start(c.dir, name, args...)
		if err != nil {
			return err
		}
		c.others = append(c.others, process)
	}
	return nil
}

// URL is the API server's address.
func (c *ControlPlane) URL() string { return "https://" + c.address.String() }

// Stop kills every process.
func (c *ControlPlane) Stop() {
	c.StopAPIServer()
	for _, process := range c.others {
		process.Kill()
	}
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.dir, name) }
