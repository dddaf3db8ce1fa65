package usertext_test

import (
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/describe/usertext"
)

func TestQuote(t *testing.T) {
	for value, want := range map[string]string{
		"a\u00a0b\n":                  `"a\u00a0b\n"`,
		"ssh-ed25519 AAAA me@host":    `"ssh-ed25519 AAAA me@host"`,
		"http://me:p@ss/word@proxy":   `"http://***@proxy"`,
		"me:password@proxy":           `"me:***@proxy"`,
		"-----BEGIN PRIVATE KEY-----": "a private key (not shown)",
		strings.Repeat("é", 81):       `"` + strings.Repeat("é", 80) + `..."`,
	} {
		if got := usertext.Quote(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
