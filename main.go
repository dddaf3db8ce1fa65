// Command cdk3s turns a YAML description of a k3s cluster into a Terraform
// stack. It is also the app that the cdktf command runs.
package main

import (
	"os"

	"github.com/cdk3s/cdk3s/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
