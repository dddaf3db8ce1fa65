package stacks_test

import (
	"fmt"
	"log"
	"os"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/stacks"
)

func ExampleFile_NewStack() {
	file, problems := stacks.Load("testdata/ha.yaml")
	if err := problems.Err(); err != nil {
		log.Panic(err)
	}
	app := cdktf.Testing_App(nil) // A program calls cdktf.NewApp, and at last app.Synth.
	defer os.RemoveAll(*app.Outdir())
	built, err := file.NewStack(app)
	if err != nil {
		log.Panic(err)
	}

	// Further resources go into built.Stack.
	cdktf.NewTerraformOutput(built.Stack, new("ca"), &cdktf.TerraformOutputConfig{Value: built.Cluster.CACertificate()})
	fmt.Println(*built.Stack.Node().Id(), built.Cluster.Spec().Network.VIP)
	// Output: prod 192.0.2.10
}
