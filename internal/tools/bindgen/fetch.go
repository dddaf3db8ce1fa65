package bindgen

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	tfjson "github.com/hashicorp/terraform-json"
)

// FetchSchema has Terraform or OpenTofu install p in a temporary folder and print its schema.
func FetchSchema(ctx context.Context, terraform string, p Provider) (*tfjson.ProviderSchema, error) {
	program, err := exec.LookPath(terraform)
	if err != nil {
		return nil, fmt.Errorf("%w; install Terraform, name it with --terraform, or pass --schema", err)
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bindgen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	requirement := map[string]map[string]string{p.name(): {"source": p.Source, "version": p.Version}}
	config, err := json.Marshal(map[string]any{"terraform": map[string]any{"required_providers": requirement}})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.tf.json"), config, 0o600); err != nil {
		return nil, err
	}
	if _, err := runIn(ctx, dir, program, "init", "-input=false", "-no-color"); err != nil {
		return nil, err
	}
	document, err := runIn(ctx, dir, program, "providers", "schema", "-json")
	if err != nil {
		return nil, err
	}
	return ReadSchema(bytes.NewReader(document), p)
}

func runIn(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	// A TF_DATA_DIR of the user's would have this run write into their own project.
	cmd.Env = append(os.Environ(), "TF_DATA_DIR="+filepath.Join(dir, ".terraform"))
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
