package stacks_test

import (
	"encoding/json"
	"slices"
	"testing"
)

const rotation = "terraform_data.k3s_rotation"

func TestRotatedTokensReachTheNodesAndChangeNoIdentity(t *testing.T) {
	const tokens = `{"server": "third", "agent": "for-agents", "earlier": ["second"], "unfinished": true}`
	built := onTelmate.built(t)
	rotated := built.State.WithVariable("k3s_rotation", tokens).Apply(t, onTelmate.stack(t), rotation)
	rotated.ExpectRefusals(t)
	for _, step := range []string{`terraform_data.k3s_prepare["controller"]`, `terraform_data.k3s_worker["app1"]`} {
		if !slices.Contains(rotated.Replaced, step) {
			t.Errorf("%s does not run", step)
		}
	}

	later := rotated.State.WithVariable("k3s_rotation", "").Apply(t, onTelmate.stack(t))
	later.ExpectRefusals(t)
	if len(later.Replaced) > 0 {
		t.Errorf("without the variable, the next apply replaces %v", later.Replaced)
	}
	for expression, want := range map[string]string{
		"local.k3s_tokens.server":                        "third",
		"local.k3s_role_config.worker.token":             "for-agents",
		`local.k3s_uploads.controller["earlier-tokens"]`: "second\n" + built.Text(t, "local.k3s_tokens.server"),
		"local.k3s_context.cluster":                      built.Text(t, "local.k3s_context.cluster"),
	} {
		if got := later.Text(t, expression); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

// The VMs wait for k3s_secrets, so a destroy that stops halfway keeps what that waits for.
func TestRotatedTokensOutlastTheVMs(t *testing.T) {
	var stack struct {
		Resource map[string]map[string]struct {
			DependsOn []string `json:"depends_on"`
		}
	}
	if err := json.Unmarshal(onTelmate.stack(t), &stack); err != nil {
		t.Fatal(err)
	}
	if got := stack.Resource["terraform_data"]["k3s_secrets"].DependsOn; !slices.Contains(got, rotation) {
		t.Errorf("k3s_secrets waits only for %v", got)
	}
}
