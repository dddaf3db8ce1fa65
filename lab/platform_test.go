package lab

import (
	"encoding/base64"
	"fmt"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

const (
	pluginID, pluginSecret = "csi@pve!plugin", "0b7e2f3a-5c1d-4e8f-9a6b-3d2c1e0f7a84"
	chartPassword          = "the password of the charts: '\"$x"
	fixedMAC               = "02:00:00:00:00:10"
)

const platform = `
proxmox: {ha: true, storage: local-zfs}
network:
  cni: cilium
  cilium: {replaceKubeProxy: true, version: 0.0.0, values: {hubble: {enabled: false}}}
  ipv6: {subnet: "2001:db8::/64", gateway: "2001:db8::1"}
controllers: {count: 2, firstIPv6Address: "2001:db8::11"}
workers:
  gpu:
    count: 1
    firstAddress: 192.0.2.20
    firstIPv6Address: "2001:db8::20"
    firstVMID: 300
    vlan: 20
    uefi: true
    pciDevices: [gpu]
    nodes: {gpu1: {macAddress: "` + fixedMAC + `"}}
proxmoxVolumes: {endpoint: "` + site.ProxmoxURL + `", storageClasses: {fast: {storage: local-lvm}}}
addons:
  private: {chart: {name: app, repo: "https://charts.example.org", version: 1.0.0,
    username: reader, passwordVariable: chart_password}}`

func (c *cluster) systemSecret(name, key string) string {
	c.t.Helper()
	text, err := base64.StdEncoding.DecodeString(c.kubectl("-n", "kube-system", "get", "secret", name, "-o",
		"jsonpath={.data."+key+"}"))
	c.Check(err)
	return string(text)
}

func (c *cluster) expectHA(nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		c.expect("the HA state of "+node, c.VM(c.hostname(node)).HA, "started")
	}
	if c.provider == "bpg" {
		c.expect("the controllers in the rule", len(c.Proxmox.HARule("cdk3s-k3s")), 2)
	}
}

