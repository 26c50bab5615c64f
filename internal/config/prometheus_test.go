package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const secret = "s3cret"

func withProvider(url string) config.File {
	return config.File{Name: "d.yaml", Data: fmt.Appendf(nil,
		"{apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy, metricsProviders: [{source: Prometheus, prometheus: {url: %q}}]}", url)}
}

func TestAViewHoldsNoSecretAndSaysSoWhenLoaded(t *testing.T) {
	p := read(t, ownForm("prometheus: {url: 'https://me:s3cret@store/p?tenant=a&token=s3cret', headers: {X-Key: s3cret}, labelMatcher: a=b}"))
	view := viewOf(t, p)
	again, warnings := warningsOf(t, view)
	check(t, policy.PrometheusAccess{
		URL: "https://me:xxxxx@store/p?tenant=a&token=xxxxx", LabelMatcher: "a=b", Headers: map[string]string{"X-Key": "xxxxx"},
	}, again.Prometheus)
	wantMention(t, warnings, "prometheus.url: holds xxxxx", "prometheus.headers.X-Key: holds xxxxx")
	check(t, secret, p.Prometheus.Headers["X-Key"])
}

func TestNoMessageQuotesASecret(t *testing.T) {
	const url = "https://me:" + secret + "@store"
	for _, file := range []config.File{
		ownForm("prometheus: {url: 'https://me:s3cret/x@store'}"), ownForm("prometheus: {url: 'https://me:12/s3cret@store'}"),
		ownForm("prometheus: {url: 'me:s3cret@store'}"), ownForm("prometheus: {'" + url + "'}"), ownForm("prometheus: {labelMatcher: '" + url + "'}"),
		ownForm("mode: " + url), ownForm("interval: " + url), ownForm("prometheus: {url: !!int '" + url + "'}"),
		ownForm("prometheus: {headers: {'X-Key: s3cret': a}}"), ownForm("prometheus: {headers: {X-Key:s3cret}}"),
		ownForm("prometheus: {headers: {X-Key: \"s3cret\\n\"}}"), ownForm("prometheus: {headers: ['X-Key: s3cret']}"),
		ownForm("namespaces: {exclude: ['" + url + "/A']}"), withProvider("https://me:s3cret#x@store"),
	} {
		_, warnings, err := config.Read(file)
		if got := fmt.Sprint(warnings, err); strings.Contains(got, secret) || err == nil && len(warnings) == 0 {
			t.Errorf("%s: got %s", file.Data, got)
		}
	}
}

func TestHeadersStayWithTheirURL(t *testing.T) {
	const rest = "headers: {X-Key: a}, labelMatcher: a=b}"
	for _, later := range []config.File{ownForm("prometheus: {url: 'https://two'}"), withProvider("https://two")} {
		want := policy.PrometheusAccess{URL: "https://two", LabelMatcher: "a=b"}
		p, warnings := warningsOf(t, ownForm("prometheus: {url: 'https://one', "+rest), later)
		check(t, want, p.Prometheus)
		wantMention(t, warnings, "prometheus.headers are not sent")

		want.Headers = map[string]string{"X-Key": "a"}
		for _, earlier := range []string{"prometheus: {" + rest, "prometheus: {url: 'https://two', " + rest} {
			p, _ = warningsOf(t, ownForm(earlier), later)
			check(t, want, p.Prometheus)
		}
	}
}
