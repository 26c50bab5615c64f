package config

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

// The kinds of value in a RebalancePolicy that are checked, or held in another form in Policy.
type (
	percent          float64
	duration         string
	byteCount        string
	selector         string
	labelKey         string
	namespacePattern string
	httpURL          string
	labelMatcher     string
	// opposite is a key that says the reverse of its field.
	opposite bool
)

// fraction shifts the decimal point, since dividing by 100 turns 33.3 into 0.33299999999999996.
func (p percent) fraction() float64 { return shifted(float64(p), "e-2") }

func percentOf(fraction float64) percent { return percent(shifted(fraction, "e2")) }

func shifted(number float64, exponent string) float64 {
	// A float64 holds 15 digits for sure; the rest is noise from arithmetic.
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'f', -1, 64)+exponent, 64)
	return number
}

func (d duration) parse(least string) (time.Duration, error) {
	parsed, err := time.ParseDuration(string(d))
	if err != nil {
		return 0, fmt.Errorf("want a duration such as 90s, 15m or 48h, got %q", d)
	}
	least = cmp.Or(least, "0s")
	if bound, _ := time.ParseDuration(least); parsed < bound {
		return 0, fmt.Errorf("want %s or more, got %s", least, d)
	}
	return parsed, nil
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func durationOf(d time.Duration) duration { return duration(zeroUnits.Replace(d.String())) }

// byteCountForm is a Kubernetes quantity without the fractions of a byte and the exponents.
var byteCountForm = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]{1,9})?([KMGT]i|[kMGT])?$`)

func (b byteCount) parse() (float64, error) {
	if byteCountForm.MatchString(string(b)) {
		if quantity, err := resource.ParseQuantity(string(b)); err == nil && quantity.CmpInt64(1) >= 0 && quantity.CmpInt64(1<<40) <= 0 {
			return float64(quantity.Value()), nil
		}
	}
	return 0, fmt.Errorf("want a number of bytes from 1 to 1Ti, such as 500Mi or 1.25G, got %q", b)
}

func byteCountOf(bytes float64) byteCount {
	binary, decimal := resource.NewQuantity(int64(bytes), resource.BinarySI).String(), resource.NewQuantity(int64(bytes), resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return byteCount(decimal)
	}
	return byteCount(binary)
}

// Form implements manifest.Former.
func (selector) Form() string {
	return `a label selector as a string, such as "tier=web,zone in (a,b)"`
}

// Form implements manifest.Former.
func (namespacesKeys) Form() string {
	return "an object such as {include: [shop, clusters-*], exclude: [clusters-test]}"
}

func (s selector) parse() (labels.Selector, error) {
	parsed, err := labels.Parse(string(s))
	if err != nil {
		return nil, fmt.Errorf("want a label selector such as \"tier=web,zone in (a,b)\", got %q: %w", s, err)
	}
	return parsed, nil
}

func (k labelKey) check() error {
	if k != "" && len(validation.IsQualifiedName(string(k))) > 0 {
		return fmt.Errorf("want a label's key, such as topology.kubernetes.io/zone, got %q", k)
	}
	return nil
}

// check refuses an entry that can match nothing, which would leave unprotected what it was meant to protect.
func (n namespacePattern) check() error {
	name := string(n)
	if _, err := path.Match(name, ""); err != nil || strings.ContainsAny(name, ", ") {
		return fmt.Errorf("%q is not a namespace; want one name or pattern an entry", name)
	}
	return nil
}

func (u httpURL) check() error {
	if _, err := promapi.ParseURL(string(u)); u != "" && err != nil {
		return fmt.Errorf("want an address: %w", err)
	}
	return nil
}

func (m labelMatcher) check() error {
	_, err := promapi.ParseMatchers(string(m))
	return err
}

// inRange checks a number against the min and max of its key.
func inRange(number float64, least, most string) error {
	got := strconv.FormatFloat(number, 'f', -1, 64)
	low, noLeast := strconv.ParseFloat(least, 64)
	high, noMost := strconv.ParseFloat(most, 64)
	switch {
	case noLeast == nil && noMost == nil && (number < low || number > high):
		return fmt.Errorf("want %s to %s, got %s", least, most, got)
	case noLeast == nil && number < low:
		return fmt.Errorf("want %s or more, got %s", least, got)
	case noMost == nil && number > high:
		return fmt.Errorf("want at most %s, got %s", most, got)
	}
	return nil
}

func percentRange(tag reflect.StructTag) (least, most string) {
	return cmp.Or(tag.Get("min"), "0"), cmp.Or(tag.Get("max"), "100")
}
