package spec

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/internal/describe/suggest"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/tf"
)

const (
	longestLabel = 63
	longestName  = 253
	highestPort  = 65535
)

var (
	dnsLabel     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	// Terraform keeps these for a module call's own arguments.
	reservedVariables = []string{"source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals"}
)

// checker holds a cluster with its defaults, and what was found wrong with it.
type checker struct {
	Cluster
	Problems
	written Cluster
	pools   []namedPool
	nodes   []Node
	said    map[string]bool
}

// first is true once for each cause, so that a pool's mistake is not repeated
// for each of its nodes.
func (c *checker) first(cause ...string) bool {
	key := strings.Join(cause, "\x00")
	if c.said[key] {
		return false
	}
	if c.said == nil {
		c.said = map[string]bool{}
	}
	c.said[key] = true
	return true
}

// expect reports a value that is not as wanted, and returns ok.
func (c *checker) expect(ok bool, field, value, wanted string) bool {
	switch {
	case ok:
	case value == "":
		c.Errorf(field, "missing; set it to %s", wanted)
	case usertext.LooksLikeToken(value):
		c.Errorf(field, "got a CDKTF token, but this must be known at synth; use %s", wanted)
	default:
		c.Errorf(field, "got %s; use %s", usertext.Quote(value), wanted)
	}
	return ok
}

// expectText is expect for free text, which may be a token.
func (c *checker) expectText(ok bool, field, value, wanted string) {
	c.expect(ok || tf.HasToken(value), field, value, wanted)
}

func (c *checker) oneOf(field, value, what string, known []string) bool {
	if slices.Contains(known, value) {
		return true
	}
	if value == "" || usertext.LooksLikeToken(value) {
		return c.expect(false, field, value, what)
	}
	c.Errorf(field, "%s is not %s; %s", usertext.Quote(value), what, suggest.Remedy(value, known))
	return false
}

// positive checks an optional number, where 0 stands for the default.
func (c *checker) positive(field string, value int) {
	if value < 0 {
		c.Errorf(field, "got %d; use a number above 0, or leave it out", value)
	}
}

func (c *checker) port(field string, value int) {
	c.expect(value >= 1 && value <= highestPort, field, strconv.Itoa(value), "a port from 1 to 65535")
}

// variable checks an optional variable's name. It does not repeat a wrong one,
// which is often the secret itself.
func (c *checker) variable(field, name string) {
	switch {
	case name == "":
	case slices.Contains(reservedVariables, name):
		c.Errorf(field, "Terraform reserves the name %q; choose another", name)
	case !variableName.MatchString(name):
		c.Errorf(field, "this is not a variable's name; use a name such as my_secret, and pass the secret itself in TF_VAR_my_secret")
	}
}

// webURL checks an HTTP URL that may be a token, and returns it if it is known
// and right. Credentials get the remedy.
func (c *checker) webURL(field, value, example, remedy string) *url.URL {
	if tf.HasToken(value) {
		return nil
	}
	parsed, err := url.Parse(value)
	if strings.Contains(value, "@") && (err != nil || parsed.User != nil || parsed.Host == "") {
		c.Errorf(field, "the URL holds credentials, which would stand in cdk.tf.json; %s", remedy)
		return nil
	}
	ok := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") &&
		isHostPort(parsed.Host) && !strings.ContainsAny(value, "?# ")
	if !c.expect(ok, field, value, "an http:// or https:// URL without a query, such as "+example) {
		return nil
	}
	return parsed
}

func isLabel(name string) bool { return len(name) <= longestLabel && dnsLabel.MatchString(name) }

func isSubdomain(name string) bool {
	return len(name) <= longestName && !slices.ContainsFunc(strings.Split(name, "."), func(label string) bool { return !isLabel(label) })
}

// isHost reports whether text is an address or a DNS name. Digits and dots
// alone are a mistyped address, not a name.
func isHost(text string) bool {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Zone() == ""
	}
	return isSubdomain(strings.ToLower(text)) && strings.Trim(text, "0123456789.") != ""
}

func isHostPort(text string) bool {
	parsed, err := url.Parse("//" + text)
	if err != nil || parsed.Host != text || !isHost(parsed.Hostname()) {
		return false
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	return err == nil && port > 0 || parsed.Port() == "" && !strings.HasSuffix(text, ":")
}

func item(field string, index int) string { return fmt.Sprintf("%s[%d]", field, index) }

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }
