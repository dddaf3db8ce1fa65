package doctor

import (
	"context"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// OwnVMs finds the cluster's VMs, by their node's name.
func OwnVMs(ctx context.Context, client *pveclient.Client, cluster spec.Resolved) (map[string]*api.ClusterResource, error) {
	e := newExam(ctx, client, Subject{Resolved: cluster})
	e.readHosts()
	e.findVMs()
	return e.own, e.err
}
