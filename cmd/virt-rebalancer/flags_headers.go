package main

import (
	"errors"
	"fmt"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"github.com/spf13/pflag"

	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

// headerFlags are checked after parsing, since pflag quotes a value that it refuses.
type headerFlags struct{ values, files []string }

func (f *headerFlags) addTo(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.values, "prometheus-header", nil,
		"a header as `NAME=VALUE`, such as X-Scope-OrgID=platform, for a URL that you name; repeat it for several")
	flags.StringArrayVar(&f.files, "prometheus-header-file", nil, "a header with a secret value, as `NAME=FILE`, read afresh for each request")
}

// headers returns nil if there are none.
func (f *headerFlags) headers() (*promconfig.Headers, error) {
	all := map[string]promconfig.Header{}
	for _, text := range f.values {
		if err := addHeader(all, text, headerOfValue); err != nil {
			return nil, badUsage("--prometheus-header: %w", err)
		}
	}
	for _, text := range f.files {
		if err := addHeader(all, text, headerOfFile); err != nil {
			return nil, badUsage("--prometheus-header-file: %w", err)
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	return &promconfig.Headers{Headers: all}, nil
}

// addHeader also takes NAME: VALUE, as curl does.
func addHeader(all map[string]promconfig.Header, text string, read func(string) (promconfig.Header, error)) error {
	end := strings.IndexAny(text, "=:")
	if end < 0 {
		return errors.New("want a header's name and then =, as in X-Scope-OrgID=")
	}
	name, err := promapi.HeaderName(strings.TrimSpace(text[:end]))
	if err != nil {
		return err
	}
	if _, repeated := all[name]; repeated {
		return fmt.Errorf("%s is given twice; keep one", name)
	}
	if all[name], err = read(strings.TrimSpace(text[end+1:])); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func headerOfValue(value string) (promconfig.Header, error) {
	return promconfig.Header{Secrets: []promconfig.Secret{promconfig.Secret(value)}}, promapi.CheckHeaderValue(value)
}

func headerOfFile(path string) (promconfig.Header, error) {
	data, err := input.Credential.ReadFile(path)
	if err == nil {
		err = promapi.CheckHeaderValue(strings.TrimSpace(string(data)))
	}
	return promconfig.Header{Files: []string{path}}, err
}
