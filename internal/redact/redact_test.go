package redact_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"at https://me:pw@host:9090/a: refused":    "at https://me:xxxxx@host:9090/a: refused",
		"http://a:1@x and http://b:2@y":            "http://a:xxxxx@x and http://b:xxxxx@y",
		`got "http://me:p@s/s#w?d@host"`:           `got "http://me:xxxxx@host"`,
		`got "http://me:two words@host"`:           `got "http://me:xxxxx@host"`,
		`got "http://me:a\"b@host"`:                `got "http://me:xxxxx@host"`,
		"https://:pw@host":                         "https://:xxxxx@host",
		"https://token@host":                       "https://xxxxx@host",
		"https://host/?tenant=a&api_key=k&b=c end": "https://host/?tenant=a&api_key=xxxxx&b=c end",
	} {
		if got := redact.Text(text); got != want || redact.Text(got) != got {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	for _, harmless := range []string{
		`at https://api:6443: User "me@example.com" cannot list nodes`, "at https://api: ask me@example.com",
		"https://[::1]:6443/a", "https://host/a@b", "image@sha256:abc",
	} {
		if got := redact.Text(harmless); got != harmless {
			t.Errorf("%s became %s", harmless, got)
		}
	}
}

func TestNoPartOfAPasswordIsInAParseError(t *testing.T) {
	for _, password := range []string{"QQ/ZZ", "QQ#ZZ", "QQ?ZZ", "QQ%ZZ", "QQ ZZ", "Q@QQ ZZ/", `QQ"ZZ`} {
		_, err := url.Parse("https://me:" + password + "@host")
		if err == nil {
			t.Fatalf("%s parses", password)
		}
		if got := redact.Error(err).Error(); strings.ContainsAny(got, "QZ") {
			t.Errorf("%s: got %s", password, got)
		}
	}
}

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		"me:pw@host:6443": "me:xxxxx@host:6443", "host:6443": "host:6443", `https://me:1 "2"@host`: "https://me:xxxxx@host", "": "",
	} {
		if got := redact.URL(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestErrorKeepsItsCause(t *testing.T) {
	if err := redact.Error(fmt.Errorf("read: %w", io.EOF)); !errors.Is(err, io.EOF) || redact.Error(nil) != nil {
		t.Errorf("got %v", err)
	}
}

func TestValues(t *testing.T) {
	got := redact.Values("tenant 'a' has a|a.b at a limit; key=+k==.", []string{"a", "", "a.b", "+k=="})
	if want := "tenant 'xxxxx' has xxxxx|xxxxx at xxxxx limit; key=xxxxx."; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
