package promapi_test

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

var wellFormed = map[string]string{
	``:                             ``,
	` { } `:                        ``,
	`cluster="a"`:                  `cluster="a"`,
	`cluster=prod-1`:               `cluster="prod-1"`,
	`{ a = 'it\'s' , b!~"x|y", }`:  `a="it's",b!~"x|y"`,
	"a=~`\\d+`,b!=\"\"":            `a=~"\\d+",b!=""`,
	`a=~prod.*`:                    `a=~"prod.*"`,
	`a="x\"} or up{b=\"",c="%s,é"`: `a="x\"} or up{b=\"",c="%s,é"`,
	`k8s.cluster.name=a,"b/c"="d"`: `"k8s.cluster.name"="a","b/c"="d"`,
}

func TestMatchersAreQuotedAnew(t *testing.T) {
	for text, want := range wellFormed {
		if got, err := promapi.ParseMatchers(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s and %v, want %s", text, got, err, want)
		}
	}
}

func TestMalformedMatchers(t *testing.T) {
	for _, text := range []string{
		`prod`, `cluster=`, `cluster==a`, `cluster: a`, `cluster="a`, `a="b" c="d"`, `a=b c=d`, `up{a="b"}`, `a="b"} or up{c="d"`, `{a="b"} or {c="d"}`,
		`a=~"("`, `a=~"x)|(y"`, `a="\d"`, `a="\xff"`, `__name__="up"`, `""="a"`, `1a="b"`, `,`, `a=“b”`,
	} {
		if got, err := promapi.ParseMatchers(text); err == nil {
			t.Errorf("%s was read as %s", text, got)
		}
	}
}

func TestMatches(t *testing.T) {
	for text, want := range map[string]bool{`a=prod`: true, `a!=prod`: false, `a=~"pro"`: false, `a=~"x|pro."`: true, `a!~"p.*"`: false, `a!=""`: true} {
		if all, err := promapi.ParseMatchers(text); err != nil || all[0].Matches("prod") != want {
			t.Errorf("%s: want %t of prod, got the opposite or %v", text, want, err)
		}
	}
}

func FuzzMatchersReadBackAlike(f *testing.F) {
	for text := range wellFormed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := promapi.ParseMatchers(text)
		if err != nil {
			return
		}
		if again, err := promapi.ParseMatchers(first.String()); err != nil || again.String() != first.String() || len(again) != len(first) {
			t.Errorf("%s read back as %s, %v", first, again, err)
		}
	})
}

func TestParseURL(t *testing.T) {
	for address, valid := range map[string]bool{
		"https://me:QQ@host:9090/prefix?tenant=a": true, "https://me:Q@Q@host": true, "http://host/a@b": true, "http://host:1/a%40b": true,
		"me:QQ@host": false, "ftp://me:QQ@host": false, "http://me:QQ/ZZ@host": false, "http://me:12/ZZ@host": false,
		"http://me:#ZZ@host": false, "http://me:Q@Q?ZZ@host": false, "http://": false,
	} {
		if _, err := promapi.ParseURL(address); (err == nil) != valid || err != nil && strings.ContainsAny(err.Error(), "QZ") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestHeaders(t *testing.T) {
	if name, err := promapi.HeaderName("x-scope-orgID"); name != "X-Scope-Orgid" || err != nil {
		t.Errorf("got %s, %v", name, err)
	}
	for _, name := range []string{"", "X-Key: QQ", "authorization", "HOST"} {
		if _, err := promapi.HeaderName(name); err == nil || strings.Contains(err.Error(), "QQ") {
			t.Errorf("%q: got %v", name, err)
		}
	}
	for value, valid := range map[string]bool{"a|b c": true, " ": false, "a\r\nB: c": false} {
		if err := promapi.CheckHeaderValue(value); (err == nil) != valid {
			t.Errorf("%q: got %v", value, err)
		}
	}
}
