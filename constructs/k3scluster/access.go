package k3scluster

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// Endpoint is a token for the API's URL. Like each credential, it is known only
// once every node is Ready, so a provider that uses it waits for the cluster.
func (c *K3sCluster) Endpoint() *string { return c.token("endpoint", "local.@api_endpoint") }

// Token is a token for the server token, which joins controllers and opens
// snapshots.
func (c *K3sCluster) Token() *string { return c.token("token", "local.@tokens.server") }

// Kubeconfig is a token for the admin's kubeconfig. It is nil in an adopted
// cluster, whose authorities Terraform does not hold.
func (c *K3sCluster) Kubeconfig() *string {
	return c.credential("kubeconfig", "yamlencode(local.@kubeconfig)")
}

// CACertificate is a token for the PEM certificate that signs the API's. It is
// nil in an adopted cluster.
func (c *K3sCluster) CACertificate() *string {
	return c.credential("ca_certificate", `tls_self_signed_cert.@ca["server"].cert_pem`)
}

// ClientCertificate is a token for the admin's PEM certificate. It is nil in an
// adopted cluster.
func (c *K3sCluster) ClientCertificate() *string {
	return c.credential("client_certificate", "tls_locally_signed_cert.@admin.cert_pem")
}

// ClientKey is a token for the admin's PEM key. It is nil in an adopted cluster.
func (c *K3sCluster) ClientKey() *string {
	return c.credential("client_key", "tls_private_key.@admin.private_key_pem")
}

// ServiceAccountPublicKey is a token for the PEM RSA key that verifies the
// cluster's service account tokens. It is nil in an adopted cluster.
func (c *K3sCluster) ServiceAccountPublicKey() *string {
	return c.credential("service_account_public_key", "tls_private_key.@service_account.public_key_pem")
}

// ApplyManifest adds a resource that applies Kubernetes YAML on a controller
// once the cluster is ready, and again whenever the YAML changes. Unlike an
// add-on it can be waited for, and removing it deletes nothing.
func (c *K3sCluster) ApplyManifest(scope constructs.Construct, id, manifest string) cdktf.TerraformResource {
	g := c.graph
	first := g.live(g.controllers())[0]
	host, _ := at(first)
	const file = "cdk3s-manifest-${self.id}"
	return newData(scope, id, g.withLogin(data{
		Triggers: values{"cluster": *c.ready.GetStringAttribute(jsii.String("id")), "manifest": tf.Escape(manifest)},
		Provisioners: []provisioner{
			{File: &action{Connection: g.connect(host), Content: tf.Escape(manifest), Destination: ".ssh/" + file}},
			g.runAlone(scripts.ApplyManifest, host, fmt.Sprintf(`{hostname = %q, upload = "%s"}`, first.Hostname, file)),
		},
	}))
}

func (c *K3sCluster) credential(name, expression string) *string {
	if c.graph.Adopted != nil {
		return nil
	}
	return c.token(name, expression)
}

// token goes through a local, so that it works from another stack too.
func (c *K3sCluster) token(name, expression string) *string {
	if c.tokens[name] == nil {
		local := cdktf.NewTerraformLocal(c.graph.scope, jsii.String("ready_"+name), c.graph.whenReady(expression))
		c.graph.rename(local, "ready_"+name)
		c.tokens[name] = local.AsString()
	}
	return c.tokens[name]
}

// whenReady gives a template that is unknown until the cluster is first ready,
// and known in every plan after that.
func (g *graph) whenReady(expression string) string {
	return g.ref(`terraform_data.@ready.id == "" ? "" : ` + expression)
}

type outputBlock struct {
	Value     string `json:"value"`
	Sensitive bool   `json:"sensitive,omitempty"`
}

func (g *graph) addOutputs() {
	// The cdktf command finds outputs by their place in the tree of constructs.
	place := append([]string{"//", "outputs"}, strings.Split(*g.scope.Node().Path(), "/")...)
	output := func(name, template string, sensitive bool) {
		name = g.prefix + name
		g.blocks.Put(outputBlock{Value: template, Sensitive: sensitive}, "output", name)
		g.blocks.Put(name, append(place, name)...)
	}
	for _, node := range g.nodes {
		output(node.Name+"_ip", node.Address, false)
	}
	host := cmp.Or(tf.Escape(g.Network.APIHost), g.group.APIHost, g.Network.VIP, g.live(g.controllers())[0].Address)
	g.local("api_endpoint", "https://"+host+":6443")
	output("api_endpoint", g.whenReady("local.@api_endpoint"), false)
	output("token", g.whenReady("local.@tokens.server"), true)
	if g.Adopted != nil {
		output("kubeconfig_command", g.kubeconfigCommand(), false)
		return
	}
	g.local("kubeconfig", g.kubeconfig())
	output("kubeconfig", g.whenReady("yamlencode(local.@kubeconfig)"), true)
}

func (g *graph) kubeconfig() map[string]any {
	entry := func(kind string, fields values) []map[string]any {
		return []map[string]any{{"name": g.Name, kind: fields}}
	}
	return map[string]any{
		"apiVersion": "v1", "kind": "Config", "current-context": g.Name,
		"contexts": entry("context", values{"cluster": g.Name, "user": g.Name}),
		"clusters": entry("cluster", values{
			"server":                     g.ref("local.@api_endpoint"),
			"certificate-authority-data": g.ref("base64encode(%s)", g.certificate("server")),
		}),
		"users": entry("user", values{
			"client-certificate-data": g.ref("base64encode(tls_locally_signed_cert.@admin.cert_pem)"),
			"client-key-data":         g.ref("base64encode(tls_private_key.@admin.private_key_pem)"),
		}),
	}
}

// kubeconfigCommand gives a shell command that prints a working kubeconfig.
func (g *graph) kubeconfigCommand() string {
	command := "ssh"
	if g.SSH.PrivateKeyFile != "" {
		command += " -i " + usertext.ShellWord(g.SSH.PrivateKeyFile)
	}
	if bastion := g.SSH.Bastion; bastion != nil {
		command += " -J " + usertext.ShellWord(fmt.Sprintf("%s@%s:%d", bastion.User, bastion.Host, bastion.Port))
	}
	command += fmt.Sprintf(" -p %d %s sudo cat %sk3s.yaml", g.SSH.Port, usertext.ShellWord(g.SSH.User+"@"+g.live(g.controllers())[0].Address), etcFolder)
	return tf.Escape(command) + " | sed 's|https://127.0.0.1:6443|" + g.ref("local.@api_endpoint") + "|'"
}
