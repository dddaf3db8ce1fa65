package main

import (
	"testing"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
	"github.com/sebdah/goldie/v2"
)

// To record testdata/k3s.golden again: go test -update
func TestSnapshot(t *testing.T) {
	defer jsii.Close()
	stack, err := newStack(cdktf.Testing_App(&cdktf.TestingAppConfig{Outdir: new(t.TempDir())}))
	if err != nil {
		t.Fatal(err)
	}
	goldie.New(t).Assert(t, "k3s", []byte(*cdktf.Testing_Synth(stack, new(true))))
}
