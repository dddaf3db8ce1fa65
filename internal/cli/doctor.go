package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
	"github.com/cdk3s/cdk3s/stacks"
)

func newDoctor() *cobra.Command {
	var name, output string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Ask Proxmox whether the description can be applied",
		Long: `Doctor holds a description against the Proxmox API, and changes nothing. It
checks the credentials, the privileges, the hosts, storages and bridges, the
template, VMIDs, names and addresses, and the free memory and space. It lists
the twins and half-made clones that a kill leaves and, with a local state, a
stranger under a node's VMID. It logs in with the Terraform provider's own
environment variables.`,
		Example: `  export PM_API_TOKEN_ID='cdk3s@pve!terraform' PM_API_TOKEN_SECRET=...   # Telmate
  export PROXMOX_VE_API_TOKEN='cdk3s@pve!terraform=...'                  # bpg
  cdk3s doctor`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runDoctor(command, name, output) },
	}
	fileFlag(command, &name)
	command.Flags().StringVarP(&output, "output", "o", "", "find the local state as for synth -o `DIR`")
	return command
}

func runDoctor(command *cobra.Command, name, output string) error {
	file, err := load(command, name)
	if err != nil {
		return err
	}
	settings := file.Description.Proxmox
	client, err := connect(command, settings)
	if err != nil {
		return err
	}
	output = cmp.Or(output, os.Getenv("CDKTF_OUTDIR"), defaultOutput)
	state, problems := readState(file.Description, filepath.Join(output, "stacks", file.Description.Name))
	report, err := doctor.Check(command.Context(), client, doctor.Subject{
		BPG: settings.Provider == "bpg", Config: settings.Config, Resolved: file.Resolved, State: state,
	})
	problems = append(problems, report.Problems...)
	for _, problem := range file.Locate(problems) {
		fmt.Fprintln(command.ErrOrStderr(), problem)
	}
	if err != nil {
		return fmt.Errorf("the checks are incomplete: %w", err)
	}
	if problems.Err() != nil {
		return errReported
	}
	fmt.Fprintf(command.ErrOrStderr(), "Proxmox VE %d.%d at %s is ready. VMs to make: %d; already there: %d.\n",
		client.Major, client.Minor, client.Origin, len(file.Resolved.Nodes)-report.Existing, report.Existing)
	return nil
}

func connect(command *cobra.Command, settings *stacks.Proxmox) (*pveclient.Client, error) {
	if settings == nil {
		return nil, fmt.Errorf("%s works only on Proxmox, and the description has no proxmox section", command.Name())
	}
	return pveclient.Connect(command.Context(), pveclient.Settings{
		Provider: settings.Provider, Endpoint: settings.Endpoint, Insecure: settings.Insecure,
	})
}
