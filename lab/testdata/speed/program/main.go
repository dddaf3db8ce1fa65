// Program synthesizes cluster.yaml as a user's Go program does, through app.Synth.
package main

import (
	"log"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/stacks"
)

func main() {
	if err := synth(); err != nil {
		log.Fatal(err)
	}
}

func synth() error {
	defer jsii.Close()
	file, problems := stacks.Load("cluster.yaml")
	if err := problems.Err(); err != nil {
		return err
	}
	app := cdktf.NewApp(nil)
	if _, err := file.NewStack(app); err != nil {
		return err
	}
	app.Synth()
	return nil
}
