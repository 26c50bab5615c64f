package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// launch is what it takes to start either program.
type launch struct {
	folder *Folder
	plane  *controlplane.ControlPlane
	dir    string

	certificate       []byte
	certFile, keyFile string
	client            *http.Client
}

// server is a running program. It has one port, for its metrics too.
type server struct {
	process *program.Process
	url     string
	client  *http.Client
}

// makeCertificate makes the one that both programs serve. They watch its folder, so nothing else
// may be written there.
func (l *launch) makeCertificate() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return fmt.Errorf("make KubeVirt's certificate: %w", err)
	}
	l.certificate, l.certFile, l.keyFile = certificate, filepath.Join(l.dir, "kubevirt-certs", "tls.crt"), filepath.Join(l.dir, "kubevirt-certs", "tls.key")
	l.client, err = rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: certificate}})
	return errors.Join(err, cert.WriteCert(l.certFile, certificate), keyutil.WriteKey(l.keyFile, key))
}

func (l *launch) startAPI(ctx context.Context) (*server, error) {
	return l.start(ctx, api, apiAccount, "/healthz",
		"--tls-cert-file="+l.certFile, "--tls-key-file="+l.keyFile, "--handler-cert-file="+l.certFile, "--handler-key-file="+l.keyFile)
}

// startController gives it a lease that outlasts any restart of the API server. A successor need
// not wait for that, since it has the same name.
func (l *launch) startController(ctx context.Context, image string) (*server, error) {
	return l.start(ctx, controller, controllerAccount, "/leader",
		"--prom-cert-file="+l.certFile, "--prom-key-file="+l.keyFile, "--launcher-image="+image,
		"--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m", "--leader-elect-retry-period=10s")
}

func (l *launch) start(ctx context.Context, name, account, readyPath string, args ...string) (*server, error) {
	addresses, err := program.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := l.plane.ImpersonatingKubeconfig(controlplane.KubeVirt, controlplane.ServiceAccount(kubevirt.Namespace, account))
	if err != nil {
		return nil, err
	}
	s := &server{url: "https://" + addresses[0].String(), client: l.client}
	args = append(args, "--kubeconfig="+kubeconfig, "--listen="+addresses[0].IP.String(), "--port="+strconv.Itoa(addresses[0].Port))
	if s.process, err = program.StartFile(l.dir, l.folder.program(name), args...); err != nil {
		return nil, err
	}
	return s, s.process.Await(ctx, func(ctx context.Context) error {
		// A virt-controller that does not lead yet says so with status 200.
		var answer struct{ APIServer struct{ Leader string } }
		if err := s.get(ctx, readyPath, &answer); err != nil || answer.APIServer.Leader != "false" {
			return err
		}
		return errors.New("it does not lead")
	})
}

func (s *server) get(ctx context.Context, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

func (s *server) kill() {
	if s != nil {
		s.process.Kill()
	}
}
