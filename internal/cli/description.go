package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/stacks"
)

const defaultDescription = "cluster.yaml"

// fileFlag gives a command the flag -f.
func fileFlag(command *cobra.Command, file *string) {
	command.Flags().StringVarP(file, "file", "f", defaultDescription, "read the description from `FILE`")
	// It fails only for a flag that does not exist.
	_ = command.MarkFlagFilename("file", "yaml", "yml")
}

// noArguments refuses arguments to a command that has the flag -f.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("got %q, but this takes no argument; name a description with -f", args[0])
	}
	return nil
}

// load reads and checks a description, and prints its warnings.
func load(command *cobra.Command, name string) (*stacks.File, error) {
	file, problems := stacks.Load(name)
	return file, warnOrFail(command, problems)
}

// warnOrFail prints warnings, or returns the problems if any is a mistake.
func warnOrFail(command *cobra.Command, problems spec.Problems) error {
	if err := problems.Err(); err != nil {
		return err
	}
	for _, warning := range problems {
		command.PrintErrln(warning)
	}
	return nil
}
