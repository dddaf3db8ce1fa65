// Package operate does to a running cluster what an apply cannot.
package operate

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/suggest"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// Restart applies pending changes to a cluster's Proxmox VMs, one node at a
// time. A provider would restart them all at once, or cut their power.
type Restart struct {
	spec.Resolved
	Proxmox *api.Client
	// VMs has each node's VM, by the node's name.
	VMs map[string]*api.ClusterResource
	// Log gets the nodes' progress.
	Log io.Writer
}

// Run restarts the named nodes or, without names, those with pending changes.
// It stops at the first that does not come back, and returns how many did.
func (r Restart) Run(ctx context.Context, names []string) (int, error) {
	nodes, err := r.choose(ctx, names)
	if err != nil {
		return 0, err
	}
	for done, node := range nodes {
		if err := r.restart(ctx, node); err != nil {
			return done, fmt.Errorf("%s: %w; once that is mended, run cdk3s restart %[1]s", node.Name, err)
		}
	}
	return len(nodes), nil
}

func (r Restart) choose(ctx context.Context, names []string) ([]spec.Node, error) {
	known := node.Names(r.Nodes)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no node %q; %s", name, suggest.Remedy(name, known))
		}
	}
	var chosen []spec.Node
	for _, node := range r.Nodes {
		wanted := slices.Contains(names, node.Name)
		if !wanted && (len(names) > 0 || node.Skipped) {
			continue
		}
		if r.VMs[node.Name] == nil {
			return nil, fmt.Errorf("no VM named %s is at %s; apply the description first", node.Hostname, node.Address)
		}
		pending, err := r.hasPending(ctx, node)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Name, err)
		}
		if wanted || pending {
			chosen = append(chosen, node)
		}
	}
	return chosen, nil
}

func (r Restart) path(node spec.Node) string {
	vm := r.VMs[node.Name]
	return fmt.Sprintf("/nodes/%s/qemu/%d", vm.Node, vm.VMID)
}

func (r Restart) hasPending(ctx context.Context, node spec.Node) (bool, error) {
	// A value may be a string or a number; only its presence counts.
	type setting struct{ Pending, Delete any }
	var settings []setting
	err := r.Proxmox.Get(ctx, r.path(node)+"/pending", &settings)
	return slices.ContainsFunc(settings, func(s setting) bool { return s.Pending != nil || s.Delete != nil }), err
}

func (r Restart) restart(ctx context.Context, node spec.Node) error {
	if err := r.step(ctx, scripts.Hold, node); err != nil {
		return err
	}
	fmt.Fprintf(r.Log, "%s: restarting the VM\n", node.Hostname)
	timeout := r.Cluster.Operations.ReadyTimeoutSeconds
	var id api.UPID
	if err := r.Proxmox.Post(ctx, r.path(node)+"/status/reboot", map[string]int{"timeout": timeout}, &id); err != nil {
		return fmt.Errorf("cannot restart the VM: %w", err)
	}
	task := api.NewTask(id, r.Proxmox)
	if task == nil {
		return fmt.Errorf("cannot follow the restart: Proxmox gave the task %q", id)
	}
	if err := task.Wait(ctx, time.Second, 2*time.Duration(timeout)*time.Second); err != nil {
		return fmt.Errorf("the VM did not restart: %w", err)
	}
	if task.IsFailed {
		return fmt.Errorf("the VM did not restart: %s", task.ExitStatus)
	}
	return r.step(ctx, scripts.Resume, node)
}

// step runs on the node if it is a controller, and otherwise on the first.
func (r Restart) step(ctx context.Context, step scripts.Step, about spec.Node) error {
	cluster := node.Cluster{Cluster: r.Cluster, Nodes: r.Nodes}
	via := about
	if !about.IsController() {
		via = cluster.Live(node.Controller)[0]
	}
	values := cluster.Standalone(node.RoleOf(about))
	values["node"], values["hostname"] = about.Name, about.Hostname
	return runScript(ctx, r.Cluster.SSH, via.Address, r.Log, step.Script(values))
}
