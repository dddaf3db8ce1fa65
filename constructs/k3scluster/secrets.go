package k3scluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/jsii-runtime-go"
	"github.com/cdktf/cdktf-provider-random-go/random/v12/password"
	randomprovider "github.com/cdktf/cdktf-provider-random-go/random/v12/provider"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/generated/tls/certrequest"
	"github.com/cdk3s/cdk3s/generated/tls/locallysignedcert"
	"github.com/cdk3s/cdk3s/generated/tls/privatekey"
	tlsprovider "github.com/cdk3s/cdk3s/generated/tls/provider"
	"github.com/cdk3s/cdk3s/generated/tls/selfsignedcert"
)

const (
	tokenLength = 32
	hoursPerDay = 24
	// Nothing renews an authority, so it must outlast the cluster.
	authorityHours    = 30 * 365 * hoursPerDay
	adminHours        = 365 * hoursPerDay
	adminRenewalHours = 120 * hoursPerDay
)

// authorities maps each certificate authority to its path in k3s's tls folder.
var authorities = map[string]string{
	"server":         "server-ca",
	"client":         "client-ca",
	"request-header": "request-header-ca",
	"etcd-server":    "etcd/server-ca",
	"etcd-peer":      "etcd/peer-ca",
}

// forever keeps a secret as it is, whatever a later release would make.
func forever() *cdktf.TerraformResourceLifecycle {
	return &cdktf.TerraformResourceLifecycle{IgnoreChanges: "all"}
}

// addSecrets adds local.@tokens and, in a cluster of our own, the authorities.
func (g *graph) addSecrets() {
	server, agent := g.addTokens()
	g.local("tokens", map[string]string{"server": server, "agent": agent})
	if g.Adopted != nil {
		return
	}
	if !g.hasProvider("tls") {
		tlsprovider.NewTlsProvider(g.scope, jsii.String("tls"), nil)
	}
	g.addAuthorities()
	g.addAdmin()
}

func (g *graph) hasProvider(name string) bool {
	return slices.ContainsFunc(*g.stack.AllProviders(), func(p cdktf.TerraformProvider) bool {
		return *p.TerraformResourceType() == name && p.Alias() == nil
	})
}

func (g *graph) addTokens() (server, agent string) {
	if g.Adopted == nil {
		return g.addPassword("token", ""), g.addPassword("agent_token", "")
	}
	fromVariable := func(name string) string {
		if name == "" {
			return ""
		}
		return g.ref(`replace(trimspace(%s), "/^K10[0-9a-f]*::[a-z]*:/", "")`, g.variable(name))
	}
	if server = fromVariable(g.Adopted.TokenVariable); server == "" {
		server = g.addPassword("token", g.Adopted.TokenFrom)
	}
	return server, cmp.Or(fromVariable(g.Adopted.AgentTokenVariable), server)
}

func (g *graph) addPassword(id, movedFrom string) string {
	if !g.hasProvider("random") {
		randomprovider.NewRandomProvider(g.scope, jsii.String("random"), nil)
	}
	token := password.NewPassword(g.scope, jsii.String(id+"_password"), &password.PasswordConfig{
		Length: jsii.Number(tokenLength), Special: false, Lifecycle: forever(),
	})
	name := g.prefix + g.Name + "_" + id
	token.OverrideLogicalId(&name)
	g.blocks.Move(movedFrom, "random_password."+name)
	return g.ref("random_password.%s.result", name)
}

func (g *graph) addKey(name string, config privatekey.PrivateKeyConfig) cdktf.TerraformResource {
	config.Lifecycle = forever()
	key := privatekey.NewPrivateKey(g.scope, jsii.String(name+"_key"), &config)
	g.rename(key, name)
	return key
}

func ellipticKey() privatekey.PrivateKeyConfig {
	return privatekey.PrivateKeyConfig{Algorithm: jsii.String("ECDSA"), EcdsaCurve: jsii.String("P256")}
}

