package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/operate"
)

func newDoctor() *cobra.Command {
	return onCluster(&cobra.Command{
		Use:   "doctor",
		Short: "Ask Proxmox whether the description can be applied",
		Long: `Doctor holds a description against the Proxmox API, and changes nothing. It
checks the credentials, the privileges, the hosts, storages and bridges, the
template, VMIDs, names and addresses, and the free memory and space. It lists
the twins and half-made clones that a kill leaves and, with the state, a
stranger under a node's VMID. It logs in with the Terraform provider's own
environment variables.`,
		Example: `  export PM_API_TOKEN_ID='cdk3s@pve!terraform' PM_API_TOKEN_SECRET=...   # Telmate
  export PROXMOX_VE_API_TOKEN='cdk3s@pve!terraform=...'                  # bpg
  cdk3s doctor`,
		Args: cobra.NoArgs,
	}, runDoctor)
}

func runDoctor(c *call, cluster *operate.Cluster) error {
	client, err := cluster.Connect(c.ctx, c.Name())
	if err != nil {
		return err
	}
	var problems spec.Problems
	if c.file != nil {
		_, problems = readState(c.file.Description, c.project.Folder)
	}
	report, err := c.project.Doctor(c.ctx, cluster, client)
	problems = append(problems, report.Problems...)
	for _, problem := range c.project.Locate(problems) {
		c.PrintErrln(problem)
	}
	if err != nil {
		return fmt.Errorf("the checks are incomplete: %w", err)
	}
	if problems.Err() != nil {
		return errReported
	}
	c.PrintErrf("Proxmox VE %d.%d at %s is ready. VMs to make: %d; already there: %d.\n",
		client.Major, client.Minor, client.Origin, len(cluster.Nodes)-report.Existing, report.Existing)
	return nil
}
