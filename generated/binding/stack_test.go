package binding_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/jsii-runtime-go"
	"github.com/cdk3s/cdk3s/generated/telmate/provider"
	"github.com/cdk3s/cdk3s/internal/testing/schematest"
	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

var s, n, strs = jsii.String, jsii.Number[int], jsii.Strings

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

type testStack struct {
	cdktf.TerraformStack
	t   *testing.T
	app cdktf.App
}

// newStack has Telmate's provider. It skips CDKTF's validations, one of which runs Terraform.
func newStack(t *testing.T) testStack {
	app := cdktf.NewApp(&cdktf.AppConfig{Outdir: s(t.TempDir()), SkipValidation: jsii.Bool(true)})
	stack := cdktf.NewTerraformStack(app, s("test"))
	provider.NewProxmoxProvider(stack, s("proxmox"), nil)
	return testStack{stack, t, app}
}

func (ts testStack) scope() cdktf.TerraformStack { return ts.TerraformStack }

// want synthesizes the stack, holds it against the schemas, and compares the JSON at a dotted path.
func (ts testStack) want(path, wantJSON string) {
	ts.t.Helper()
	ts.app.Synth()
	text, err := os.ReadFile(filepath.Join(*ts.app.Outdir(), "stacks", "test", "cdk.tf.json"))
	if err != nil {
		ts.t.Fatal(err)
	}
	if err := schematest.Check(text); err != nil {
		ts.t.Error(err)
	}
	got := ts.decode(string(text))
	for key := range strings.SplitSeq(path, ".") {
		object, _ := got.(map[string]any)
		got = object[key]
	}
	if object, ok := got.(map[string]any); ok {
		delete(object, "//")
	}
	if diff := cmp.Diff(ts.decode(wantJSON), got); diff != "" {
		ts.t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func (ts testStack) decode(text string) (value any) {
	ts.t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		ts.t.Fatal(err)
	}
	return value
}

func wantPanic(t *testing.T, want string, run func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("got panic %q; want %q", got, want)
		}
	}()
	run()
}
