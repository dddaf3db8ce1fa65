package k3scluster_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/k3scluster"
	"github.com/cdk3s/cdk3s/constructs/proxmox"
	"github.com/cdk3s/cdk3s/constructs/spec"
	tlsprovider "github.com/cdk3s/cdk3s/generated/tls/provider"
	"github.com/cdk3s/cdk3s/internal/testing/stacktest"
)

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

func sampleConfig() k3scluster.Config {
	return k3scluster.Config{
		Machines: proxmox.Telmate(proxmox.Config{
			Hosts: []string{"pve1", "pve2"}, Templates: map[string]int{"pve1": 9001, "pve2": 9002},
		}),
		Cluster: spec.Cluster{
			Name:        "home",
			K3s:         spec.K3s{Version: "v1.36.4+k3s1"},
			Network:     spec.Network{Subnet: "192.0.2.0/24", Gateway: "192.0.2.1"},
			Controllers: spec.Pool{Count: 1, FirstAddress: "192.0.2.11"},
			Workers:     map[string]spec.Pool{"app": {Count: 2, FirstAddress: "192.0.2.20"}},
		},
	}
}

func add(t *testing.T, scope constructs.Construct, id string, config k3scluster.Config) *k3scluster.K3sCluster {
	t.Helper()
	cluster, err := k3scluster.NewK3sCluster(scope, id, config)
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func synth(t *testing.T, edit func(*spec.Cluster)) stacktest.Document {
	t.Helper()
	config, stack := sampleConfig(), stacktest.New()
	edit(&config.Cluster)
	add(t, stack, "cluster", config)
	return stacktest.Synth(t, stack)
}

func unchanged(*spec.Cluster) {}

func resourceAddresses(d stacktest.Document) []string {
	var addresses []string
	for _, kind := range d.Keys("resource") {
		for _, name := range d.Keys("resource/" + kind) {
			addresses = append(addresses, kind+"."+name)
		}
	}
	return addresses
}

func expectList(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

// Users' states hold these addresses. None may change without a moved block.
func TestAddressesDependOnNeitherIDNorScope(t *testing.T) {
	stack := stacktest.New()
	add(t, constructs.NewConstruct(stack, jsii.String("deep")), "any-id", sampleConfig())
	d := stacktest.Synth(t, stack)
	expectList(t, "addresses", resourceAddresses(d), `
		proxmox_vm_qemu.app1 proxmox_vm_qemu.app2 proxmox_vm_qemu.controller
		random_password.home_agent_token random_password.home_token
		terraform_data.k3s_ata_check
		terraform_data.k3s_birth terraform_data.k3s_bootstrap terraform_data.k3s_contact terraform_data.k3s_contacts
		terraform_data.k3s_controllers terraform_data.k3s_default_key
		terraform_data.k3s_disk_baseline terraform_data.k3s_disk_check
		terraform_data.k3s_disk_drift terraform_data.k3s_disk_edits terraform_data.k3s_disk_sizes
		terraform_data.k3s_disks_of_app1 terraform_data.k3s_disks_of_app2 terraform_data.k3s_disks_of_controller
		terraform_data.k3s_first_seen
		terraform_data.k3s_history terraform_data.k3s_known terraform_data.k3s_leave_controller
		terraform_data.k3s_leave_worker terraform_data.k3s_made_with terraform_data.k3s_members
		terraform_data.k3s_minors terraform_data.k3s_pins terraform_data.k3s_prepare terraform_data.k3s_ready
		terraform_data.k3s_release terraform_data.k3s_review terraform_data.k3s_roster terraform_data.k3s_rotation
		terraform_data.k3s_seats terraform_data.k3s_secrets terraform_data.k3s_self_check
		terraform_data.k3s_teardown
		terraform_data.k3s_update_of_app1 terraform_data.k3s_update_of_app2 terraform_data.k3s_update_of_controller
		terraform_data.k3s_verify
		terraform_data.k3s_worker terraform_data.k3s_would_restart
		tls_cert_request.k3s_admin tls_locally_signed_cert.k3s_admin
		tls_private_key.k3s_admin tls_private_key.k3s_ca tls_private_key.k3s_host
		tls_private_key.k3s_service_account tls_self_signed_cert.k3s_ca`)
	expectList(t, "outputs", d.Keys("output"), "api_endpoint app1_ip app2_ip controller_ip kubeconfig token")
	d.Expect("", map[string]string{
		"output/app2_ip/value": "192.0.2.21", "output/kubeconfig/sensitive": "true", "output/token/sensitive": "true",
		"resource/tls_private_key/k3s_ca/for_each": `${toset(["client", "etcd-peer", "etcd-server", ` +
			`"request-header", "server"])}`,
		"resource/terraform_data/k3s_teardown/for_each": `${toset(["if no controller answers, ` +
			`set operations.abandon: true"])}`,
	})
}

func TestTokens(t *testing.T) {
	d := synth(t, unchanged)
	for _, name := range []string{"home_token", "home_agent_token"} {
		d.Expect("resource/random_password/"+name+"/",
			map[string]string{"length": "32", "special": "false", "lifecycle/ignore_changes": "all"})
	}
	d.Expect("locals/", map[string]string{
		"k3s_first_tokens/agent": "${random_password.home_agent_token.result}",
		"k3s_role_config/worker": "map[token:${local.k3s_tokens.agent}]",
	})
	upload := d.At("locals/k3s_uploads/worker")
	if strings.Contains(upload, "tokens.server") || strings.Contains(upload, "private_key") {
		t.Errorf("a worker is sent a controller's secret: %s", upload)
	}
}

func TestEndpoint(t *testing.T) {
	for want, edit := range map[string]func(*spec.Cluster){
		"https://192.0.2.11:6443": unchanged,
		"https://192.0.2.12:6443": func(c *spec.Cluster) {
			c.Controllers.Count, c.Operations.Skip = 3, []string{"controller"}
		},
		"https://192.0.2.10:6443":      func(c *spec.Cluster) { c.Network.VIP = "192.0.2.10" },
		"https://api.example.org:6443": func(c *spec.Cluster) { c.Network.APIHost = "api.example.org" },
	} {
		synth(t, edit).Expect("locals/", map[string]string{"k3s_api_endpoint": want})
	}
}

func TestSettingsGetTheirFlagsTypesAndRoles(t *testing.T) {
	d := synth(t, func(c *spec.Cluster) {
		c.Network.VIP, c.K3s.Disable = "192.0.2.10", []string{"traefik"}
		c.K3s.Settings = spec.Settings{"debug": {"true"}, "kubelet-arg": {"max-pods=99"}, "kube-apiserver-arg": {"v=2"}}
	})
	d.Expect("locals/", map[string]string{
		"k3s_node_config/app1": "map[debug:true kubelet-arg:[max-pods=99] node-ip:[192.0.2.20] " +
			"node-name:home-app1]",
		"k3s_node_config/controller/node-ip":      "[192.0.2.11]",
		"k3s_role_config/controller/tls-san+":     "[192.0.2.10]",
		"k3s_role_config/controller/disable+":     "[traefik]",
		"k3s_role_config/controller/cluster-init": stacktest.Unset,

		"k3s_node_config/controller/kube-apiserver-arg": "[v=2]",
		"k3s_role_config/controller/secrets-encryption": "true",
	})
}

func TestTextStaysTextAndTokensStayReferences(t *testing.T) {
	config, stack := sampleConfig(), stacktest.New()
	variable := *cdktf.NewTerraformVariable(stack, jsii.String("zone"), &cdktf.TerraformVariableConfig{}).StringValue()
	config.Cluster.K3s.Settings = spec.Settings{"kubelet-arg": {
		"a=${b} %{c} $(d) \"e\"\n", "f=${open " + variable + " $" + variable,
	}}
	config.Cluster.SSH.User = variable
	add(t, stack, "cluster", config)
	d := stacktest.Synth(t, stack)
	d.Expect("", map[string]string{
		"locals/k3s_node_config/app1/kubelet-arg/0": "a=$${b} %%{c} $(d) \"e\"\n",
		"locals/k3s_node_config/app1/kubelet-arg/1": `f=${"$"}{open ${var.zone} ${"$"}${var.zone}`,
		// A destroy provisioner may refer to nothing but self.
		"resource/terraform_data/k3s_leave_worker/input/login/user": "${var.zone}",
		"resource/terraform_data/k3s_leave_worker/provisioner/0/remote-exec/connection/user": "" +
			"${try(self.input.existing.user, self.input.login.user)}",
	})
}

func TestTheStackStandsAloneAndStatesScriptsOnce(t *testing.T) {
	small, large := synth(t, unchanged), synth(t, func(c *spec.Cluster) {
		c.Workers = map[string]spec.Pool{"app": {Count: 50, FirstAddress: "192.0.2.20"}}
	})
	all := func(d stacktest.Document) string { return d.At("resource") + d.At("locals") }
	if strings.Contains(all(large), "local-exec") {
		t.Error("the stack runs a local program")
	}
	const inEveryScript = "exec sudo -n sh"
	few, many := strings.Count(all(small), inEveryScript), strings.Count(all(large), inEveryScript)
	if few == 0 || few != many {
		t.Errorf("the scripts stand %d times for 3 nodes, and %d times for 51", few, many)
	}
	if count := strings.Count(all(large), "starting a new cluster"); count != 1 {
		t.Errorf("the bootstrap script stands %d times", count)
	}
}

func TestDeparturesAreAlwaysEmittedAndAbandonEmptiesThem(t *testing.T) {
	without := synth(t, func(c *spec.Cluster) { c.Workers = nil })
	without.Expect("resource/terraform_data/k3s_leave_worker/",
		map[string]string{"for_each": "${toset([])}", "provisioner/0/remote-exec/when": "destroy"})
	abandoned := synth(t, func(c *spec.Cluster) { c.Operations.Abandon = true })
	for _, name := range []string{"k3s_leave_worker", "k3s_leave_controller", "k3s_teardown"} {
		if strings.Contains(abandoned.At("resource/terraform_data/"+name), "connection") {
			t.Errorf("%s logs in to a node", name)
		}
		abandoned.ExpectIn("resource/terraform_data/"+name+"/for_each", "toset")
	}
}

func TestEditingOnePoolChangesNoOtherNode(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	others := func(d stacktest.Document) string {
		text := d.At("locals/k3s_uploads") + d.At("locals/k3s_role_config") + d.At("locals/k3s_role_files")
		for _, node := range []string{"controller", "app1", "app2"} {
			for _, path := range []string{
				"resource/proxmox_vm_qemu/", "locals/k3s_nodes/", "locals/k3s_node_config/", "locals/k3s_vms/",
			} {
				text += d.At(path + node)
			}
		}
		return text
	}
	withProxy := func(c *spec.Cluster) { c.Proxy.URL = "http://proxy.example.org:3128" }
	want := others(synth(t, withProxy))
	for range 8 {
		name := string(rune('a'+random.IntN(26))) + "pool"
		pool := spec.Pool{
			Count: 1 + random.IntN(5), FirstAddress: fmt.Sprint("192.0.2.", 30+random.IntN(200)),
			Cores:    1 + random.IntN(8),
			Labels:   map[string]string{"size": fmt.Sprint(random.IntN(9))},
			Settings: spec.Settings{"kubelet-arg": {"max-pods=50"}},
		}
		got := others(synth(t, func(c *spec.Cluster) {
			withProxy(c)
			c.Workers[name] = pool
		}))
		if got != want {
			t.Fatalf("the pool %s %+v changed another node:\n%s\n%s", name, pool, got, want)
		}
	}
}

func TestAdoptedClusterHasNoAuthoritiesAndNoKubeconfig(t *testing.T) {
	config, stack := sampleConfig(), stacktest.New()
	config.Cluster.Adopted = &spec.Adopted{TokenFrom: "module.old.random_password.token"}
	cluster := add(t, stack, "cluster", config)
	if cluster.Kubeconfig() != nil || cluster.ClientKey() != nil {
		t.Error("an adopted cluster gives credentials that would not work")
	}
	d := stacktest.Synth(t, stack)
	expectList(t, "resource types", d.Keys("resource"),
		"proxmox_vm_qemu random_password terraform_data tls_private_key")
	expectList(t, "keys", d.Keys("resource/tls_private_key"), "k3s_host")
	expectList(t, "outputs", d.Keys("output"), "api_endpoint app1_ip app2_ip controller_ip kubeconfig_command token")
	d.Expect("",
		map[string]string{"moved": "[map[from:module.old.random_password.token to:random_password.home_token]]"})
}

func TestTwoClustersShareAStackAndItsProviders(t *testing.T) {
	stack := stacktest.New()
	tlsprovider.NewTlsProvider(stack, jsii.String("own"), nil)
	add(t, stack, "first", sampleConfig())

	second := sampleConfig()
	_, err := k3scluster.NewK3sCluster(stack, "second", second)
	expectError(t, err, "give this one a prefix", "uses 192.0.2.11, 192.0.2.20, 192.0.2.21")

	second.Prefix, second.Cluster.Name, second.Cluster.Workers = "edge", "edge", nil
	second.Cluster.Controllers.FirstAddress = "192.0.2.100"
	add(t, stack, "second", second)
	d := stacktest.Synth(t, stack)
	d.Expect("", map[string]string{
		"provider/tls": "[map[]]", "provider/random": "[map[]]", "output/edge_controller_ip/value": "192.0.2.100",
	})
	d.ExpectIn("resource/terraform_data/edge_k3s_history/triggers_replace", "terraform_data.edge_k3s_bootstrap.id")
	expectList(t, "VMs", d.Keys("resource/proxmox_vm_qemu"), "app1 app2 controller edge_controller")
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestMistakesAreErrorsAndLeaveTheStackAlone(t *testing.T) {
	stack := stacktest.New()
	_, err := k3scluster.NewK3sCluster(stack, "cluster", k3scluster.Config{Prefix: "No Good"})
	if _, ok := errors.AsType[spec.Problems](err); !ok {
		t.Errorf("got %T", err)
	}
	expectError(t, err, "Machines: is required", "Prefix: got", "k3s.version", "controllers.count")
	if children := *stack.Node().Children(); len(children) != 0 {
		t.Errorf("the stack has %d children", len(children))
	}

	_, err = k3scluster.NewK3sCluster(nil, "cluster", sampleConfig())
	expectError(t, err, "the scope is nil")
	_, err = k3scluster.NewK3sCluster(cdktf.Testing_App(nil), "cluster", sampleConfig())
	expectError(t, err, `cannot add the cluster "cluster"`)
	constructs.NewConstruct(stack, jsii.String("taken"))
	_, err = k3scluster.NewK3sCluster(stack, "taken", sampleConfig())
	expectError(t, err, "already a Construct with name 'taken'")

	t.Setenv("SYNTH_HCL_OUTPUT", "true")
	_, err = k3scluster.NewK3sCluster(stack, "cluster", sampleConfig())
	expectError(t, err, "--hcl")
}

func TestAUsersLifecycleKeepsTheGuards(t *testing.T) {
	stack := stacktest.New()
	vm := proxmox.TelmateVM(add(t, stack, "cluster", sampleConfig()).Nodes()[0])
	vm.SetLifecycle(&cdktf.TerraformResourceLifecycle{
		PreventDestroy: jsii.Bool(true), IgnoreChanges: []string{"description"},
	})
	d := stacktest.Synth(t, stack)
	const lifecycle = "resource/proxmox_vm_qemu/controller/lifecycle/"
	d.Expect(lifecycle, map[string]string{"prevent_destroy": "true"})
	d.ExpectIn(lifecycle+"ignore_changes", "description", "clone_id")
	d.ExpectIn(lifecycle+"postcondition", `== "192.0.2.11"`)
}
