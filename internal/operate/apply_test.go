package operate

import (
	"testing"

	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

func TestWhichFailuresAnApplyTriesAgain(t *testing.T) {
	type failures = []tfrun.Diagnostic
	busy := tfrun.Diagnostic{Summary: "VM clone", Detail: "received an HTTP 500 response - Reason: got no worker\nupid - start worker failed"}
	locked := tfrun.Diagnostic{Summary: "cfs-lock 'storage-shared' error: got lock request timeout"}
	full := tfrun.Diagnostic{Summary: "VM clone", Detail: "no space left on the storage"}
	for name, c := range map[string]struct {
		errors failures
		want   bool
	}{
		"a busy host, with a wrapped line": {failures{busy}, true},
		"a busy host and a busy storage":   {failures{busy, locked}, true},
		"a full storage":                   {failures{full}, false},
		"a busy host and a full storage":   {failures{busy, full}, false},
	} {
		if got := willPass(&tfrun.Failure{Errors: c.errors}); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
