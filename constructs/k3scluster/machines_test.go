package k3scluster_test

import (
	"strings"
	"testing"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
)

func TestAdoptionSynthesizesWithoutTerraform(t *testing.T) {
	// Node takes its environment when jsii starts it.
	t.Setenv("TERRAFORM_BINARY_NAME", "no-such-program")
	jsii.Close()
	defer jsii.Close()

	cluster := threeNodes
	cluster.Adopted = &spec.Adopted{TokenFrom: "random_password.old"}
	cluster.Controllers.Nodes = map[string]spec.Override{"controller": {AdoptedFrom: `proxmox_vm_qemu.old["a"]`}}
	app := cdktf.NewApp(&cdktf.AppConfig{Outdir: new(t.TempDir())})
	stack := cdktf.NewTerraformStack(app, new("k3s"))
	machines := proxmox.Telmate(proxmox.Config{Hosts: []string{"pve"}, Template: 9000})
	if _, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{Machines: machines, Cluster: cluster}); err != nil {
		t.Fatal(err)
	}
	app.Synth()

	const want = `"moved":[{"from":"random_password.old","to":"random_password.k3s_token"},` +
		`{"from":"proxmox_vm_qemu.old[\"a\"]","to":"proxmox_vm_qemu.controller"}]`
	if got := strings.Join(strings.Fields(*cdktf.Testing_Synth(stack, nil)), ""); !strings.Contains(got, want) {
		t.Errorf("the stack lacks %s", want)
	}
}
