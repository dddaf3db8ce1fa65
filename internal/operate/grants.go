package operate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
)

// Kubernetes cannot revoke a certificate. So a limited kubeconfig has the token
// of a service account of its own, with one binding of the same name.
const (
	grantsNamespace = "cdk3s-users"
	userLabel       = "cdk3s.io/user"
)

// Grant is what a limited kubeconfig allows.
type Grant struct {
	User string `json:"user"`
	// Role is a ClusterRole. It holds in Namespace, or without one everywhere.
	Role      string    `json:"role"`
	Namespace string    `json:"namespace,omitempty"`
	Expires   time.Time `json:"expires"`

	account string
}

func (g Grant) hasExpired() bool { return g.Expires.Before(time.Now()) }

// binding gives kubectl's words for it.
func (g Grant) binding() []string {
	if g.Namespace == "" {
		return []string{"clusterrolebinding", g.account}
	}
	return []string{"rolebinding", g.account, "--namespace=" + g.Namespace}
}

// asRoot runs a program on a node, and gives its standard output.
func (c *Cluster) asRoot(ctx context.Context, on spec.Node, input string, words ...string) ([]byte, error) {
	// sudo's own PATH may lack k3s.
	command := "sudo -n env PATH=/usr/local/bin:/usr/bin:/bin"
	for _, word := range words {
		command += " " + usertext.ShellWord(word)
	}
	var output, problems bytes.Buffer
	if err := c.shell(ctx, on, command, strings.NewReader(input), &output, &problems); err != nil {
		return nil, fmt.Errorf("%s: %s", on.Name, cmp.Or(strings.TrimSpace(problems.String()), err.Error()))
	}
	return output.Bytes(), nil
}

func (c *Cluster) kubectl(ctx context.Context, on spec.Node, input string, words ...string) ([]byte, error) {
	return c.asRoot(ctx, on, input, append([]string{"k3s", "kubectl", "--request-timeout=10s"}, words...)...)
}

// grants has the expired ones too, and is sorted by user.
func (c *Cluster) grants(ctx context.Context, via spec.Node) (grants []Grant, err error) {
	text, err := c.kubectl(ctx, via, "", "get", "serviceaccounts", "--namespace="+grantsNamespace, "--selector="+userLabel, "--output=json")
	if err != nil {
		return nil, err
	}
	var accounts struct{ Items []*object }
	if err := json.Unmarshal(text, &accounts); err != nil {
		return nil, fmt.Errorf("%s gave no list of service accounts: %w", via.Name, err)
	}
	for _, account := range accounts.Items {
		grant := Grant{User: account.Metadata.Labels[userLabel], Role: account.ours("role"), Namespace: account.ours("namespace"), account: account.Metadata.Name}
		if err := grant.Expires.UnmarshalText([]byte(account.ours("expires"))); err != nil {
			return nil, fmt.Errorf("the service account %s/%s has no expiry; delete it", grantsNamespace, grant.account)
		}
		grants = append(grants, grant)
	}
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Or(cmp.Compare(a.User, b.User), a.Expires.Compare(b.Expires)) })
	return grants, nil
}

// endGrants deletes each binding first: that counts at once, and the account lets a second run find it.
func (w *Work) endGrants(ctx context.Context, ends func(Grant) bool) (ended []Grant, err error) {
	grants, err := w.grants(ctx, w.serving[0])
	if err != nil {
		return nil, err
	}
	for _, grant := range slices.DeleteFunc(grants, func(g Grant) bool { return !ends(g) }) {
		for _, words := range [][]string{grant.binding(), {"serviceaccount", grant.account, "--namespace=" + grantsNamespace}} {
			if _, err := w.kubectl(ctx, w.serving[0], "", append([]string{"delete", "--ignore-not-found"}, words...)...); err != nil {
				return ended, err
			}
		}
		ended = append(ended, grant)
	}
	return ended, nil
}

// Revoke ends all of a user's limited kubeconfigs, and returns how many there were.
func (p *Project) Revoke(ctx context.Context, c *Cluster, user string) (int, error) {
	w, err := p.reach(ctx, c)
	if err != nil {
		return 0, err
	}
	ended, err := w.endGrants(ctx, func(g Grant) bool { return g.User == user })
	if err == nil && len(ended) == 0 {
		err = fmt.Errorf("%s has no limited kubeconfig; cdk3s status lists those that are out", user)
	}
	return len(ended), err
}

