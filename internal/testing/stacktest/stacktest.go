// Package stacktest lets tests read values out of a synthesized stack.
package stacktest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/testing/schematest"
)

// Unset is what At gives for a path that leads nowhere.
const Unset = "<nil>"

// New makes an empty stack.
func New() cdktf.TerraformStack { return cdktf.NewTerraformStack(cdktf.Testing_App(nil), new("test")) }

// Document is synthesized JSON that fits the providers' schemas.
type Document struct {
	t    *testing.T
	root any
}

// Synth synthesizes a stack, and holds it against the schemas.
func Synth(t *testing.T, stack cdktf.TerraformStack) Document {
	t.Helper()
	text := []byte(*cdktf.Testing_Synth(stack, new(true)))
	if err := schematest.Check(text); err != nil {
		t.Error(err)
	}
	d := Document{t: t}
	if err := json.Unmarshal(text, &d.root); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d Document) value(path string) any {
	value := d.root
	for key := range strings.SplitSeq(path, "/") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			value = nil
			if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				value = parent[i]
			}
		}
	}
	return value
}

// At prints the value at a path of keys and indexes, such as resource/a/b/0.
func (d Document) At(path string) string { return fmt.Sprint(d.value(path)) }

// Keys lists the keys of the object at a path, sorted.
func (d Document) Keys(path string) []string {
	object, _ := d.value(path).(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

// Expect compares the values at paths that start with the prefix.
func (d Document) Expect(prefix string, want map[string]string) {
	d.t.Helper()
	for path, value := range want {
		if got := d.At(prefix + path); got != value {
			d.t.Errorf("%s%s: got %s, want %s", prefix, path, got, value)
		}
	}
}

// ExpectIn looks for each part in the value at a path.
func (d Document) ExpectIn(path string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if got := d.At(path); !strings.Contains(got, part) {
			d.t.Errorf("%s lacks %s: %s", path, part, got)
		}
	}
}
