package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdk3s/cdk3s/internal/operate"
)

// onNodes is for a command that works on the nodes with no apply.
func onNodes(command *cobra.Command, body func(*call, *operate.Work) error) *cobra.Command {
	var dryRun bool
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say which nodes it would take")
	return onCluster(command, func(c *call, cluster *operate.Cluster) error {
		work, err := c.project.Work(c.ctx, cluster)
		if err != nil {
			return err
		}
		work.DryRun, work.Ask = dryRun, c.askToGoAhead
		return body(c, work)
	})
}

// acceptYes lets a script give --yes to every command that changes something.
func acceptYes(command *cobra.Command) *cobra.Command {
	yesFlag(command).Flags().Lookup("yes").Hidden = true
	return command
}

func selectionFlags(command *cobra.Command) *operate.Selection {
	selection := &operate.Selection{}
	command.Flags().BoolVar(&selection.All, "all", false, "take every node")
	command.Flags().StringVar(&selection.Host, "host", "", "take the nodes on the Proxmox host `NAME`")
	poolFlag(command, selection)
	return selection
}

func newRestart() *cobra.Command {
	command := &cobra.Command{
		Use:   "restart [NODE...]",
		Short: "Restart VMs one by one, with a drain",
		Long: `Restart takes the nodes that you choose or, with no choice, those with pending
changes in Proxmox. It drains each, restarts its VM, and waits until it is Ready
before it takes the next. Of three controllers, it restarts none while another is down.
A chosen VM that is stopped is started.`,
		Example: `  cdk3s restart           # every node with pending changes
  cdk3s restart worker2   # this one, whether or not it has any
  cdk3s restart --all --dry-run`,
	}
	selection := selectionFlags(command)
	// Scripts rely on it to go ahead unasked.
	return onNodes(acceptYes(command), func(c *call, work *operate.Work) error {
		selection.Names = c.args
		restarted, err := work.Restart(c.ctx, *selection)
		if err == nil {
			c.project.Board.Printf("Nodes restarted: %d.", restarted)
		}
		return err
	})
}

func newPatch() *cobra.Command {
	command := &cobra.Command{
		Use:   "patch [NODE...]",
		Short: "Upgrade the nodes' packages, and restart those that need it",
		Long: `Patch runs the distribution's upgrade, with apt or dnf, on the nodes that you
choose or else on all, one at a time. A node that then needs a restart, such as
for a new kernel, gets it as with cdk3s restart. It does not upgrade k3s.`,
		Example: "  cdk3s patch\n  cdk3s patch --pool app",
	}
	selection := selectionFlags(command)
	return onNodes(yesFlag(command), func(c *call, work *operate.Work) error {
		selection.Names = c.args
		patched, restarted, err := work.Patch(c.ctx, *selection)
		if err == nil {
			c.project.Board.Printf("Nodes patched: %d; restarted: %d.", patched, restarted)
		}
		return err
	})
}

func newMaintenance() *cobra.Command {
	var ends bool
	command := &cobra.Command{
		Use:   "maintenance HOST",
		Short: "Empty and stop the nodes of a Proxmox host, or bring them back",
		Long: `Maintenance drains the nodes on one Proxmox host and shuts them down, unless
etcd would lose its quorum. Until --end, cdk3s apply leaves them off.`,
		Example: "  cdk3s maintenance pve2\n  cdk3s maintenance pve2 --end",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().BoolVar(&ends, "end", false, "start the nodes, and let them take pods again")
	return onNodes(yesFlag(command), func(c *call, work *operate.Work) error {
		act, outcome := work.BeginMaintenance, map[bool]string{false: "Stopped", true: "Would stop"}
		if ends {
			act, outcome = work.EndMaintenance, map[bool]string{false: "Brought back", true: "Would bring back"}
		}
		names, err := act(c.ctx, c.args[0])
		if len(names) == 0 {
			names = []string{"no node"}
		}
		if err == nil {
			c.project.Board.Printf("%s on %s: %s.", outcome[work.DryRun], c.args[0], strings.Join(names, ", "))
		}
		return err
	})
}
