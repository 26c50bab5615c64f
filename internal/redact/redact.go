// Package redact masks secrets in what is printed or saved. It does no I/O.
package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mask stands for a secret, as it does in net/url.
const Mask = "xxxxx"

// These go by text and not by url.Parse, since the URL that an error quotes is often malformed.
var (
	// A password may hold any character, so it runs to the last @ of its word, or of its quotes.
	quotedPassword = regexp.MustCompile(`("\w+://[^\s/:"\[]*:)(\\.|[^"\\\n])*@`)
	// Outside quotes, one with a space is told from a port and a message by its first character.
	password = regexp.MustCompile(`(://[^\s/:"\[]*:)((\\"|[^\s"])*@|[^\d\s"][^"\n@]*@)`)
	// A user without a password is often a token.
	loneUser    = regexp.MustCompile(`(://)[^\s/:"?#]+@`)
	secretParam = regexp.MustCompile(`(?i)([?&][\w.-]*(pass|pwd|token|secret|key|auth)[\w.-]*=)[^&\s"]+`)
	// url.Parse quotes a URL only up to a #, and then the part on which it stumbles.
	unparsed    = regexp.MustCompile(`(parse "\w+://[^\s/:"\[]*:)(\\.|[^"\\])*"`)
	parseDetail = regexp.MustCompile(`(invalid (port|URL escape|character) )"(\\.|[^"\\])*"`)
)

// Text masks the credentials of every URL in a message.
func Text(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	if unparsed.MatchString(text) {
		text = parseDetail.ReplaceAllString(unparsed.ReplaceAllString(text, "${1}"+Mask+`"`), `${1}"`+Mask+`"`)
	}
	for _, credentials := range []*regexp.Regexp{quotedPassword, password, loneUser} {
		text = credentials.ReplaceAllString(text, "${1}"+Mask+"@")
	}
	return secretParam.ReplaceAllString(text, "${1}"+Mask)
}

// URL masks the credentials of one address, which need not have a scheme.
func URL(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return strings.TrimPrefix(URL("://"+address), "://")
	}
	if end := strings.LastIndex(rest, "@"); end >= 0 {
		if user, _, found := strings.Cut(rest[:end], ":"); found {
			rest = user + ":" + Mask + rest[end:]
		}
	}
	return Text(scheme + "://" + rest)
}

// userInfo matches an argument, or a flag's value, that is an address with a password. It need not have a scheme.
var userInfo = regexp.MustCompile(`(?s)^(?:-[^=]*=)?(?:\w+://)?[^\s/:]*(:.+@)`)

// Quoted is Text for a message that may quote what a user typed, such as arguments. Their passwords are found whatever they hold.
func Quoted(text string, args []string) string {
	for _, arg := range args {
		if parts := userInfo.FindStringSubmatch(arg); parts != nil && !strings.HasPrefix(parts[1], "://") {
			quoted := strconv.Quote(parts[1])
			text = strings.NewReplacer(parts[1], ":"+Mask+"@", quoted[1:len(quoted)-1], ":"+Mask+"@").Replace(text)
		}
	}
	return Text(text)
}

// Error returns an error that wraps err, and whose message has been through Text.
func Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err}
}

type maskedError struct{ error }

func (e maskedError) Error() string { return Text(e.error.Error()) }

func (e maskedError) Unwrap() error { return e.error }

// Values masks each of the secrets in a message, except inside a longer word: a tenant may be named "a".
func Values(text string, secrets []string) string {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	for _, secret := range longestFirst {
		if secret == "" {
			continue
		}
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "\uFFFD"))
		if isWordByte(secret[0]) {
			pattern = `\b` + pattern
		}
		if isWordByte(secret[len(secret)-1]) {
			pattern += `\b`
		}
		text = regexp.MustCompile(pattern).ReplaceAllLiteralString(text, Mask)
	}
	return text
}

var wordByte = regexp.MustCompile(`\w`)

func isWordByte(b byte) bool { return wordByte.Match([]byte{b}) }