func (g *graph) addAuthorities() {
	forEach := each(slices.Sorted(maps.Keys(authorities))...)
	g.addKey("ca", ellipticKey()).AddOverride(jsii.String("for_each"), forEach)
	certificates := selfsignedcert.NewSelfSignedCert(g.scope, jsii.String("ca"), &selfsignedcert.SelfSignedCertConfig{
		PrivateKeyPem:       jsii.String(g.ref("tls_private_key.@ca[each.key].private_key_pem")),
		Subject:             &[]*selfsignedcert.SelfSignedCertSubject{{CommonName: jsii.String(g.Name + "-${each.key}-ca")}},
		IsCaCertificate:     jsii.Bool(true),
		AllowedUses:         jsii.Strings("cert_signing", "digital_signature", "key_encipherment"),
		ValidityPeriodHours: jsii.Number(authorityHours),
		Lifecycle:           forever(),
	})
	certificates.AddOverride(jsii.String("for_each"), forEach)
	g.rename(certificates, "ca")
	g.addKey("service_account", privatekey.PrivateKeyConfig{Algorithm: jsii.String("RSA"), RsaBits: jsii.Number(2048)})
}

func (g *graph) addAdmin() {
	g.addKey("admin", ellipticKey())
	g.rename(certrequest.NewCertRequest(g.scope, jsii.String("admin_request"), &certrequest.CertRequestConfig{
		PrivateKeyPem: jsii.String(g.ref("tls_private_key.@admin.private_key_pem")),
		Subject:       &[]*certrequest.CertRequestSubject{{CommonName: jsii.String("system:admin"), Organization: jsii.String("system:masters")}},
	}), "admin")
	g.rename(locallysignedcert.NewLocallySignedCert(g.scope, jsii.String("admin"), &locallysignedcert.LocallySignedCertConfig{
		CertRequestPem:      jsii.String(g.ref("tls_cert_request.@admin.cert_request_pem")),
		CaCertPem:           jsii.String("${" + g.certificate("client") + "}"),
		CaPrivateKeyPem:     jsii.String(g.ref(`tls_private_key.@ca["client"].private_key_pem`)),
		AllowedUses:         jsii.Strings("client_auth", "digital_signature"),
		ValidityPeriodHours: jsii.Number(adminHours),
		EarlyRenewalHours:   jsii.Number(adminRenewalHours),
	}), "admin")
}

// certificate gives the expression for an authority's certificate.
func (g *graph) certificate(authority string) string {
	return g.expr("tls_self_signed_cert.@ca[%q].cert_pem", authority)
}

// tlsFiles gives what the first controller needs before k3s starts.
func (g *graph) tlsFiles() values {
	files := values{}
	if g.Adopted != nil {
		return files
	}
	for authority, path := range authorities {
		files["tls/"+path+".crt"] = "${" + g.certificate(authority) + "}"
		files["tls/"+path+".key"] = g.ref("tls_private_key.@ca[%q].private_key_pem", authority)
	}
	files["tls/service.key"] = g.ref("tls_private_key.@service_account.private_key_pem")
	return files
}

// joinToken gives a role's token as a YAML string. With the authority's hash in
// it, a node sends it to no other server than this cluster's.
func (g *graph) joinToken(role role) string {
	user, token := "server", g.expr("local.@tokens.server")
	if role == worker {
		user, token = "node", g.expr("local.@tokens.agent")
	}
	if g.Adopted != nil {
		return g.ref("jsonencode(%s)", token)
	}
	return g.ref(`jsonencode("K10${sha256(%s)}::%s:${%s}")`, g.certificate("server"), user, token)
}

// variable declares a sensitive variable, once a stack, and gives its expression.
func (g *graph) variable(name string) string {
	if id := "cdk3s_variable_" + name; g.stack.Node().TryFindChild(&id) == nil {
		cdktf.NewTerraformVariable(g.stack, &id, &cdktf.TerraformVariableConfig{
			Type: jsii.String("string"), Sensitive: jsii.Bool(true), Nullable: jsii.Bool(false),
		}).OverrideLogicalId(&name)
	}
	return "var." + name
}