func testPlatform(c *cluster) {
	c.Site = c.WithEnv("TF_VAR_proxmox_csi_token="+pluginID+"="+pluginSecret, "TF_VAR_chart_password="+chartPassword)
	c.Check(c.Guests.Network.IP("address add 2001:db8::1/64 dev vmbr0 nodad"))
	c.edit(platform)

	c.step("the doctor tries the plugin's token")
	c.Check(c.Proxmox.SetAccount(pve.Account{
		ID: pluginID, Secret: pluginSecret,
		Privileges: privileges{"/": {"VM.Audit", "VM.Config.Disk", "Datastore.Audit"}},
	}))
	c.expectText(c.cdk3sFails("doctor"),
		pluginID+" lacks Datastore.Allocate, Datastore.AllocateSpace on /storage/local-lvm")

	c.step("no worker is touched until Cilium runs, which a wrong version keeps it from")
	c.initialized = false
	c.synth()
	apply := c.Start(c.command("apply")...)
	apply.WaitFor("waiting for Cilium")
	c.Eventually(time.Minute, c.succeeds("controller",
		"/usr/local/bin/k3s kubectl -n kube-system logs job/helm-install-cilium | grep -q 'not found'"))
	c.on("gpu1", "test ! -e /usr/local/bin/k3s")
	c.kill(apply)

	c.step("the right version finishes the cluster")
	c.edit("network: {cilium: {version: null}}")
	c.deployByCommand()
	c.expectWhole("controller", "controller2", "gpu1")
	c.expectText(c.on("controller", "cat /etc/rancher/k3s/config.yaml.d/50-cdk3s.yaml"), `"disable-kube-proxy":true`,
		`"flannel-backend":"none"`)
	c.expect("the charts that are installed",
		c.kubectl("-n", "kube-system", "get", "jobs", "-o", "jsonpath={..succeeded}"), "1 1 1")
	c.expect("the chart's password", c.systemSecret("cdk3s-login-private", "password"), chartPassword)
	c.expectText(c.systemSecret("cdk3s-proxmox-csi-token", `config\.yaml`),
		`"token_id":"`+pluginID+`","token_secret":"`+pluginSecret+`","url":"`+site.ProxmoxURL+`/api2/json"`)
	for _, file := range []string{c.stackFile(), c.stateFile(), "cdktf.out/stacks/k3s/cdk3s.log"} {
		c.expectNoSecret(file, c.Read(file),
			map[string]string{"the token": pluginSecret, "the password": chartPassword})
	}
	c.expectHA("controller", "controller2", "gpu1")
	booted := c.VM("k3s-gpu1").Booted
	c.expectText(fmt.Sprint(booted), "bios:ovmf", "machine:q35", "efidisk0:local-zfs:", "pcie=1", "tag=20", fixedMAC)

	c.step("guests, Nodes and Services have both families")
	connection, err := c.DialContext(c.t.Context(), "tcp", "[2001:db8::20]:22")
	c.Check(err)
	c.Check(connection.Close())
	c.expectText(c.on("gpu1", "ip -6 route"), "default via 2001:db8::1")
	c.expect("the Node's addresses", c.kubectl("get", "node", "k3s-gpu1", "-o",
		`jsonpath={..addresses[?(@.type=="InternalIP")].address}`), "192.0.2.20 2001:db8::20")
	c.create(`{apiVersion: v1, kind: Service, metadata: {name: both}, spec: {ipFamilyPolicy: RequireDualStack, ` +
		`ports: [{port: 80}]}}`)
	c.expectText(c.kubectl("get", "service", "both", "-o", "jsonpath={.spec.clusterIPs}"), `["10.43.`, `"fd43::`)

	c.step("the zone follows a migration, a volume stays and is retained, and a chart goes before its login")
	c.Check(c.Proxmox.Migrate("k3s-controller2", "pve1"))
	slot, err := c.Proxmox.AttachVolume("k3s-gpu1", "local-lvm", 1)
	c.Check(err)
	volume, attached := c.volumes("gpu1")[slot], c.VM("k3s-gpu1").Config[slot]
	c.create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: fast, ` +
		`persistentVolumeReclaimPolicy: Delete, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], ` +
		`csi: {driver: csi.proxmox.sinextra.dev, volumeHandle: disk}}}`)
	c.edit("{addons: null, workers: {gpu: {tags: [edited]}}, proxmoxVolumes: {storageClasses: {fast: {retain: true}}}}")
	c.expectText(c.cdk3s("apply", "--yes"), "controller2 set label topology.kubernetes.io/zone=pve1; no restart",
		"add-on private UNINSTALL")
	c.expect("the policies of the class and of its volume", c.kubectl("get", "storageclass/fast", "pv/disk", "-o",
		"jsonpath={.items[0].reclaimPolicy} {.items[1].spec.persistentVolumeReclaimPolicy}"), "Retain Retain")
	labels := c.nodes()["controller2"].Metadata.Labels
	c.expect("the labels",
		[]string{
			labels["cdk3s.io/pool"], labels["topology.kubernetes.io/region"], labels["topology.kubernetes.io/zone"],
		}, "[controller proxmox pve1]")
	c.expectGone("kube-system", "helmchart/private", "secret/cdk3s-login-private")
	c.expect("the volume", c.volumes("gpu1")[slot], volume)

	c.step("a node that keeps its MAC address and VMID is still a new machine, and its volume outlasts it")
	c.cdk3s("replace", "controller2", "gpu1", "--yes")
	c.expectWhole("controller", "controller2", "gpu1")
	c.expectHA("controller2", "gpu1")
	c.expectText(c.VM("k3s-gpu1").Config["net0"], fixedMAC)
	c.Check(c.Proxmox.Set("k3s-gpu1", map[string]string{slot: attached}))

	c.step("a parked pool has no nodes, and the volume outlasts that and a destroy")
	c.edit("workers: {gpu: {count: 0}}")
	c.apply()
	c.expectWhole("controller", "controller2")
	c.Check(c.Proxmox.Set("k3s-controller", map[string]string{slot: volume}))
	c.destroy()
	c.expect("the VMs that are left", len(c.Proxmox.VMs()), 0)
	c.Check(c.Proxmox.AddVM(400, "pve1", map[string]string{"name": "reader", slot: volume}))
}

// testFailedAddons needs no more than one controller.
func testFailedAddons(c *cluster) {
	const (
		refused = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 99999}]}}"
		chart   = `{chart: {name: "oci://example.org/app", version: %s, values: %q}}`
		// hooked is a manifest's own chart, outside kube-system.
		hooked = `{apiVersion: helm.cattle.io/v1, kind: HelmChart, metadata: {name: hooked}, ` +
			`spec: {chart: app, valuesContent: "failingDeleteHook: true"%s}}`
	)
	c.trying(
		fmt.Sprintf(`{operations: {readyTimeoutSeconds: 30}, addons: {web: {manifest: %q}, hooked: {manifest: %q}, `+
			"app: "+chart+", shop: "+chart+"}}",
			refused+"\n---\n"+configMap("half", "applied"), fmt.Sprintf(hooked, ""),
			"0.0.0", "", "1.0.0", "extraObjects: ["+refused+"]"), func() {
			c.step("a refused manifest, a chart that is not found, and a failed release whose job succeeds")
			c.expectText(c.cdk3sFails("apply", "--yes"), "the chart app does not install", "matching 0.0.0 not found",
				"k3s has not applied the add-on web", "Invalid value: 99999",
				"the chart shop does not install", `Release "shop" failed: 422`)
			c.expect("the problems", c.status().Problems, []string{
				"the chart app does not install; see: kubectl -n kube-system logs job/helm-install-app",
				"the chart shop does not install; see: kubectl -n kube-system logs job/helm-install-shop",
				"k3s has not applied the add-on web; see: kubectl -n kube-system describe addon cdk3s-addon-web",
			})
			c.kubectl("get", "configmap/half")

			c.step("an installed chart cannot move")
			c.edit("addons: {hooked: {manifest: %q}}", fmt.Sprintf(hooked, ", targetNamespace: store"))
			c.expectText(c.cdk3sFails("plan"),
				"the chart hooked is installed in default, and would get a second copy in store")
		},
	)

	c.step("the removal takes what was applied in part, and tells of an uninstall that has failed")
	c.expectText(c.cdk3sFails("apply", "--yes"), "add-on app UNINSTALL",
		"Helm has not uninstalled the chart hooked from default")
	c.expectGone("default", "configmap/half")
	c.expect("the releases",
		c.kubectl("get", "secrets", "-A", "-l", "owner=helm", "-o", "jsonpath={..labels.name}"), "hooked")
	c.kubectl("delete", "secrets", "-l", "owner=helm")
	c.expectHealthy()
}
