// Package promapi checks what users say about reaching a Prometheus, so that flags, configs and
// package metrics agree. It does no I/O, and no error quotes a URL or a header's value.
package promapi

import (
	"errors"
	"fmt"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// cutPassword matches http://me:12/34@host, whose password would be dialled and printed as a port and a path.
var cutPassword = regexp.MustCompile(`^\w+://[^/?#]*:[^/?#]*[/?#].*@`)

// ParseURL accepts an http or https address.
func ParseURL(address string) (*url.URL, error) {
	// A literal at sign would make the advice read as a URL with a password, and be masked.
	const escape = "percent-encode any / ? # % or space in a password, and write an at sign after the host as %40"
	u, err := url.Parse(address)
	switch {
	case err != nil && strings.Contains(address, "@"):
		return nil, errors.New("write it as http://HOST:PORT or https://HOST:PORT, and " + escape)
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("write it as http://HOST:PORT or https://HOST:PORT")
	case cutPassword.MatchString(address):
		return nil, errors.New(escape)
	}
	return u, nil
}

var (
	headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	// ownHeaders are set by the client.
	ownHeaders = []string{
		"Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Host", "Keep-Alive",
		"Proxy-Authenticate", "Proxy-Authorization", "Transfer-Encoding", "User-Agent", "Www-Authenticate",
	}
)

// HeaderName returns the canonical form of the name of a header that a user may set.
func HeaderName(name string) (string, error) {
	canonical := textproto.CanonicalMIMEHeaderKey(name)
	switch {
	case !headerName.MatchString(name):
		return "", errors.New("want a header's name, such as X-Scope-OrgID") // it may be a value, misplaced
	case canonical == "Authorization":
		return "", errors.New("the header Authorization cannot be set; give a bearer token, or a user and a password in the URL")
	case slices.Contains(ownHeaders, canonical):
		return "", fmt.Errorf("the header %s cannot be set", canonical)
	}
	return canonical, nil
}

// CheckHeaderValue refuses what cannot be sent, and an empty value, which is what an unset variable leaves.
func CheckHeaderValue(value string) error {
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return errors.New("want a value, on one line")
	}
	return nil
}