// LimitedKubeconfig makes one. It sets the grant's expiry, which the API may bring forward.
func (p *Project) LimitedKubeconfig(ctx context.Context, c *Cluster, grant *Grant, ttl time.Duration) (string, error) {
	state, err := p.state(ctx)
	if err != nil {
		return "", err
	}
	endpoint, err := state.endpoint(c)
	if err != nil {
		return "", err
	}
	w, err := p.reach(ctx, c)
	if err != nil {
		return "", err
	}
	if _, err := w.endGrants(ctx, Grant.hasExpired); err != nil {
		return "", err
	}
	authority, err := c.asRoot(ctx, w.serving[0], "", "cat", "/var/lib/rancher/k3s/server/tls/server-ca.crt")
	if err != nil {
		return "", err
	}
	token, err := w.issue(ctx, grant, ttl)
	if err != nil {
		return "", err
	}
	return limitedKubeconfig(c.Name(), endpoint, authority, *grant, token)
}

func (w *Work) issue(ctx context.Context, grant *Grant, ttl time.Duration) (token string, err error) {
	// A second kubeconfig for a user must not widen the first, nor revive a revoked one.
	grant.account = "cdk3s-" + grant.User + "-" + strings.ToLower(rand.Text()[:8])
	grant.Expires = time.Now().Add(ttl).UTC().Truncate(time.Second)
	var output []byte
	call := func(input string, words ...string) {
		if err == nil {
			output, err = w.kubectl(ctx, w.serving[0], input, words...)
		}
	}
	// Kubernetes would bind a role that does not exist.
	call("", "get", "--", "clusterrole", grant.Role)
	if grant.Namespace != "" {
		call("", "get", "--", "namespace", grant.Namespace)
	}
	call(grant.manifest(), "apply", "--server-side", "--filename=-")
	call(fmt.Sprintf(`{"spec": {"expirationSeconds": %.0f}}`, ttl.Seconds()),
		"create", "--raw=/api/v1/namespaces/"+grantsNamespace+"/serviceaccounts/"+grant.account+"/token", "--filename=-")
	var request struct {
		Status struct {
			Token               string
			ExpirationTimestamp time.Time
		}
	}
	if err == nil && (json.Unmarshal(output, &request) != nil || request.Status.Token == "") {
		return "", fmt.Errorf("the Kubernetes API on %s gave no token", w.serving[0].Name)
	}
	grant.Expires = request.Status.ExpirationTimestamp
	call("", "annotate", "serviceaccount", grant.account, "--namespace="+grantsNamespace, "--overwrite", "cdk3s.io/expires="+grant.Expires.Format(time.RFC3339))
	call("", slices.Concat([]string{"create"}, grant.binding(), []string{"--clusterrole=" + grant.Role, "--serviceaccount=" + grantsNamespace + ":" + grant.account})...)
	return request.Status.Token, err
}

func (g Grant) manifest() string {
	notes, _ := json.Marshal(map[string]string{"cdk3s.io/role": g.Role, "cdk3s.io/namespace": g.Namespace, "cdk3s.io/expires": g.Expires.Format(time.RFC3339)})
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %[1]q}}
{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": %[1]q, "name": %[2]q, "labels": {%[3]q: %[4]q}, "annotations": %[5]s}}`,
		grantsNamespace, g.account, userLabel, g.User, notes)
}

func limitedKubeconfig(cluster, endpoint string, authority []byte, grant Grant, token string) (string, error) {
	type entry struct {
		Name                   string
		Cluster, Context, User map[string]string `yaml:",omitempty"`
	}
	name := grant.User + "@" + cluster
	text, err := yaml.Marshal(struct {
		APIVersion                string `yaml:"apiVersion"`
		Kind                      string
		Current                   string `yaml:"current-context"`
		Clusters, Contexts, Users []entry
	}{
		APIVersion: "v1", Kind: "Config", Current: name,
		Clusters: []entry{{Name: cluster, Cluster: map[string]string{"server": endpoint, "certificate-authority-data": base64.StdEncoding.EncodeToString(authority)}}},
		Contexts: []entry{{Name: name, Context: map[string]string{"cluster": cluster, "user": name, "namespace": cmp.Or(grant.Namespace, "default")}}},
		Users:    []entry{{Name: name, User: map[string]string{"token": token}}},
	})
	return string(text), err
}
