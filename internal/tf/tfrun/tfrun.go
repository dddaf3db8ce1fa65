// Package tfrun runs Terraform or OpenTofu on a synthesized stack.
package tfrun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

// ProgramVariable names the program, as it does for the cdktf command.
const ProgramVariable = "TERRAFORM_BINARY_NAME"

const lockFile = ".terraform.lock.hcl"

// Terraform is the program, in one stack's folder.
type Terraform struct {
	// Log is the file that gets all that the program says.
	Log string

	exec *tfexec.Terraform
	// keptLock is the copy of the providers' lock file that git sees.
	keptLock string
	log      *os.File
	// scratch holds the saved plans, which have the cluster's secrets.
	scratch                 string
	selected, isInitialized bool
}

// New takes the program that is asked for, or else terraform, or else tofu.
func New(program, folder, keptLock string) (*Terraform, error) {
	path, err := find(cmp.Or(program, os.Getenv(ProgramVariable)))
	if err != nil {
		return nil, err
	}
	t := &Terraform{Log: filepath.Join(folder, "cdk3s.log"), keptLock: keptLock}
	if t.exec, err = tfexec.NewTerraform(folder, path); err != nil {
		return nil, err
	}
	// After Ctrl-C it gets all the time that it needs to save the state.
	return t, t.exec.SetWaitDelay(0)
}

func find(program string) (string, error) {
	if program != "" {
		path, err := exec.LookPath(program)
		if err != nil {
			return "", fmt.Errorf("there is no program %s on the PATH", program)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is neither terraform nor tofu on the PATH; install Terraform 1.5 or later, or OpenTofu")
}

// Close removes the saved plans.
func (t *Terraform) Close() {
	if t.log != nil {
		t.log.Close()
		os.RemoveAll(t.scratch)
	}
}

// Command is how a user calls the program on this stack.
func (t *Terraform) Command() string {
	return filepath.Base(t.exec.ExecPath()) + " -chdir=" + t.exec.WorkingDir()
}

var asksForInit = regexp.MustCompile(`(?i)(terraform|tofu)\s+init|initialization\s+required|provider\s+cannot\s+be\s+found|inconsistent\s+dependency\s+lock`)

// initialized runs init only where a call needs it, since it takes seconds.
func (t *Terraform) initialized(ctx context.Context, call func() error) error {
	var err error
	if t.isInitialized || t.hasKeptLock() {
		if err = t.inWorkspace(ctx, call); err == nil || !asksForInit.MatchString(err.Error()) {
			return err
		}
	}
	if err := t.init(ctx); err != nil {
		return err
	}
	return t.inWorkspace(ctx, call)
}

// inWorkspace follows TF_WORKSPACE, which terraform-exec hides from the program.
func (t *Terraform) inWorkspace(ctx context.Context, call func() error) error {
	if workspace := os.Getenv("TF_WORKSPACE"); workspace != "" && !t.selected {
		if err := t.exec.WorkspaceSelect(ctx, workspace); err != nil {
			return err
		}
		t.selected = true
	}
	return call()
}

func (t *Terraform) ownLock() string { return filepath.Join(t.exec.WorkingDir(), lockFile) }

func (t *Terraform) hasKeptLock() bool {
	own, err := os.ReadFile(t.ownLock())
	kept, keptErr := os.ReadFile(t.keptLock)
	return err == nil && (errors.Is(keptErr, fs.ErrNotExist) || bytes.Equal(own, kept))
}

func (t *Terraform) init(ctx context.Context) error {
	if err := copyFile(t.keptLock, t.ownLock(), 0o644); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A plan that is given up must not leave half a provider behind.
	ctx = context.WithoutCancel(ctx)
	err := t.exec.Init(ctx, tfexec.ForceCopy(false))
	// An update of cdk3s may ask for another version than the locked one.
	if err != nil && strings.Contains(err.Error(), "-upgrade") {
		err = t.exec.Init(ctx, tfexec.ForceCopy(false), tfexec.Upgrade(true))
	}
	if err != nil {
		return fmt.Errorf("%s init: %w", t.Command(), err)
	}
	t.isInitialized = true
	return nil
}

// KeepLock copies the providers' lock file out of the stack's folder, which git ignores.
func (t *Terraform) KeepLock() error { return copyFile(t.ownLock(), t.keptLock, 0o644) }

func copyFile(from, to string, mode fs.FileMode) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, mode)
}

// State reads the state from any backend.
func (t *Terraform) State(ctx context.Context) (tfstate.State, error) {
	var text string
	err := t.initialized(ctx, func() (err error) {
		text, err = t.exec.StatePull(ctx)
		return err
	})
	if err != nil {
		return tfstate.State{}, fmt.Errorf("cannot read the state: %w", err)
	}
	return tfstate.Parse("the backend's state", []byte(strings.TrimSpace(text)))
}

// Forget takes a resource out of the state, and leaves its object alone.
func (t *Terraform) Forget(ctx context.Context, address string) error {
	return t.initialized(ctx, func() error { return t.exec.StateRm(ctx, address) })
}

// Evaluate gives the values of templates that refer to variables, or to what the state holds.
func (t *Terraform) Evaluate(ctx context.Context, templates []string) (values []string, err error) {
	// The console takes no template as JSON has it, so it gets them as a local.
	list, _ := json.Marshal(map[string]map[string][]string{"locals": {"cdk3s_asked": templates}})
	file := filepath.Join(t.exec.WorkingDir(), "cdk3s-asked.tf.json")
	if err := os.WriteFile(file, list, 0o600); err != nil {
		return nil, err
	}
	defer os.Remove(file)
	err = t.initialized(ctx, func() error {
		console := exec.CommandContext(ctx, t.exec.ExecPath(), "console", "-no-color")
		console.Dir = t.exec.WorkingDir()
		console.Stdin = strings.NewReader(`base64encode(nonsensitive(sensitive(jsonencode([for v in local.cdk3s_asked : tostring(v)]))))`)
		var problems strings.Builder
		console.Stderr = &problems
		output, err := console.Output()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, &problems)
		}
		// JSON takes a string of base64 for bytes.
		var encoded []byte
		if json.Unmarshal(output[bytes.LastIndexByte(bytes.TrimSpace(output), '\n')+1:], &encoded) != nil {
			return errors.New("a variable is not set, or the value is known only after an apply")
		}
		return json.Unmarshal(encoded, &values)
	})
	return values, err
}
