package lab

import (
	"os"
	"slices"
	"strings"
	"time"
)

func (c *cluster) saveByCommand(args ...string) (name string) {
	c.t.Helper()
	return strings.TrimSpace(c.Must(c.call(append([]string{"snapshot", "save"}, args...)...)...).Stdout)
}

func (c *cluster) warnsOfBackups() bool {
	return slices.Contains(c.status().Warnings,
		"no snapshot would outlive the controllers; set backups.s3, or run: cdk3s snapshot save --output FILE")
}

const readerRole = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}`

func testRestoreCommand(c *cluster) {
	nodes := []string{"controller", "controller2", "controller3", "app1"}
	c.create(readerRole)
	for _, user := range []string{"stays", "leaves"} {
		c.Write(user, c.Must(c.call("kubeconfig", "--role", "reader", "--user", user)...).Stdout)
	}

	c.step("a downloaded snapshot is private, and ends the warning of status")
	c.writeNote("before the snapshot")
	warned := c.warnsOfBackups()
	name := c.saveByCommand("--output", "k3s.snapshot")
	info, err := os.Stat(c.Path("k3s.snapshot"))
	c.Check(err)
	c.expect("the file's mode", info.Mode().Perm(), "-rw-------")
	c.expect("the warnings before and after", []bool{warned, c.warnsOfBackups()}, "[true false]")
	c.writeNote("after the snapshot")
	c.create("{apiVersion: v1, kind: Namespace, metadata: {name: late}}")
	c.cdk3s("kubeconfig", "--user", "leaves", "--revoke")

	c.step("a damaged file stops nothing")
	since := time.Now()
	c.Write("damaged", c.Read("k3s.snapshot")[1:])
	c.expectText(c.cdk3sFails("snapshot", "restore", "--yes", "damaged"), "it is damaged or cut short")
	c.expect("restarts", c.restarted(since, nodes...), "[]")

	c.step("a restore of the live cluster is killed halfway, and the same command finishes it")
	printed := c.killAt("k3s-controller: bootstrap: restoring", "snapshot", "restore", "--yes", name)
	c.expectText(printed, "GO BACK", time.Now().UTC().Format("2006-01-"), "These namespaces are LOST whole: late.",
		"The revoked kubeconfigs of leaves stay revoked.", "Saved the snapshot before-restore-")
	c.cdk3s("snapshot", "restore", "--yes", name)
	c.expectNote("before the snapshot")
	c.expectGone("default", "namespace/late")
	c.expect("who may list", []bool{c.mayGet("stays", "configmaps"), c.mayGet("leaves", "configmaps")}, "[true false]")
	c.expectVMsUntouched(since, nodes...)
	c.expectWhole(nodes...)
}

func testRestoreWithoutQuorum(c *cluster) {
	c.Must(c.call("kubeconfig", "--role", "cluster-admin", "--user", "stays")...)
	c.writeNote("before the loss")
	name := c.saveByCommand()
	c.writeNote("lost")

	c.step("two VMs are gone, and the third still lists its snapshots")
	c.Check(c.Proxmox.Delete("k3s-controller"))
	c.Check(c.Proxmox.Delete("k3s-controller2"))
	c.Eventually(time.Minute, c.succeeds("controller3", "! k3s kubectl --request-timeout=2s get --raw /readyz"))
	c.expectText(c.cdk3s("snapshot", "list"), name)

	c.step("the restore starts the third, takes the snapshot from it, and names who can log in")
	c.Check(c.Proxmox.Kill("k3s-controller3"))
	c.expectText(c.cdk3s("snapshot", "restore", "--yes", name), "No snapshot can be saved first",
		"The limited kubeconfigs of stays work, even if")
	c.expectNote("before the loss")
	c.expectWhole("controller", "controller2", "controller3", "app1")
}

func testOnlyController(c *cluster) {
	c.step("the cluster goes back to before an upgrade")
	c.writeNote("before the upgrade")
	c.edit("k3s: {version: %s}", nextVersion)
	c.apply()
	c.writeNote("after the upgrade")
	snapshot := c.on("controller", "cd "+snapshotsFolder+" && ls before-upgrade-*")
	c.edit("k3s: {version: %s}", firstVersion)
	c.expectText(c.cdk3sFails("snapshot", "restore", "--yes", c.saveSnapshot("upgraded")),
		"set k3s.version: "+nextVersion)
	c.cdk3s("snapshot", "restore", "--yes", snapshot)
	c.expectNote("before the upgrade")
	c.expectVersions(map[string]string{"controller": firstVersion, "app1": firstVersion})

	c.step("its only controller is rebuilt, through a kill, with all its snapshots")
	c.writeNote("before the rebuild")
	saved := "cd " + snapshotsFolder + " && sha256sum before-upgrade-* upgraded-*"
	sums, since := c.on("controller", saved), time.Now()
	c.killAt("k3s-controller: prepare: downloading", "replace", "controller", "--yes")
	c.expectText(c.cdk3s("replace", "controller", "--yes"), "An earlier run was cut off")
	c.expectNote("before the rebuild")
	c.expect("the snapshots", c.on("controller", saved), sums)
	_, err := os.Stat(c.Path("k3s.snapshots"))
	c.expect("the folder has gone", os.IsNotExist(err), true)
	c.expectVMsUntouched(since, "app1")
	c.expectWhole("controller", "app1")
}
