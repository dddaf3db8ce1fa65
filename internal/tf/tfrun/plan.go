package tfrun

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

// Options are those of a plan.
type Options struct {
	Replace, Targets   []string
	NoRefresh, Destroy bool
	// Variables go through a private file, so they may be secrets.
	Variables map[string]string
}

// Plan is a saved plan.
type Plan struct {
	// Changes has the managed resources that it changes, by their addresses.
	Changes map[string]*tfjson.ResourceChange
	// IsEmpty is false also where only outputs change.
	IsEmpty bool

	file string
}

// Creates is true of a replacement too.
func (p *Plan) Creates(address string) bool {
	change := p.Changes[address]
	return change != nil && (change.Change.Actions.Create() || change.Change.Actions.Replace())
}

// Deletes is true of a replacement too.
func (p *Plan) Deletes(address string) bool {
	change := p.Changes[address]
	return change != nil && (change.Change.Actions.Delete() || change.Change.Actions.Replace())
}

// Updates reports a change in place.
func (p *Plan) Updates(address string) bool {
	change := p.Changes[address]
	return change != nil && change.Change.Actions.Update()
}

// Plan saves a plan. An error of the program's own is a *Failure.
func (t *Terraform) Plan(ctx context.Context, options Options) (*Plan, error) {
	if err := t.open(); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(t.scratch, "")
	if err != nil {
		return nil, err
	}
	plan := &Plan{Changes: map[string]*tfjson.ResourceChange{}, file: filepath.Join(folder, "plan")}
	arguments := []tfexec.PlanOption{tfexec.Out(plan.file), tfexec.Refresh(!options.NoRefresh), tfexec.Destroy(options.Destroy)}
	for _, address := range options.Replace {
		arguments = append(arguments, tfexec.Replace(address))
	}
	for _, address := range options.Targets {
		arguments = append(arguments, tfexec.Target(address))
	}
	if len(options.Variables) > 0 {
		file := filepath.Join(folder, "secret.tfvars.json")
		text, _ := json.Marshal(options.Variables)
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return nil, err
		}
		arguments = append(arguments, tfexec.VarFile(file))
	}
	var changes bool
	err = t.initialized(ctx, func() error {
		return t.follow(ctx, nil, func(events *stream) (err error) {
			changes, err = t.exec.PlanJSON(ctx, events, arguments...)
			return err
		})
	})
	if plan.IsEmpty = !changes; err != nil || plan.IsEmpty {
		return plan, err
	}
	shown, err := t.exec.ShowPlanFile(ctx, plan.file)
	if err != nil {
		return nil, err
	}
	for _, change := range shown.ResourceChanges {
		if change.Mode == tfjson.ManagedResourceMode && !change.Change.Actions.NoOp() {
			plan.Changes[strings.TrimSpace(change.Address+" "+change.DeposedKey)] = change
		}
	}
	return plan, nil
}

// Apply carries a saved plan out, and tells of each event. An error of the program's own is a *Failure.
func (t *Terraform) Apply(ctx context.Context, plan *Plan, parallelism int, tell func(Event)) error {
	if plan.IsEmpty {
		return nil
	}
	arguments := []tfexec.ApplyOption{tfexec.DirOrPlan(plan.file)}
	if parallelism != 0 {
		arguments = append(arguments, tfexec.Parallelism(parallelism))
	}
	return t.follow(ctx, tell, func(events *stream) error { return t.exec.ApplyJSON(ctx, events, arguments...) })
}

// open starts the log anew, once a run.
func (t *Terraform) open() (err error) {
	if t.log != nil {
		return nil
	}
	if t.scratch, err = os.MkdirTemp("", "cdk3s-"); err != nil {
		return err
	}
	t.log, err = os.OpenFile(t.Log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return err
}
