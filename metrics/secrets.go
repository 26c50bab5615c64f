package metrics

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/common/config"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// secrets is what a client sends and no message may repeat. A store names the tenant in its errors, for one.
type secrets struct {
	values []string
	// files are read anew for each message, as they are for each request.
	files []string
}

func secretsOf(u *url.URL, client config.HTTPClientConfig) secrets {
	password, _ := u.User.Password()
	s := secrets{[]string{password, string(client.BearerToken)}, []string{client.BearerTokenFile}}
	if u.User != nil {
		s.values = append(s.values, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	if auth := client.Authorization; auth != nil {
		s.values, s.files = append(s.values, string(auth.Credentials)), append(s.files, auth.CredentialsFile)
	}
	if auth := client.BasicAuth; auth != nil {
		s.values, s.files = append(s.values, string(auth.Password)), append(s.files, auth.PasswordFile)
	}
	for _, header := range headersOf(client) {
		s.values, s.files = append(s.values, valuesOf(header)...), append(s.files, header.Files...)
	}
	return s
}

// mask is for text that came from the server.
func (s secrets) mask(text string) string {
	values := slices.Clone(s.values)
	for _, file := range s.files {
		if data, err := os.ReadFile(file); err == nil {
			values = append(values, strings.TrimSpace(string(data)))
		}
	}
	for _, value := range slices.Clone(values) {
		values = append(values, strings.Split(value, "|")...) // X-Scope-OrgID may list several tenants.
	}
	return redact.Text(redact.Values(text, values))
}

func headersOf(client config.HTTPClientConfig) map[string]config.Header {
	if client.HTTPHeaders == nil {
		return nil
	}
	return client.HTTPHeaders.Headers
}

func valuesOf(header config.Header) []string {
	values := slices.Clone(header.Values)
	for _, secret := range header.Secrets {
		values = append(values, string(secret))
	}
	return values
}

func checkHeaders(client config.HTTPClientConfig) error {
	for name, header := range headersOf(client) {
		if _, err := promapi.HeaderName(name); err != nil {
			return err
		}
		for _, value := range valuesOf(header) {
			if err := promapi.CheckHeaderValue(value); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}
