package cli

import (
	_ "embed"

	"github.com/spf13/cobra"
)

//go:generate go run ../tools/settingsdoc schema.json ../../docs/settings.md

//go:embed schema.json
var descriptionSchema []byte

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the description's JSON Schema",
		Long:  "Schema prints the JSON Schema from which editors complete and explain a description.",
		Example: `  cdk3s schema > cdk3s.schema.json

  # Then start cluster.yaml with this line:
  # yaml-language-server: $schema=cdk3s.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := command.OutOrStdout().Write(descriptionSchema)
			return err
		},
	}
}
