package stacks

import (
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/gkefleet"
	"github.com/cdk3s/cdk3s/constructs/k3scluster"
)

// Stack is the Terraform stack of one description.
type Stack struct {
	// Stack is the scope for further resources.
	Stack cdktf.TerraformStack
	// Cluster is the cluster in it.
	Cluster *k3scluster.K3sCluster
	// Fleet is the cluster's registration, if the description has gkeFleet.
	Fleet *gkefleet.Attachment
}

// NewStack adds a stack, named as the cluster is, to an app. An error about the
// description is a spec.Problems.
func NewStack(app constructs.Construct, description Description) (*Stack, error) {
	if _, problems := description.Check(); problems.Err() != nil {
		return nil, problems
	}
	maker, _ := description.maker()
	stack := cdktf.NewTerraformStack(app, &description.Name)
	description.addBackend(stack)
	cluster, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{Machines: maker, Cluster: description.Cluster})
	if err != nil {
		return nil, err
	}
	built := &Stack{Stack: stack, Cluster: cluster}
	if description.GKEFleet != nil {
		if built.Fleet, err = gkefleet.NewAttachment(stack, "fleet", cluster, *description.GKEFleet); err != nil {
			return nil, err
		}
	}
	return built, nil
}
