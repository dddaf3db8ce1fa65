package suggest_test

import (
	"testing"

	"github.com/cdk3s/cdk3s/internal/describe/suggest"
)

func TestNearest(t *testing.T) {
	known := []string{"count", "cores", "memoryMiB", "firstAddress", "firstVMID", "ca"}
	for word, want := range map[string]string{
		"cuont":         "count",
		"core":          "cores",
		"memory":        "memoryMiB",
		"memorymb":      "memoryMiB",
		"first_address": "firstAddress",
		"vmid":          "firstVMID",
		"zebra":         "",
		"x":             "",
		"":              "",
	} {
		if got := suggest.Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
