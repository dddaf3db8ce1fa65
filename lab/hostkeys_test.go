package lab

import (
	"path/filepath"
	"strings"
	"time"
)

const hostKeyFile = "/etc/ssh/cdk3s_host_key"

// shownKey gives the host key of that type which a node shows.
func (c *cluster) shownKey(address, keyType string) string {
	c.t.Helper()
	return strings.Fields(c.Must("ssh-keyscan", "-t", keyType, address).Stdout)[2]
}

// impersonate makes a node one that lets the user in but lacks the key. The result counts the logins since.
func (c *cluster) impersonate(node string) (end func() (logins string)) {
	c.t.Helper()
	since := c.on(node, "mv "+hostKeyFile+" /root/key && systemctl restart ssh && date '+%F %T.%6N'")
	return func() string {
		c.t.Helper()
		return c.on(node, "mv /root/key "+hostKeyFile+" && systemctl restart ssh && journalctl -q --since '"+since+
			"' | { grep -c 'Accepted publickey' || true; }")
	}
}

func testHostKeys(c *cluster) {
	const worker = "192.0.2.20"
	first, second := filepath.Join(c.Home, ".ssh/id_ed25519"), filepath.Join(c.Home, ".ssh/second")
	pinned, own := c.shownKey(worker, "ecdsa"), c.shownKey(worker, "ed25519")
	c.expectText(c.on("app1", "ssh-keygen -yf "+hostKeyFile+" && cat /etc/ssh/ssh_host_ed25519_key.pub"), pinned, own)

	c.step("a colleague with another key at the same path plans nothing, and an apply revokes nothing")
	c.Must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", second)
	for _, node := range []string{"controller", "app1"} {
		c.on(node, "echo '"+strings.TrimSpace(c.Read(second+".pub"))+"' >>/home/debian/.ssh/authorized_keys")
	}
	swapKeys := func() {
		c.Must("sh", "-c", `for end in "" .pub; do mv "$0$end" "$0.aside" && mv "$1$end" "$0$end" && `+
			`mv "$0.aside" "$1$end" || exit; done`, first, second)
	}
	swapKeys()
	c.expectEmptyPlan()
	c.edit("workers: {app: {labels: {by: colleague}}}")
	c.apply()
	swapKeys()
	c.expect("a login with the first key", c.logIn(first, worker), 0)

	c.step("the VM's first SSH key is revoked")
	c.edit("ssh: {privateKeyFile: ~/.ssh/second, publicKeys: [%q]}", c.Read(second+".pub"))
	c.apply()

	c.step("a migration, a reboot and a new cloud-init instance keep the host key, and revive no login")
	c.Check(c.Proxmox.Migrate("k3s-app1", "pve2"))
	c.Check(c.Proxmox.Set("k3s-app1", map[string]string{"searchdomain": "example.org"}))
	c.Check(c.Proxmox.Reboot("k3s-app1"))
	c.expectHealthy()
	c.expect("cloud-init has made new keys", c.shownKey(worker, "ed25519") != own, true)
	c.expect("the pinned key", c.shownKey(worker, "ecdsa"), pinned)
	c.on("app1", "grep -qF "+strings.Fields(c.PublicKey)[1]+" /home/debian/.ssh/authorized_keys")
	c.expect("logins with the revoked key and the new one",
		[]int{c.logIn(first, worker), c.logIn(second, worker)}, "[255 0]")

	c.step("a machine without a worker's key gets no login from Terraform or the command")
	const distrust = "does not have the SSH host key of app1, so it was sent nothing"
	end := c.impersonate("app1")
	c.edit("{ssh: {timeoutSeconds: 3}, workers: {app: {labels: {rack: r1}}}}")
	c.expectText(c.fails("apply"), distrust)
	c.expectText(c.cdk3sFails("status"), distrust)
	c.expectText(c.cdk3sFails("ssh", "app1", "true"), distrust)
	c.expect("the logins", end(), 0)

	c.step("nor does a node leave through one without the controller's")
	since := time.Now()
	end = c.impersonate("controller")
	c.trying("workers: null", func() {
		c.expectText(c.cdk3sFails("apply", "--yes"), "does not have the SSH host key of controller")
	})
	c.expect("the logins", end(), 0)
	c.expectVMsUntouched(since, "app1")

	c.step("a rebuild by the command gives the node a new key")
	c.edit("ssh: {timeoutSeconds: 120}")
	c.cdk3s("replace", "app1", "--yes")
	c.expect("the key is the same", c.shownKey(worker, "ecdsa") == pinned, false)
	c.expectWhole("controller", "app1")
}

func testLimitedKubeconfig(c *cluster) {
	c.kubectl("create", "namespace", "shop")
	c.create(readerRole)
	issue := func(file string, args ...string) {
		c.Write(file, c.Must(c.call(append([]string{"kubeconfig", "--role", "reader"}, args...)...)...).Stdout)
	}
	lists := func(file, kind, namespace string) bool {
		return c.mayGet(file, kind, "--namespace", namespace)
	}

	c.step("each has only its role, where it was given")
	issue("deploy", "--user", "deploy", "--namespace", "shop", "--ttl", "30m")
	issue("audit", "--user", "audit")
	c.expect("deploy's rights", []bool{
		lists("deploy", "configmaps", "shop"), lists("deploy", "secrets", "shop"),
		lists("deploy", "configmaps", "default"),
	}, "[true false false]")
	c.expect("audit's rights",
		[]bool{lists("audit", "configmaps", "default"), lists("audit", "secrets", "default")}, "[true false]")
	c.expectText(c.cdk3sFails("kubeconfig", "--user", "audit", "--role", "raeder"), `"raeder" not found`)
	out := c.status().Kubeconfigs
	c.expect("the users", []string{out[0].User, out[len(out)-1].User}, "[audit deploy]")
	c.expect("the hours left", []time.Duration{
		time.Until(out[0].Expires).Round(time.Hour / 2), time.Until(out[1].Expires).Round(time.Hour / 2),
	}, "[8h0m0s 30m0s]")

	c.step("the roles that the help recommends")
	issue("viewer", "--user", "viewer", "--role", "view")
	issue("writer", "--user", "writer", "--role", "edit")
	c.expect("who may list pods and Secrets", []bool{
		lists("viewer", "pods", "shop"), lists("viewer", "secrets", "shop"), lists("writer", "pods", "shop"),
		lists("writer", "secrets", "shop"), lists("writer", "roles", "shop"),
	}, "[true false true true false]")

	c.step("a revoked one ends at once, and a new one does not revive it")
	c.cdk3s("kubeconfig", "--user", "deploy", "--revoke")
	c.expect("who may list",
		[]bool{lists("deploy", "configmaps", "shop"), lists("audit", "configmaps", "shop")}, "[false true]")
	issue("again", "--user", "deploy")
	c.expect("who may list",
		[]bool{lists("deploy", "configmaps", "shop"), lists("again", "configmaps", "shop")}, "[false true]")
	c.expectText(c.cdk3s("status"), "deploy has reader in all namespaces until")
}
