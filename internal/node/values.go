package node

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/addons"
	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// declaredValues lists what the scripts read with `value NAME`.
//
// A value with the effect restart must be nil for every description that an
// earlier release took, or updating cdk3s would restart the nodes.
func declaredValues() []value {
	type vm = machine.Machine
	return []value{
		{name: "version", effect: upgrade, shared: func(c *Cluster) tf.String { return tf.Text(c.K3s.Version) }},

		// What k3s reads at its start, below /etc/rancher/k3s. The flags are a further such file.
		{name: "file/registries.yaml", effect: restart, shared: (*Cluster).registriesFile},
		{effect: restart, several: (*Cluster).registryCAs},
		{name: "file/cdk3s/environment", effect: restart, shared: (*Cluster).environmentFile},
		{name: "file/" + s3CAFile, effect: restart, only: Controller, shared: func(c *Cluster) tf.String {
			return optional(c.bucket().CA)
		}},

		{name: "node", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return tf.Text(n.Name) }},
		{name: "hostname", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return tf.Text(n.Hostname) }},
		{name: "address", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return tf.Text(n.Address) }},
		{name: "mac", effect: rerun, perNode: ofVM(macAddress)},
		{name: "role", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return tf.Text(RoleOf(n.Node)) }},
		{name: "unit", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return RoleOf(n.Node).Unit() }},
		{name: "system-disk", effect: rerun, perNode: ofVM(func(_ *Cluster, n vm) tf.String {
			return number(n.DiskGiB)
		})},
		{name: "size", effect: rerun, perNode: ofVM(size)},
		{name: "disks", effect: rerun, perNode: disks},
		{name: "disk-count", effect: rerun, perNode: ofVM(func(_ *Cluster, n vm) tf.String {
			return number(1 + len(n.DataDisks))
		})},
		{name: "disk-options", effect: rerun, perNode: ofVM(func(_ *Cluster, n vm) tf.String {
			return optional(DiskOptions(n.Node))
		})},
		{name: "reports-disks", effect: rerun, perNode: ofVM(func(c *Cluster, _ vm) tf.String {
			return when(c.Guards.Disks != nil)
		})},
		{name: "existing", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return when(n.Existing) }},
		{name: "ssh-user", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String { return optional(n.SSHUser) }},
		{name: "labels", effect: rerun, perNode: labels},
		{name: "taints", effect: rerun, perNode: func(_ *Cluster, n vm) tf.String {
			return optional(strings.Join(n.Taints, " "))
		}},
		{name: "as-is", effect: rerun, perNode: func(c *Cluster, n vm) tf.String {
			return when(c.Adopted != nil && !c.needsRestart(n.Node))
		}},

		{name: "keys", effect: rerun, shared: func(c *Cluster) tf.String {
			return c.Exprf(`join("", formatlist("%%s\n", local.@cluster_keys))`)
		}},
		{name: "keys-listed", effect: rerun, shared: func(c *Cluster) tf.String {
			return when(len(c.SSH.PublicKeys) > 0)
		}},
		{name: "operator-key", effect: nothing, shared: operatorKey},
		{name: "download-url", effect: rerun, shared: func(c *Cluster) tf.String {
			return tf.Text(c.K3s.Download.URL)
		}},
		{name: "download-images", effect: rerun, shared: func(c *Cluster) tf.String {
			return when(c.K3s.Download.Images)
		}},
		{name: "checksums", effect: rerun, shared: checksums},
		{name: "join-token", effect: rerun, only: Worker, shared: func(c *Cluster) tf.String {
			return c.joinToken("node", c.AgentToken())
		}},
		{name: "join-token", effect: rerun, only: Controller, shared: func(c *Cluster) tf.String {
			return c.joinToken("server", c.ServerToken())
		}},
		{
			name: "agent-token", effect: rerun, only: Controller,
			shared: func(c *Cluster) tf.String { return c.AgentToken() },
		},
		{
			name: "server-token", effect: rerun, only: Controller,
			shared: func(c *Cluster) tf.String { return c.ServerToken() },
		},
		{name: "earlier-tokens", effect: rerun, only: Controller, shared: func(c *Cluster) tf.String {
			return c.Exprf("local.@tokens.earlier")
		}},
		{name: "server-ca", effect: rerun, only: Controller, shared: (*Cluster).serverCA},
		{name: "snapshot-name", effect: rerun, only: Controller, shared: snapshotName},
		{name: "needs-etcd", effect: rerun, only: Controller, shared: needsEtcd},
		{effect: rerun, only: Controller, several: manifests},
		{name: "charts", effect: rerun, only: Controller, shared: charts},
		{name: "storage-classes", effect: rerun, only: Controller, shared: func(c *Cluster) tf.String {
			return optional(strings.Join(addons.FixedClassSettings(c.Cluster), "\n"))
		}},
		{effect: named, only: Controller, several: secretKeys},

		// The os section.
		{name: "os-parts", effect: named, perGroup: osParts},
		{name: "os-packages", effect: rerun, perGroup: packages},
		{name: "os-modules", effect: rerun, perGroup: modules},
		{name: "os-sysctls", effect: rerun, perGroup: sysctls},
		{name: "os-commands", effect: rerun, perGroup: commands},
		{name: "os-files", effect: rerun, perGroup: osFiles("os-file", false)},
		{name: "k3s-files", effect: restart, perGroup: osFiles("k3s-file", true)},

		{effect: atBirth, several: (*Cluster).tlsFiles},
		{name: "restore", effect: atBirth, shared: func(c *Cluster) tf.String { return tf.Text(c.Backups.Restore) }},
		{name: "workers", effect: atBirth, shared: restoredWorkers},

		{name: "cluster", effect: nothing, shared: func(c *Cluster) tf.String {
			return tf.Exprf("nonsensitive(sha256(sensitive(%s)))", c.firstToken())
		}},
		{name: "run", effect: nothing, shared: func(*Cluster) tf.String { return tf.Expr("plantimestamp()") }},
		{name: "is-restore", effect: nothing, shared: func(c *Cluster) tf.String {
			return when(c.IsRestoreByCommand())
		}},
		{name: "adopted", effect: nothing, shared: func(c *Cluster) tf.String { return when(c.Adopted != nil) }},
		{name: "vip", effect: nothing, shared: func(c *Cluster) tf.String { return tf.Text(c.Network.VIP) }},
		{name: "load-balancer-range", effect: nothing, shared: func(c *Cluster) tf.String {
			return optional(c.Network.LoadBalancerRange)
		}},
		// Without flannel, no Node is Ready until an add-on brings a network.
		{name: "own-network", effect: nothing, shared: func(c *Cluster) tf.String {
			return when(k3sflags.FlannelBackend(c.K3s.Settings) == "none")
		}},
		{name: "cilium", effect: nothing, shared: func(c *Cluster) tf.String {
			return when(c.Network.CNI == k3sflags.Cilium)
		}},
		{name: "network-marks", effect: nothing, shared: func(c *Cluster) tf.String {
			return optional(NetworkMarks(c.Network))
		}},
		{name: "skip", effect: nothing, shared: skipped},
		{name: "parallel", effect: nothing, shared: func(c *Cluster) tf.String {
			return number(c.Operations.ParallelWorkers)
		}},
		{name: "ssh-timeout", effect: nothing, shared: func(c *Cluster) tf.String {
			return number(c.SSH.TimeoutSeconds)
		}},
		{
			name: "ssh-port", effect: nothing, standalone: true,
			shared: func(c *Cluster) tf.String { return number(c.SSH.Port) },
		},
		{name: "controllers", effect: nothing, standalone: true, shared: controllers},
		{name: "ready-timeout", effect: nothing, standalone: true, shared: func(c *Cluster) tf.String {
			return number(c.Operations.ReadyTimeoutSeconds)
		}},
		{name: "drain-timeout", effect: nothing, standalone: true, shared: func(c *Cluster) tf.String {
			return number(c.Operations.DrainTimeoutSeconds)
		}},
		{name: "turn-timeout", effect: nothing, standalone: true, shared: turnTimeout},
	}
}

