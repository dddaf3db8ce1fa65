package k3scluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// This file gives what k3s reads at its start, below etcFolder. Any change to
// it restarts the nodes, so nothing in it may depend on which other nodes exist.
const etcFolder = "/etc/rancher/k3s/"

// k3sConfig holds k3s's flags by name: each a template, a list of them, a bool
// or a number.
type k3sConfig map[string]any

// addFiles adds local.@files, with each node's files by their path. JSON is
// YAML, and unlike yamlencode, jsonencode gives the same bytes in every release.
func (g *graph) addFiles() {
	own := make(map[string]k3sConfig, len(g.nodes))
	for _, node := range g.nodes {
		own[node.Name] = g.nodeConfig(node)
	}
	shared := values{}
	g.addRegistries(shared)
	g.addProxy(shared)
	serverFiles := maps.Clone(shared)
	g.local("node_config", own)
	g.local("role_config", map[role]k3sConfig{
		controller: g.serverConfig(serverFiles),
		worker:     {"token": g.ref("local.@tokens.agent")},
	})
	g.local("role_files", map[role]values{controller: serverFiles, worker: shared})
	g.local("files", g.ref(`{for name, node in local.@nodes : name => merge(local.@role_files[node.role], `+
		`{"file/config.yaml.d/50-cdk3s.yaml" = jsonencode(merge(local.@role_config[node.role], local.@node_config[name]))})}`))
}

// addFile adds a file of ours, and gives its path on the node.
func addFile(files values, name, template string) string {
	files["file/cdk3s/"+name] = template
	return etcFolder + "cdk3s/" + name
}

// Without node-ip, a controller that holds the VIP may take it for its own.
func (g *graph) nodeConfig(node spec.Node) k3sConfig {
	config := k3sConfig{"node-name": node.Hostname, "node-ip": []string{node.Address}}
	if node.AdoptedFrom != "" && g.Network.VIP == "" && g.Network.LoadBalancerRange == "" {
		// Its unit may name an address already, and k3s would take both.
		delete(config, "node-ip")
	}
	for flag, texts := range node.Settings {
		config[flag] = flagValue(flag, texts)
	}
	return config
}

func flagValue(flag string, texts []string) any {
	kind := k3sflags.Kind(flag)
	if kind == "list" || len(texts) != 1 {
		return tf.EscapeAll(texts)
	}
	if on, err := strconv.ParseBool(texts[0]); kind == "bool" && err == nil {
		return on
	}
	if number, err := strconv.Atoi(texts[0]); kind == "int" && err == nil {
		return number
	}
	return tf.Escape(texts[0])
}

func (g *graph) apiNames() []string {
	hosts := append([]string{g.Network.VIP, tf.Escape(g.Network.APIHost), g.group.APIHost}, tf.EscapeAll(g.Network.APINames)...)
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
}

// serverConfig leaves out what k3s does by default, and adds to lists, so that
// the settings of an adopted server stay in force.
func (g *graph) serverConfig(files values) k3sConfig {
	config := k3sConfig{"token": g.ref("local.@tokens.server"), "agent-token": g.ref("local.@tokens.agent")}
	if g.K3s.ClusterCIDR != "10.42.0.0/16" {
		config["cluster-cidr"] = []string{g.K3s.ClusterCIDR}
	}
	if g.K3s.ServiceCIDR != "10.43.0.0/16" {
		config["service-cidr"] = []string{g.K3s.ServiceCIDR}
	}
	if *g.K3s.SecretsEncryption {
		config["secrets-encryption"] = true
	}
	if len(g.K3s.Disable) > 0 {
		config["disable+"] = slices.Sorted(slices.Values(g.K3s.Disable))
	}
	if hosts := g.apiNames(); len(hosts) > 0 {
		config["tls-san+"] = hosts
	}
	g.addBackups(config, files)
	return config
}

// asksForSettings reports whether an adopted node needs a restart to be as described.
func (g *graph) asksForSettings(node spec.Node) bool {
	onServer := len(g.K3s.Disable) > 0 || len(g.apiNames()) > 0 || g.Backups != spec.Backups{}
	hasProxy := g.Proxy.URL != "" || g.Proxy.URLVariable != ""
	return len(node.Settings) > 0 || len(g.Registries) > 0 || hasProxy || node.IsController() && onServer
}

