package lab

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/guest"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// The steps are those that lean on the system's own programs: cloud-init, the
// disk tools, sshd's journal and systemd.
func TestDebian13(t *testing.T) {
	queue(t)
	options := twoHosts()
	options.System = guest.Debian13
	c := newCluster(t, site.New(t, options), "bpg")
	nodes := []string{"controller", "app1"}

	c.step("deploy, with a data disk and no search domain")
	c.edit(`{network: {dns: [192.0.2.1], searchDomain: "."},
  workers: {app: {count: 1, firstAddress: 192.0.2.20, dataDisks: [{sizeGiB: 1, mount: /srv/data}]}}}`)
	c.deploy()
	for _, node := range nodes {
		c.expect(node+"'s release", c.on(node, ". /etc/os-release && echo $VERSION_ID"), "13")
		c.expect(node+"'s hostname", c.on(node, "uname -n"), c.hostname(node))
		// To systemd, the root is a domain to route queries by, and none to search.
		c.expect(node+"'s domains", c.on(node, "grep DOMAINS= /run/systemd/netif/state"), "ROUTE_DOMAINS=.")
	}
	c.on("app1", "mountpoint /srv/data && echo kept >/srv/data/file")
	c.runPods("app1")
	since := time.Now()

	c.step("the key in use cannot be revoked")
	newKey := filepath.Join(c.Home, ".ssh/second")
	c.Must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", newKey)
	c.edit("ssh: {privateKeyFile: ~/.ssh/id_ed25519, publicKeys: [%q]}", c.Read(newKey+".pub"))
	c.expectText(c.fails("apply"), "this would revoke the key that Terraform logs in with")

	c.step("upgrade")
	c.edit("{k3s: {version: %s}, ssh: {publicKeys: null}}", nextVersion)
	c.apply()
	c.expectVersions(map[string]string{"controller": nextVersion, "app1": nextVersion})
	c.expect("the restarts", c.restarted(since, nodes...), nodes)
	c.expect("the pods after the drain", c.pods(), "[]")
	c.on("controller", "ls /var/lib/rancher/k3s/server/db/snapshots/before-upgrade-*")
	c.expectVMsUntouched(since, nodes...)

	c.step("a node comes back from a reboot with its disk")
	c.Check(c.Proxmox.Reboot("k3s-app1"))
	c.Eventually(time.Minute, c.succeeds("app1", "systemctl is-active k3s-agent"))
	c.expect("the file on the data disk", c.on("app1", "cat /srv/data/file"), "kept")
	c.expectWhole(nodes...)
}
