// Package prometheus runs a real Prometheus on loopback that scrapes nothing: tests write its
// samples, past ones included. It needs no control plane.
package prometheus

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// Server is one Prometheus. Its URL stays the same across Stop, Resume and Reset, which must
// not be called concurrently.
type Server struct {
	dir, address string
	flags        []string
	process      *program.Process
}

// New starts a Prometheus that ends with the test, or skips the test if none is installed.
func New(t testing.TB, flags ...string) *Server {
	t.Helper()
	program.Require(t, "prometheus")
	s, err := Start(t.Context(), t.TempDir(), flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// Start starts a Prometheus that keeps its files in dir, with any further flags.
func Start(ctx context.Context, dir string, flags ...string) (*Server, error) {
	addresses, err := program.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte("{}\n"), 0o600); err != nil {
		return nil, err
	}
	s := &Server{dir: dir, address: addresses[0].String(), flags: flags}
	return s, s.Resume(ctx)
}

// URL is the base of the HTTP API.
func (s *Server) URL() string { return "http://" + s.address }

// Stop kills the server and keeps its data.
func (s *Server) Stop() { s.process.Kill() }

// Resume starts the server again, with its data.
func (s *Server) Resume(ctx context.Context) (err error) {
	s.Stop()
	s.process, err = program.Start(s.dir, "prometheus", append([]string{
		"--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus-data",
		"--web.listen-address=" + s.address, "--web.enable-remote-write-receiver",
	}, s.flags...)...)
	if err != nil {
		return err
	}
	return s.process.Await(ctx, program.Answers(s.URL()+"/-/ready"))
}

// Reset starts the server again, empty, so that it takes another past.
func (s *Server) Reset(ctx context.Context) error {
	s.Stop()
	if err := os.RemoveAll(filepath.Join(s.dir, "prometheus-data")); err != nil {
		return err
	}
	return s.Resume(ctx)
}

// Query evaluates an instant query now.
func (s *Server) Query(ctx context.Context, query string) (model.Vector, error) {
	client, err := api.NewClient(api.Config{Address: s.URL()})
	if err != nil {
		return nil, err
	}
	value, _, _, err := promv1.NewAPI(client).Query(ctx, query, time.Time{})
	if err != nil {
		return nil, fmt.Errorf("query %s: %w", query, err)
	}
	vector, ok := value.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("query %s: the result is a %s, not a vector", query, value.Type())
	}
	return vector, nil
}
