package stacks

import (
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/gkefleet"
	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/internal/rollout"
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
	checked, problems := description.check()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return newStack(app, description, checked)
}

// NewStack is the function NewStack for the cluster as Load has read and checked
// it. For a description that you have changed since, call the function.
func (f *File) NewStack(app constructs.Construct) (*Stack, error) {
	if f.source == nil {
		return NewStack(app, f.Description)
	}
	if err := f.problems.Err(); err != nil {
		return nil, err
	}
	return newStack(app, f.Description, f.checked)
}

func newStack(app constructs.Construct, description Description, checked rollout.Checked) (*Stack, error) {
	stack := cdktf.NewTerraformStack(app, &description.Name)
	description.addBackend(stack)
	cluster, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{Machines: checked})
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
