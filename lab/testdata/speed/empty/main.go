// Empty is the least that a CDKTF app can do, and so the unit of synth's speed.
package main

import (
	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

func main() {
	defer jsii.Close()
	app := cdktf.NewApp(nil)
	cdktf.NewTerraformStack(app, new("empty"))
	app.Synth()
}
