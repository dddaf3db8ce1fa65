package k3scluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfblocks"
)

// graph builds one cluster's resources.
//
// Its own resources and locals have known names, so it refers to them in plain
// expressions, which costs no jsii call. In these, @ stands for the start of
// those names: terraform_data.@pins is terraform_data.k3s_pins. The cluster's
// name is no part of them, so that a changed name meets its pin.
type graph struct {
	spec.Cluster
	nodes  []spec.Node
	group  machine.Group
	scope  constructs.Construct
	stack  cdktf.TerraformStack
	blocks *tfblocks.Blocks
	prefix string
	// scripts has the text of each script file that a step has used.
	scripts values
}

func newGraph(scope constructs.Construct, stack cdktf.TerraformStack, prefix string, resolved spec.Resolved) *graph {
	if prefix != "" {
		prefix += "_"
	}
	// plantimestamp() came with 1.5.
	stack.AddOverride(jsii.String("terraform.required_version"), ">= 1.5.0")
	return &graph{Cluster: resolved.Cluster, nodes: resolved.Nodes, scope: scope, stack: stack, blocks: tfblocks.New(scope, "blocks"), prefix: prefix, scripts: values{}}
}

// expr formats an expression. Only the format is searched for @.
func (g *graph) expr(format string, args ...any) string {
	return fmt.Sprintf(strings.ReplaceAll(format, "@", g.prefix+"k3s_"), args...)
}

// ref is expr as a template.
func (g *graph) ref(format string, args ...any) string {
	return "${" + g.expr(format, args...) + "}"
}

// resources gives the addresses of the cluster's terraform_data of these names.
func (g *graph) resources(names ...string) []string {
	addresses := make([]string, len(names))
	for i, name := range names {
		addresses[i] = g.expr("terraform_data.@%s", name)
	}
	return addresses
}

func (g *graph) controllers() []spec.Node {
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n spec.Node) bool { return !n.IsController() })
}

func (g *graph) workers() []spec.Node {
	return slices.DeleteFunc(slices.Clone(g.nodes), spec.Node.IsController)
}

func (g *graph) isSkipped(node spec.Node) bool { return slices.Contains(g.Operations.Skip, node.Name) }

// live leaves out the nodes in operations.skip.
func (g *graph) live(nodes []spec.Node) []spec.Node { return slices.DeleteFunc(nodes, g.isSkipped) }

// data is the body of a terraform_data resource. Its strings are templates.
type data struct {
	ForEach      string        `json:"for_each,omitempty"`
	DependsOn    []string      `json:"depends_on,omitempty"`
	Input        any           `json:"input,omitempty"`
	Triggers     any           `json:"triggers_replace,omitempty"`
	Lifecycle    *lifecycle    `json:"lifecycle,omitempty"`
	Provisioners []provisioner `json:"provisioner,omitempty"`
}

type (
	lifecycle = tfblocks.Lifecycle
	condition = tfblocks.Condition
)

// keepInput makes a resource remember the input that it was created with.
func keepInput(postconditions ...condition) *lifecycle {
	return &lifecycle{IgnoreChanges: []string{"input"}, Postconditions: postconditions}
}

func (g *graph) add(name string, body data) {
	g.blocks.Put(body, "resource", "terraform_data", g.expr("@%s", name))
}

// addDependable is add for a resource that constructs depend on.
func (g *graph) addDependable(name string, body data) cdktf.TerraformResource {
	resource := newData(g.scope, name, body)
	g.rename(resource, name)
	return resource
}

func (g *graph) rename(element cdktf.TerraformElement, name string) {
	element.OverrideLogicalId(jsii.String(g.expr("@%s", name)))
}

// CDKTF's typed provisioners lack when and on_failure, hence the overrides.
func newData(scope constructs.Construct, id string, body data) cdktf.TerraformResource {
	resource := cdktf.NewTerraformResource(scope, &id, &cdktf.TerraformResourceConfig{TerraformResourceType: jsii.String("terraform_data")})
	arguments, _ := tfblocks.Plain(body).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		resource.AddOverride(&name, arguments[name])
	}
	return resource
}

// local adds local.@name. The strings in the value are templates.
func (g *graph) local(name string, value any) {
	g.blocks.Put(value, "locals", g.expr("@%s", name))
}

func names(nodes []spec.Node) []string {
	return column(nodes, func(n spec.Node) string { return n.Name })
}

func addresses(nodes []spec.Node) []string {
	return column(nodes, func(n spec.Node) string { return n.Address })
}

func column[T any](rows []T, cell func(T) string) []string {
	cells := make([]string, len(rows))
	for i, row := range rows {
		cells[i] = cell(row)
	}
	return cells
}

// list gives the expression for a list of literal texts.
func list(texts []string) string {
	return "[" + strings.Join(column(texts, tf.Quote), ", ") + "]"
}

// each gives a for_each over the keys.
func each(keys ...string) string { return "${toset(" + list(keys) + ")}" }
