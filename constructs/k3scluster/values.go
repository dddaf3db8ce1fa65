package k3scluster

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/addons"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// values are what the node scripts read with `value NAME`, as templates. A
// switch is on when its value is not empty.
type values map[string]string

func (v values) enable(name string, on bool) {
	if on {
		v[name] = "true"
	}
}

type role string

const (
	controller role = "controller"
	worker     role = "worker"
)

func roleOf(node spec.Node) role {
	if node.IsController() {
		return controller
	}
	return worker
}

func (r role) values() values {
	if r == controller {
		return values{"role": string(r), "unit": "k3s"}
	}
	return values{"role": string(r), "unit": "k3s-agent"}
}

// digest gives the expression for a hash that may be shown. What it covers
// includes a token, so it helps nobody guess the rest.
func digest(expression string) string {
	return "nonsensitive(sha256(sensitive(jsonencode(" + expression + "))))"
}

// addValues adds the locals that the steps read. @context and @nodes hold no
// secret and go with each script; @uploads and @files go as a file.
func (g *graph) addValues() {
	nodes := make(map[string]values, len(g.nodes))
	for _, vm := range g.group.Machines {
		nodes[vm.Name] = g.nodeValues(vm)
	}
	g.local("nodes", nodes)
	g.local("context", g.context())
	g.local("uploads", map[role]values{controller: g.controllerUpload(), worker: g.roleUpload(worker)})
	g.addFiles()
	g.local("settings", g.ref("{for name, files in local.@files : name => %s}", digest("files")))
}

// pace gives the values that say how to work, rather than what to build.
func (g *graph) pace() values {
	ops := g.Operations
	line := func(n spec.Node) string { return n.Name + " " + n.Hostname + " " + n.Address }
	return values{
		"controllers":   strings.Join(column(g.controllers(), line), "\n"),
		"ready-timeout": strconv.Itoa(ops.ReadyTimeoutSeconds),
		"drain-timeout": strconv.Itoa(ops.DrainTimeoutSeconds),
		// A turn may hold a drain, a login, a download, a start and a rollback.
		"turn-timeout": strconv.Itoa(ops.DrainTimeoutSeconds + g.SSH.TimeoutSeconds + 4*ops.ReadyTimeoutSeconds),
	}
}

func (g *graph) context() values {
	skipped := slices.DeleteFunc(slices.Clone(g.nodes), func(n spec.Node) bool { return !g.isSkipped(n) })
	context := g.pace()
	maps.Copy(context, values{
		"cluster":     g.ref("nonsensitive(sha256(sensitive(local.@tokens.server)))"),
		"run":         "${plantimestamp()}",
		"version":     g.K3s.Version,
		"vip":         g.Network.VIP,
		"parallel":    strconv.Itoa(g.Operations.ParallelWorkers),
		"ssh-timeout": strconv.Itoa(g.SSH.TimeoutSeconds),
		"skip":        strings.Join(column(skipped, func(n spec.Node) string { return n.Hostname }), "\n"),
	})
	context.enable("adopted", g.Adopted != nil)
	// Without flannel, no Node is Ready until an add-on brings a network.
	context.enable("own-network", slices.Contains(g.K3s.Settings["flannel-backend"], "none"))
	return context
}

func (g *graph) nodeValues(vm machine.Machine) values {
	node := roleOf(vm.Node).values()
	set := func(name, template string) {
		if template != "" {
			node[name] = template
		}
	}
	set("node", vm.Name)
	set("hostname", vm.Hostname)
	set("address", vm.Address)
	set("system-disk", strconv.Itoa(vm.DiskGiB))
	if vm.Flavor == "" {
		set("size", fmt.Sprintf("%d cores, %d MiB", vm.Cores, vm.MemoryMiB))
	}
	var labels, disks []string
	for _, key := range slices.Sorted(maps.Keys(vm.Labels)) {
		labels = append(labels, key+"="+vm.Labels[key])
	}
	for i, disk := range vm.DataDisks {
		if disk.Mount != "" {
			disks = append(disks, fmt.Sprintf("%s %s %s %d", vm.DataDevices[i], tf.Escape(disk.Mount), disk.Filesystem, disk.SizeGiB))
		}
	}
	set("labels", tf.Escape(strings.Join(labels, " ")))
	set("taints", tf.Escape(strings.Join(vm.Taints, " ")))
	set("disks", strings.Join(disks, "\n"))
	node.enable("as-is", g.Adopted != nil && !g.asksForSettings(vm.Node))
	return node
}

func (g *graph) roleUpload(role role) values {
	download := g.K3s.Download
	upload := values{
		"join-token":   g.joinToken(role),
		"keys":         g.ref(`join("", formatlist("%%s\n", local.@public_keys))`),
		"download-url": tf.Escape(download.URL),
	}
	upload.enable("download-images", download.Images)
	for _, file := range slices.Sorted(maps.Keys(download.SHA256)) {
		upload["checksums"] += tf.Escape(download.SHA256[file] + " " + file + "\n")
	}
	return upload
}

func (g *graph) controllerUpload() values {
	upload := g.roleUpload(controller)
	upload["agent-token"] = g.ref("local.@tokens.agent")
	if g.Adopted == nil {
		upload["server-ca"] = "${" + g.certificate("server") + "}"
	} else {
		upload.enable("needs-etcd", len(g.controllers()) > 1 || g.Backups != spec.Backups{})
	}
	for name, manifest := range addons.Manifests(g.Cluster) {
		// Terraform normalizes Unicode, which would change such a manifest's bytes.
		if !norm.NFC.IsNormalString(manifest) && !tf.HasToken(manifest) {
			upload["encoded-addon/"+name] = base64.StdEncoding.EncodeToString([]byte(manifest))
		} else {
			upload["addon/"+name] = tf.Escape(manifest)
		}
	}
	return upload
}
