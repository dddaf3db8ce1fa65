package node

import (
	"maps"
	"slices"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// authorities maps each CA to its path in k3s's tls folder.
var authorities = map[string]string{
	"server":         "server-ca",
	"client":         "client-ca",
	"request-header": "request-header-ca",
	"etcd-server":    "etcd/server-ca",
	"etcd-peer":      "etcd/peer-ca",
}

// Authorities names the CAs that k3s needs.
func Authorities() []string { return slices.Sorted(maps.Keys(authorities)) }

// Certificate gives an authority's certificate. An adopted cluster has none.
func (c *Cluster) Certificate(authority string) tf.Expr {
	return c.Exprf("tls_self_signed_cert.@ca[%s].cert_pem", tf.Text(authority))
}

// Key gives an authority's private key.
func (c *Cluster) Key(authority string) tf.Expr {
	return c.Exprf("tls_private_key.@ca[%s].private_key_pem", tf.Text(authority))
}

// ServerToken gives the token that joins controllers.
func (c *Cluster) ServerToken() tf.Expr { return c.Exprf("local.@tokens.server") }

// AgentToken gives the token that joins workers.
func (c *Cluster) AgentToken() tf.Expr { return c.Exprf("local.@tokens.agent") }

// firstToken is the server token that the cluster was born with. What must outlast a rotation is made from it.
func (c *Cluster) firstToken() tf.Expr { return c.Exprf("local.@first_tokens.server") }

func (c *Cluster) serverCA() tf.String {
	if c.Adopted != nil {
		return nil
	}
	return c.Certificate("server")
}

// tlsFiles gives what the first controller needs before k3s starts.
func (c *Cluster) tlsFiles() Values {
	if c.Adopted != nil {
		return nil
	}
	files := Values{"tls/service.key": c.Exprf("tls_private_key.@service_account.private_key_pem")}
	for authority, path := range authorities {
		files["tls/"+path+".crt"], files["tls/"+path+".key"] = c.Certificate(authority), c.Key(authority)
	}
	return files
}

// joinToken gives a token as a YAML string. With the authority's hash in it, a
// node sends it to no other server than this cluster's.
func (c *Cluster) joinToken(user tf.Text, token tf.Expr) tf.Expr {
	if c.Adopted != nil {
		return tf.Exprf("jsonencode(%s)", token)
	}
	return tf.Exprf(`jsonencode("K10${sha256(%s)}::%s:${%s}")`, c.Certificate("server"), tf.Expr(user), token)
}