func (g *graph) addBackups(config k3sConfig, files values) {
	set := func(flag, text string) {
		if text != "" {
			config[flag] = tf.Escape(text)
		}
	}
	set("etcd-snapshot-schedule-cron", g.Backups.Schedule)
	if g.Backups.Retention > 0 {
		config["etcd-snapshot-retention"] = g.Backups.Retention
	}
	s3 := g.Backups.S3
	if s3 == nil {
		return
	}
	config["etcd-s3"] = true
	config["etcd-s3-access-key"] = "${" + g.variable(s3.AccessKeyVariable) + "}"
	config["etcd-s3-secret-key"] = "${" + g.variable(s3.SecretKeyVariable) + "}"
	set("etcd-s3-bucket", s3.Bucket)
	set("etcd-s3-region", s3.Region)
	set("etcd-s3-folder", s3.Folder)
	set("etcd-s3-endpoint", hostOf(s3.Endpoint))
	if strings.HasPrefix(s3.Endpoint, "http://") {
		config["etcd-s3-insecure"] = true
	}
	if g.Backups.Retention > 0 {
		config["etcd-s3-retention"] = g.Backups.Retention
	}
	if s3.CA != "" {
		config["etcd-s3-endpoint-ca"] = addFile(files, "s3-ca.crt", tf.Escape(s3.CA))
	}
}

// registries is k3s's registries.yaml.
type registries struct {
	Mirrors map[string]registryMirror `json:"mirrors,omitempty"`
	Configs map[string]registryAccess `json:"configs,omitempty"`
}

type registryMirror struct {
	Endpoint []string `json:"endpoint"`
}

type registryAccess struct {
	Auth values `json:"auth,omitempty"`
	TLS  values `json:"tls,omitempty"`
}

func (g *graph) addRegistries(files values) {
	if len(g.Registries) == 0 {
		return
	}
	content := registries{Mirrors: map[string]registryMirror{}, Configs: map[string]registryAccess{}}
	for i, name := range slices.Sorted(maps.Keys(g.Registries)) {
		registry := g.Registries[name]
		hosts := []string{name}
		// An entry without mirrors is how k3s's embedded registry is told to serve one.
		content.Mirrors[tf.Escape(name)] = registryMirror{Endpoint: tf.EscapeAll(registry.Mirrors)}
		if len(registry.Mirrors) > 0 {
			hosts = column(registry.Mirrors, hostOf)
		}
		var access registryAccess
		if registry.Username != "" {
			access.Auth = values{"username": tf.Escape(registry.Username), "password": "${" + g.variable(registry.PasswordVariable) + "}"}
		}
		if registry.CA != "" {
			access.TLS = values{"ca_file": addFile(files, "registry-"+strconv.Itoa(i+1)+"-ca.crt", tf.Escape(registry.CA))}
		}
		for _, host := range hosts {
			if access.Auth != nil || access.TLS != nil {
				content.Configs[tf.Escape(host)] = access
			}
		}
	}
	g.local("registries", content)
	files["file/registries.yaml"] = g.ref("jsonencode(local.@registries)")
}

// hostOf gives a URL's host and port. A token in it would keep url.Parse from it.
func hostOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	return host
}

func (g *graph) clusterDomain() string {
	return cmp.Or(strings.Join(g.K3s.Settings["cluster-domain"], ""), "cluster.local")
}

// addProxy writes a file that both systemd and sh read. Inside single quotes
// they agree, and curl reads only the lowercase http_proxy.
func (g *graph) addProxy(files values) {
	address := tf.Escape(g.Proxy.URL)
	if g.Proxy.URLVariable != "" {
		address = "${" + g.variable(g.Proxy.URLVariable) + "}"
	}
	if address == "" {
		return
	}
	direct := []string{"localhost", "127.0.0.0/8", g.Network.Subnet, g.K3s.ClusterCIDR, g.K3s.ServiceCIDR, ".svc", "." + tf.Escape(g.clusterDomain())}
	bypass := strings.Join(slices.Concat(direct, g.apiNames(), tf.EscapeAll(g.Proxy.NoProxy)), ",")
	g.local("proxy", values{"http_proxy": address, "https_proxy": address, "no_proxy": bypass})
	addFile(files, "environment", g.ref(`join("", flatten([for name, text in local.@proxy : `+
		`formatlist("%%s='%%s'\n", [name, upper(name)], replace(trimspace(text), "'", "%%27"))]))`))
}