func number(n int) tf.Text { return tf.Text(strconv.Itoa(n)) }

func lines(texts []string) tf.Text { return tf.Text(strings.Join(texts, "\n")) }

// optional leaves out an empty text.
func optional(text string) tf.String {
	if text == "" {
		return nil
	}
	return tf.Text(text)
}

// when gives a switch.
func when(on bool) tf.String {
	if !on {
		return nil
	}
	return tf.Text("true")
}

// ofVM leaves a value out for an existing machine.
func ofVM(value func(*Cluster, machine.Machine) tf.String) func(*Cluster, machine.Machine) tf.String {
	return func(c *Cluster, vm machine.Machine) tf.String {
		if vm.Existing {
			return nil
		}
		return value(c, vm)
	}
}

// macAddress tells a VM from a twin. An adopted VM has none, and its cards are its own affair.
func macAddress(c *Cluster, vm machine.Machine) tf.String {
	if c.Guards.MACAddress == "" || vm.AdoptedFrom != "" {
		return nil
	}
	return tf.Exprf(`try(coalesce(%s.%s), "")`, tf.Address(vm.ResourceAddress), tf.Expr(c.Guards.MACAddress))
}

// operatorKey is the key of whoever applies, where the description lists none.
func operatorKey(c *Cluster) tf.String {
	if len(c.SSH.PublicKeys) > 0 {
		return nil
	}
	return c.Exprf(`join("", formatlist("%%s\n", local.@operator_keys))`)
}

