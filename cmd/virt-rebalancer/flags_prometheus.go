package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// prometheusFlags say where load comes from.
type prometheusFlags struct {
	url, token, tokenFile string
	labelMatcher          string
	headers               headerFlags
	tls                   promconfig.TLSConfig
	timeout               time.Duration
}

func (f *prometheusFlags) addTo(cmd *cobra.Command) {
	var flags pflag.FlagSet
	flags.StringVar(&f.url, "prometheus-url", "",
		"the `URL` to read load from (default: PROMETHEUS_URL, or else OpenShift's Route, which alone is sent the cluster's token)")
	flags.StringVar(&f.token, "prometheus-token", "", "a bearer `TOKEN`; other users of this machine can see it, so prefer a file")
	flags.StringVar(&f.tokenFile, "prometheus-token-file", "", "a `FILE` with a bearer token, read afresh for each request")
	flags.StringVar(&f.tls.CAFile, "prometheus-ca-file", "", "a `FILE` with the certificate authorities to trust")
	flags.StringVar(&f.tls.CertFile, "prometheus-cert-file", "", "a `FILE` with a client certificate")
	flags.StringVar(&f.tls.KeyFile, "prometheus-key-file", "", "a `FILE` with the client certificate's key")
	flags.BoolVar(&f.tls.InsecureSkipVerify, "prometheus-insecure-skip-tls-verify", false, "trust any certificate")
	flags.StringVar(&f.labelMatcher, "prometheus-label-matcher", "",
		"label `MATCHERS` that select this cluster's series in a store of several, such as cluster=prod")
	f.headers.addTo(&flags)
	flags.DurationVar(&f.timeout, "prometheus-timeout", 30*time.Second, "how long one reading of load may take")
	prometheusGroup.add(cmd, &flags)
}

// prometheus makes no request.
func (f *prometheusFlags) prometheus() (*live.Prometheus, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	headers, err := f.headers.headers()
	if err != nil {
		return nil, err
	}
	client := promconfig.HTTPClientConfig{TLSConfig: f.tls, HTTPHeaders: headers, ProxyConfig: promconfig.ProxyConfig{ProxyFromEnvironment: true}}
	if f.token != "" || f.tokenFile != "" {
		client.Authorization = &promconfig.Authorization{Credentials: promconfig.Secret(f.token), CredentialsFile: f.tokenFile}
	}
	p, err := live.NewPrometheus(metrics.Config{
		URL: cmp.Or(f.url, os.Getenv("PROMETHEUS_URL")), HTTPClientConfig: client, LabelMatcher: f.labelMatcher, Timeout: f.timeout,
	})
	if err != nil {
		return nil, usageError{err}
	}
	return p, nil
}

func (f *prometheusFlags) check() error {
	switch {
	case f.token != "" && f.tokenFile != "":
		return badUsage("give --prometheus-token or --prometheus-token-file, not both")
	case (f.tls.CertFile == "") != (f.tls.KeyFile == ""):
		return badUsage("give --prometheus-cert-file and --prometheus-key-file together")
	case f.timeout <= 0:
		return badUsage("--prometheus-timeout must be above zero, not %s", f.timeout)
	}
	if _, err := promapi.ParseMatchers(f.labelMatcher); err != nil {
		return badUsage("--prometheus-label-matcher: %w", err)
	}
	for _, file := range []struct{ flag, path string }{
		{"token", f.tokenFile}, {"ca", f.tls.CAFile}, {"cert", f.tls.CertFile}, {"key", f.tls.KeyFile},
	} {
		if err := checkCredentialFile(file.path); err != nil {
			return badUsage("--prometheus-%s-file: %w", file.flag, err)
		}
	}
	return nil
}

// checkCredentialFile refuses a file that is missing or too large, since Prometheus's client reads it with no limit.
// The client reports any other fault, which may pass before the next request.
func checkCredentialFile(path string) error {
	if path == "" {
		return nil
	}
	if _, err := input.Credential.ReadFile(path); errors.Is(err, input.ErrTooLarge) {
		return err
	}
	_, err := os.Stat(path)
	return err
}
