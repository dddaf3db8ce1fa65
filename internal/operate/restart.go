// Package operate does to a running cluster what an apply cannot.
package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/suggest"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// Restart applies pending changes to a cluster's Proxmox VMs, one node at a
// time. A provider would restart them all at once, or cut their power.
type Restart struct {
	spec.Resolved
	Proxmox *pveclient.Client
	// VMs has those with each node's name and address, by the node's name.
	VMs map[string]pveclient.Guests
	// Log gets the nodes' progress.
	Log io.Writer
}

// target is a node with its VM.
type target struct {
	spec.Node
	vm      *pveclient.Guest
	running bool
}

// Run restarts the named nodes or, without names, those with pending changes.
// It stops at the first that does not come back, and returns how many did.
func (r Restart) Run(ctx context.Context, names []string) (int, error) {
	nodes, err := r.choose(ctx, names)
	if err != nil {
		return 0, err
	}
	// All at once, since a node may need the others to come up.
	for _, node := range nodes {
		if !node.running {
			fmt.Fprintf(r.Log, "%s: starting the VM\n", node.Hostname)
			if err := r.Proxmox.Start(ctx, node.vm, r.timeout()); err != nil {
				return 0, fmt.Errorf("%s: the VM did not start: %w; once that is mended, run this again", node.Name, err)
			}
		}
	}
	for done, node := range nodes {
		if err := r.restart(ctx, node); err != nil {
			return done, fmt.Errorf("%s: %w; once that is mended, run cdk3s restart %[1]s", node.Name, err)
		}
	}
	return len(nodes), nil
}

func (r Restart) choose(ctx context.Context, names []string) ([]target, error) {
	known := node.Names(r.Nodes)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no node %q; %s", name, suggest.Remedy(name, known))
		}
	}
	var off, chosen []target
	for _, node := range r.Nodes {
		wanted := slices.Contains(names, node.Name)
		if !wanted && (len(names) > 0 || node.Skipped) {
			continue
		}
		vm, err := r.vmOf(node)
		if err != nil {
			return nil, err
		}
		pending, err := r.Proxmox.HasPending(ctx, vm)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Name, err)
		}
		running, err := r.Proxmox.IsRunning(ctx, vm)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Name, err)
		}
		stopped := fmt.Sprintf("%s: %s is stopped; start it with: cdk3s restart %[1]s", node.Name, vm)
		switch {
		case wanted && !running:
			off = append(off, target{node, vm, running})
		case wanted || pending && running:
			chosen = append(chosen, target{node, vm, running})
		case pending:
			return nil, errors.New(stopped)
		case !running:
			fmt.Fprintln(r.Log, "warning: "+stopped)
		}
	}
	// No other node may go while one is down.
	return append(off, chosen...), nil
}

func (r Restart) vmOf(node spec.Node) (*pveclient.Guest, error) {
	switch vms := r.VMs[node.Name]; len(vms) {
	case 0:
		return nil, fmt.Errorf("no VM named %s is at %s on a host that is up; start its host, or apply the description first", node.Hostname, node.Address)
	case 1:
		return vms[0], nil
	default:
		return nil, fmt.Errorf("%s has twins: %s; cdk3s doctor says how to keep one", node.Name, vms)
	}
}

func (r Restart) timeout() time.Duration {
	return time.Duration(r.Cluster.Operations.ReadyTimeoutSeconds) * time.Second
}

func (r Restart) restart(ctx context.Context, node target) error {
	if !node.running {
		return r.step(ctx, scripts.Resume, node.Node)
	}
	if err := r.step(ctx, scripts.Hold, node.Node); err != nil {
		return err
	}
	fmt.Fprintf(r.Log, "%s: restarting the VM\n", node.Hostname)
	if err := r.Proxmox.Reboot(ctx, node.vm, r.timeout()); err != nil {
		return fmt.Errorf("the VM did not restart: %w", err)
	}
	return r.step(ctx, scripts.Resume, node.Node)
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