func size(_ *Cluster, vm machine.Machine) tf.String {
	if vm.Flavor != "" {
		return nil
	}
	text := tf.Templatef("%s cores, %s MiB", tf.Number(vm.Cores), tf.Number(vm.MemoryMiB))
	// These wait for a restart too, and bpg does not say so.
	if options := DiskOptions(vm.Node); options != "" {
		return tf.Templatef("%s, %s", text, tf.Text(options))
	}
	return text
}

func disks(_ *Cluster, vm machine.Machine) tf.String {
	var mounted []tf.Template
	for i, disk := range vm.DataDisks {
		if disk.Mount != "" {
			mounted = append(mounted, tf.Templatef("%s %s %s %s",
				tf.Template(vm.DataDevices[i]), tf.Text(disk.Mount), tf.Text(disk.Filesystem), tf.Number(disk.SizeGiB)))
		}
	}
	if len(mounted) == 0 {
		return nil
	}
	return tf.Join(mounted, "\n")
}

// NetworkMarks gives a pattern for the manifest of a CNI: its chart, or the folder
// that each one mounts. It is empty unless network.cni has turned flannel off.
func NetworkMarks(network spec.Network) string {
	switch network.CNI {
	case k3sflags.Cilium:
		return `chart: "cilium"`
	case k3sflags.NoCNI:
		return `etc/cni/net\.d|name: tigera-operator|chart"?: *["']?([^ ]*/)?(` +
			strings.Join(k3sflags.NetworkCharts(), "|") + `)(["' ,}]|$|-v?[0-9])`
	}
	return ""
}

func checksums(c *Cluster) tf.String {
	sums := c.K3s.Download.SHA256
	line := func(file string) string { return sums[file] + " " + file + "\n" }
	return optional(strings.Join(column(slices.Sorted(maps.Keys(sums)), line), ""))
}

// An adopted server may run on SQLite, which takes no peer and no snapshot.
func needsEtcd(c *Cluster) tf.String {
	return when(c.Adopted != nil && (len(c.With(Controller)) > 1 || c.Backups != spec.Backups{}))
}

func manifests(c *Cluster) Values {
	values := Values{}
	for name, manifest := range addons.Manifests(c.Cluster) {
		// Terraform normalizes Unicode, which would change such a manifest's bytes.
		if !norm.NFC.IsNormalString(manifest) && !tf.HasToken(manifest) {
			values["encoded-addon/"+name] = tf.Text(base64.StdEncoding.EncodeToString([]byte(manifest)))
		} else {
			values["addon/"+name] = tf.Text(manifest)
		}
	}
	for name, secret := range addons.Secrets(c.Cluster, c.Variable) {
		values["addon/"+name] = secret
	}
	return values
}

// charts has each HelmChart as NAMESPACE/NAME=TARGET.
func charts(c *Cluster) tf.String {
	var placed []string
	for _, manifest := range addons.Manifests(c.Cluster) {
		for chart, namespace := range addons.ChartNamespaces(manifest) {
			placed = append(placed, chart+"="+namespace)
		}
	}
	slices.Sort(placed)
	return optional(strings.Join(placed, "\n"))
}

// StagedSnapshot is where on the first controller the command puts the snapshot that it restores.
const StagedSnapshot = "/var/lib/cdk3s/restore/snapshot"

// IsRestoreByCommand reports whether backups.restore comes from one run of the command, not from the description.
func (c *Cluster) IsRestoreByCommand() bool { return c.Backups.Restore == StagedSnapshot }

func secretKeys(c *Cluster) Values {
	values := Values{}
	for _, name := range slices.Sorted(maps.Keys(c.Addons)) {
		secret := c.Addons[name].Secret
		if secret == nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(secret.Variables)) {
			values[SecretKeysOf(name)+key] = c.Variable(secret.Variables[key])
		}
	}
	return values
}

func restoredWorkers(c *Cluster) tf.String {
	if c.Backups.Restore == "" {
		return nil
	}
	return lines(hostnames(c.With(Worker)))
}

func skipped(c *Cluster) tf.String {
	return lines(hostnames(slices.DeleteFunc(slices.Clone(c.Nodes), func(n spec.Node) bool { return !n.Skipped })))
}

func controllers(c *Cluster) tf.String {
	return lines(column(c.With(Controller), func(n spec.Node) string {
		return n.Name + " " + n.Hostname + " " + n.Address
	}))
}

// A turn may hold a drain, a login, a download, a start and a rollback.
func turnTimeout(c *Cluster) tf.String {
	return number(c.Operations.DrainTimeoutSeconds + c.SSH.TimeoutSeconds + 4*c.Operations.ReadyTimeoutSeconds)
}
