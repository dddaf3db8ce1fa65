package k3scluster

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// Synth cannot see the previous description, so the resources in this file
// remember it in the state, and refuse the edits that would lose a cluster.

// addPins refuses, at plan time, a change to what a cluster is born with.
func (g *graph) addPins(maker string) cdktf.TerraformResource {
	setting := func(name, otherwise string) string {
		return cmp.Or(strings.Join(g.K3s.Settings[name], ","), otherwise)
	}
	pins := [][2]string{
		{"name", g.Name},
		{"provider", maker},
		{"adopted", strconv.FormatBool(g.Adopted != nil)},
		{"network.subnet", g.Network.Subnet},
		{"network.gateway", g.Network.Gateway},
		{"ssh.user", g.SSH.User},
		{"k3s.clusterCIDR", g.K3s.ClusterCIDR},
		{"k3s.serviceCIDR", g.K3s.ServiceCIDR},
		{"k3s.secretsEncryption", strconv.FormatBool(*g.K3s.SecretsEncryption)},
		{"k3s.settings.cluster-dns", setting("cluster-dns", "unset")},
		{"k3s.settings.cluster-domain", g.clusterDomain()},
		{"k3s.settings.flannel-backend", setting("flannel-backend", "vxlan")},
	}
	pinned := values{}
	body := data{Input: g.ref("local.@pins"), Lifecycle: keepInput()}
	for _, pin := range pins {
		field := pin[0]
		pinned[field] = tf.Escape(pin[1])
		// A state from before a pin existed has no value for it.
		before, now := g.expr("try(self.input[%[1]q], local.@pins[%[1]q])", field), g.expr("local.@pins[%q]", field)
		body.Lifecycle.Postconditions = append(body.Lifecycle.Postconditions, condition{
			Holds: g.ref("%s == %s", before, now),
			Message: fmt.Sprintf("%s cannot change from ${%s} to ${%s}: the cluster was built on it. Set it back. "+
				"To have the new value, build a second cluster and move over, or destroy this one first.", field, before, now),
		})
	}
	g.local("pins", pinned)
	body.Lifecycle.Preconditions = g.keyFileConditions()
	return g.addDependable("pins", body)
}

// addDiskGuard stops an apply that would shrink or drop a disk. The VMs depend
// on it, so it is replaced, and holds the new sizes, before any of them changes.
// Its destroy provisioner sees the old sizes in self and the new as a literal.
func (g *graph) addDiskGuard() cdktf.TerraformResource {
	sizes := make(map[string][]int, len(g.nodes))
	literal := make([]string, len(g.nodes))
	for i, node := range g.nodes {
		sizes[node.Name] = []int{node.DiskGiB}
		for _, disk := range node.DataDisks {
			sizes[node.Name] = append(sizes[node.Name], disk.SizeGiB)
		}
		literal[i] = fmt.Sprintf("%q = %s", node.Name, strings.ReplaceAll(fmt.Sprint(sizes[node.Name]), " ", ", "))
	}
	const refusal = `${node}: a disk cannot shrink or be removed, and this VM has ${join(" + ", old)} GiB. Nothing was changed on it. ` +
		`Set diskGiB and dataDisks back. For smaller disks, omit the node, apply, and bring it back.`
	// Terraform has no function that raises an error, but tonumber quotes what
	// it cannot convert. That error stops the apply even with on_failure, which
	// in turn lets the provisioner do without a connection.
	check := fmt.Sprintf(`${join("", flatten([for new in [{%s}] : [for node, old in self.triggers_replace : tonumber("%s") `+
		`if can(new[node]) && anytrue([for disk, size in old : try(new[node][disk], 0) < size])]]))}`, strings.Join(literal, ", "), refusal)
	return g.addDependable("disk_sizes", data{
		Triggers:     sizes,
		Provisioners: onDestroy(provisioner{Exec: &action{Inline: []string{"true" + check}}}.mayFail()),
	})
}

var minorOfVersion = regexp.MustCompile(`^v(\d+)\.(\d+)\.`)

// addHistory refuses, at plan time, a wrong version step and the loss of every
// controller. An instance that keeps the time of the plan that made it tells
// whether this plan makes it anew.
func (g *graph) addHistory() {
	const now = "${plantimestamp()}"
	parts := minorOfVersion.FindStringSubmatch(g.K3s.Version)
	number, _ := strconv.Atoi(parts[2])
	minor, next := parts[1]+"."+parts[2], parts[1]+"."+strconv.Itoa(number+1)
	g.add("minors", data{ForEach: each(minor, next), DependsOn: g.resources("controllers"), Input: now, Lifecycle: keepInput()})
	g.add("members", data{
		ForEach: each(names(g.controllers())...), DependsOn: g.resources("controllers"),
		Input: now, Triggers: g.ref("local.@machines[each.key]"), Lifecycle: keepInput(),
	})

	const isNewCluster = "self.input == plantimestamp()"
	g.add("history", data{
		Input: now, Triggers: g.ref("terraform_data.@bootstrap.id"),
		Lifecycle: keepInput(condition{
			Holds: g.ref("%s || terraform_data.@minors[%q].input != plantimestamp()", isNewCluster, minor),
			Message: g.expr("k3s.version %s goes back a minor version or skips one. Upgrade one minor version an apply; to go back, restore a snapshot from before the upgrade. "+
				"If this only undoes an upgrade that reached no node, apply once with -replace=terraform_data.@history.", g.K3s.Version),
		}, condition{
			Holds: g.ref("%s || anytrue([for name in %s : terraform_data.@members[name].input != plantimestamp()])", isNewCluster, list(names(g.live(g.controllers())))),
			Message: "This plan would replace or remove every controller, and the cluster's data with them. Replace controllers one at a time; to replace the only one, first grow to three. " +
				"If they are lost already, set backups.restore and operations.abandon: true.",
		}),
	})
}
