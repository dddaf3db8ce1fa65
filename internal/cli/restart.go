package cli

import (
	"github.com/spf13/cobra"

	"github.com/cdk3s/cdk3s/internal/operate"
	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
)

func newRestart() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "restart [NODE...]",
		Short: "Restart VMs one by one, with a drain, to apply pending changes",
		Long: `An apply leaves new cores, memory and devices pending in Proxmox. Restart takes
each node that has such changes, or each that you name, drains it, has Proxmox
restart its VM, and waits until it is Ready before it takes the next. It never
restarts a controller while another is down.

It logs in to Proxmox as doctor does, and to the controllers as Terraform does.`,
		Example: `  cdk3s restart           # every node with pending changes
  cdk3s restart worker2   # this one, whether or not it has any`,
		RunE: func(command *cobra.Command, nodes []string) error { return runRestart(command, name, nodes) },
	}
	fileFlag(command, &name)
	return command
}

func runRestart(command *cobra.Command, name string, nodes []string) error {
	file, err := load(command, name)
	if err != nil {
		return err
	}
	client, err := connect(command, file.Description.Proxmox)
	if err != nil {
		return err
	}
	vms, err := doctor.OwnVMs(command.Context(), client, file.Resolved)
	if err != nil {
		return err
	}
	job := operate.Restart{Resolved: file.Resolved, Proxmox: client, VMs: vms, Log: command.ErrOrStderr()}
	restarted, err := job.Run(command.Context(), nodes)
	if err == nil {
		command.PrintErrf("Nodes restarted: %d.\n", restarted)
	}
	return err
}
