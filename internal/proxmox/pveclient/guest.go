package pveclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/luthermonson/go-proxmox"
)

// Guest is a VM or a container in the cluster's list. The list has no name and
// no figures of one that is seconds old, or whose host is down.
type Guest struct {
	VMID                           int
	Node, Type, Name, Status, Lock string
	Template                       proxmox.IntOrBool
	MaxMem                         uint64
}

// IsVM is false for a container.
func (g *Guest) IsVM() bool { return g.Type == "qemu" }

// Path is where the API has a VM.
func (g *Guest) Path() string { return fmt.Sprintf("/nodes/%s/qemu/%d", g.Node, g.VMID) }

// String tells a VM from its namesakes.
func (g *Guest) String() string { return fmt.Sprintf("VM %d on %s", g.VMID, g.Node) }

// Guests are several, for a message.
type Guests []*Guest

// String lists them, each with its status.
func (gs Guests) String() string {
	words := make([]string, len(gs))
	for i, g := range gs {
		words[i] = fmt.Sprintf("%s (%s)", g, g.Status)
	}
	return strings.Join(words, ", ")
}

// IsTaken reports whether any guest has a VMID, also one that the account may not see.
func (c *Client) IsTaken(ctx context.Context, vmid int) (bool, error) {
	_, err := Get[json.Number](ctx, c, fmt.Sprint("/cluster/nextid?vmid=", vmid))
	if refusal, ok := proxmox.AsAPIError(err); ok && strings.HasSuffix(refusal.Errors["vmid"], "already exists") {
		return true, nil
	}
	return false, err
}

// HasPending reports whether a change awaits a VM's restart.
func (c *Client) HasPending(ctx context.Context, vm *Guest) (bool, error) {
	type setting struct{ Pending, Delete *json.RawMessage }
	path := vm.Path() + "/pending"
	settings, err := Get[[]setting](ctx, c, path, "key")
	if err == nil && len(settings) == 0 {
		return false, fmt.Errorf("GET %s: the answer lists no setting at all", path)
	}
	return slices.ContainsFunc(settings, func(s setting) bool { return s.Pending != nil || s.Delete != nil }), err
}

// Reboot shuts a VM down, and returns once it is off. Proxmox then starts it.
func (c *Client) Reboot(ctx context.Context, vm *Guest, timeoutSeconds int) error {
	var task string
	if err := c.api.Post(ctx, vm.Path()+"/status/reboot", map[string]int{"timeout": timeoutSeconds}, &task); err != nil {
		return err
	}
	if !strings.HasPrefix(task, "UPID:") {
		return fmt.Errorf("cannot follow it: Proxmox gave the task %q", task)
	}
	return c.await(ctx, vm.Node, task, 2*time.Duration(timeoutSeconds)*time.Second)
}

// await stands in for the library's Task, which panics on an odd ID or reply.
func (c *Client) await(ctx context.Context, host, id string, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	for {
		task, err := Get[struct{ Status, ExitStatus string }](ctx, c, "/nodes/"+host+"/tasks/"+url.PathEscape(id)+"/status", "status")
		switch {
		case err != nil:
			return err
		case task.ExitStatus == "OK" || strings.HasPrefix(task.ExitStatus, "WARNINGS: "):
			return nil
		case task.Status != "running":
			return errors.New(cmp.Or(task.ExitStatus, "its task is "+task.Status+", with no outcome"))
		case time.Now().After(deadline):
			return fmt.Errorf("its task still runs after %.0f s", limit.Seconds())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}
