package operate

import (
	"context"
	"os"

	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// Connect logs in to a cluster's Proxmox for a command.
func (c *Cluster) Connect(ctx context.Context, command string) (*pveclient.Client, error) {
	if err := c.needProxmox(command); err != nil {
		return nil, err
	}
	return pveclient.Connect(ctx, c.Login)
}

// Doctor holds a cluster, and its state if that is at hand, against Proxmox.
func (p *Project) Doctor(ctx context.Context, c *Cluster, client *pveclient.Client) (doctor.Report, error) {
	subject := p.subject(c, p.stateIfAtHand(ctx))
	if volumes := c.Description.ProxmoxVolumes; volumes != nil {
		subject.VolumesToken = os.Getenv("TF_VAR_" + volumes.TokenVariable)
	}
	return doctor.Check(ctx, client, subject)
}
