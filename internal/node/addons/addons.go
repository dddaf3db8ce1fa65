// Package addons writes the manifests that k3s keeps applied: the user's
// add-ons, and kube-vip.
package addons

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
)

var (
	//go:embed kube-vip.yaml
	kubeVIPText string
	kubeVIP     = template.Must(template.New("kube-vip").Parse(kubeVIPText))

	//go:embed kube-vip-cloud-provider.yaml
	cloudProviderText string
	cloudProvider     = template.Must(template.New("cloud-provider").Parse(cloudProviderText))
)

// usersStart starts the name of the file of each of the user's add-ons.
const usersStart = "cdk3s-addon-"

// Manifests returns the plain text of each manifest of a resolved cluster but the
// Secrets, by its file's base name. CDKTF tokens in the text stay intact.
func Manifests(c spec.Cluster) map[string]string {
	manifests := make(map[string]string, len(c.Addons)+2)
	for name, addon := range c.Addons {
		if addon.Chart != nil {
			manifests[usersStart+name] = helmChart(name, *addon.Chart, c.K3s.Version)
		} else if addon.Secret == nil {
			manifests[usersStart+name] = addon.Manifest
		}
	}
	if c.Network.VIP != "" || c.Network.LoadBalancerRange != "" {
		manifests["cdk3s-kube-vip"] = render(kubeVIP, c.Network)
	}
	if c.Network.LoadBalancerRange != "" {
		// The cloud provider takes a space for part of an address.
		addresses := strings.Join(strings.Fields(c.Network.LoadBalancerRange), "")
		manifests["cdk3s-kube-vip-cloud-provider"] = render(cloudProvider, spec.Network{LoadBalancerRange: addresses})
	}
	return manifests
}

// NameOf gives the add-on's name for a manifest's.
func NameOf(file string) string {
	return strings.TrimPrefix(strings.TrimPrefix(file, "cdk3s-"), "addon-")
}

func render(t *template.Template, network spec.Network) string {
	var text strings.Builder
	must(t.Execute(&text, network))
	return text.String()
}

// must stops at a fault in this package: no input can cause one.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("addons: %w", err))
	}
}

// quoted stays a string whatever a token in it resolves to, such as 1.20.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// block needs no escapes, so a token in it may resolve to text with quotes.
type block string

func (b block) MarshalYAML() (any, error) {
	style := yaml.LiteralStyle
	if strings.TrimLeft(string(b), " \t\n") != string(b) {
		// The encoder's indentation hint for such a block cannot be relied on.
		style = yaml.DoubleQuotedStyle
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Style: style, Value: string(b)}, nil
}

type chartObject struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name      quoted `yaml:"name"`
		Namespace string `yaml:"namespace"`
	} `yaml:"metadata"`
	Spec chartSpec `yaml:"spec"`
}

type chartSpec struct {
	Chart           quoted `yaml:"chart"`
	Repo            quoted `yaml:"repo,omitempty"`
	Version         quoted `yaml:"version"`
	TargetNamespace quoted `yaml:"targetNamespace"`
	CreateNamespace bool   `yaml:"createNamespace"`
	FailurePolicy   string `yaml:"failurePolicy"`
	Bootstrap       bool   `yaml:"bootstrap,omitempty"`
	ValuesContent   block  `yaml:"valuesContent,omitempty"`
}

// failurePolicy is never the default, reinstall, which uninstalls a release whose
// upgrade failed. With abort, a release that failed stays so whatever is edited.
func failurePolicy(version string) string {
	if k3sflags.ChartRetry.FirstAfter(version) != "" {
		return "abort"
	}
	return "retry"
}

func helmChart(name string, chart spec.Chart, version string) string {
	object := chartObject{APIVersion: "helm.cattle.io/v1", Kind: "HelmChart", Spec: chartSpec{
		Chart:           quoted(chart.Name),
		Repo:            quoted(chart.Repo),
		Version:         quoted(chart.Version),
		TargetNamespace: quoted(chart.Namespace),
		CreateNamespace: true,
		FailurePolicy:   failurePolicy(version),
		Bootstrap:       chart.Bootstrap,
		ValuesContent:   block(chart.Values),
	}}
	object.Metadata.Name, object.Metadata.Namespace = quoted(name), "kube-system"

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	must(encoder.Encode(object))
	must(encoder.Close())
	return text.String()
}
