package k3scluster

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// connection is a provisioner's SSH connection. Its strings are templates.
type connection struct {
	Host              string `json:"host"`
	Port              int    `json:"port"`
	User              string `json:"user"`
	PrivateKey        string `json:"private_key,omitempty"`
	Agent             bool   `json:"agent"`
	Timeout           string `json:"timeout"`
	ScriptPath        string `json:"script_path"`
	BastionHost       string `json:"bastion_host,omitempty"`
	BastionPort       int    `json:"bastion_port,omitempty"`
	BastionUser       string `json:"bastion_user,omitempty"`
	BastionPrivateKey string `json:"bastion_private_key,omitempty"`
}

// briefSeconds is the time-out for a host whose silence stops nothing.
const briefSeconds = 10

// login gives the SSH settings that may hold tokens, by name.
func (g *graph) login() map[string]string {
	login := map[string]string{"user": g.SSH.User, "key_file": g.SSH.PrivateKeyFile}
	if bastion := g.SSH.Bastion; bastion != nil {
		login["bastion_host"], login["bastion_user"], login["bastion_key_file"] = bastion.Host, bastion.User, bastion.PrivateKeyFile
	}
	return login
}

// loginReferences gives the login settings that hold tokens. A destroy
// provisioner may refer only to self, so every resource that logs in has them
// as its input.login.
func (g *graph) loginReferences() values {
	references := values{}
	for name, text := range g.login() {
		if tf.HasToken(text) {
			references[name] = tf.Escape(text)
		}
	}
	return references
}

// loginValue gives the expression for a login setting. A literal is read from
// today's description, so a destroy finds a key that has moved.
func (g *graph) loginValue(name string) string {
	if text := g.login()[name]; !tf.HasToken(text) {
		return tf.Quote(text)
	}
	return "self.input.login." + name
}

// readKey reads a key only where the file is, so that validate needs none.
func (g *graph) readKey(name string) string {
	if g.login()[name] == "" {
		return ""
	}
	return g.ref("try(file(pathexpand(%s)), null)", g.loginValue(name))
}

// connect gives the connection to the host, which is an expression.
func (g *graph) connect(host string) *connection {
	c := &connection{
		Host: "${" + host + "}", Port: g.SSH.Port, User: "${" + g.loginValue("user") + "}",
		PrivateKey: g.readKey("key_file"),
		Timeout:    strconv.Itoa(g.SSH.TimeoutSeconds) + "s",
		// Unlike /tmp, this folder is private, and is rarely mounted noexec.
		ScriptPath: "./.ssh/cdk3s-%RAND%.sh",
	}
	c.Agent = c.PrivateKey == ""
	if bastion := g.SSH.Bastion; bastion != nil {
		c.BastionHost, c.BastionPort = "${"+g.loginValue("bastion_host")+"}", bastion.Port
		c.BastionUser, c.BastionPrivateKey = "${"+g.loginValue("bastion_user")+"}", g.readKey("bastion_key_file")
	}
	return c
}

// publicKeys gives the list of keys, or the template that reads it.
func (g *graph) publicKeys() any {
	if len(g.SSH.PublicKeys) > 0 {
		return tf.EscapeAll(g.SSH.PublicKeys)
	}
	return g.ref(`try([trimspace(file(pathexpand(local.@key_files.public_key_file)))], [])`)
}

// keyFileConditions make the plan, rather than an SSH time-out, say that a key
// is missing or locked.
func (g *graph) keyFileConditions() []condition {
	files := values{}
	var conditions []condition
	require := func(name, path, holds, message string) {
		if path == "" {
			return
		}
		files[name] = tf.Escape(path)
		file := g.expr("local.@key_files.%s", name)
		conditions = append(conditions, condition{
			Holds:   "${" + strings.ReplaceAll(holds, "FILE", "pathexpand("+file+")") + "}",
			Message: fmt.Sprintf(message, "${"+file+"}"),
		})
	}
	// In OpenSSH's format, the start of a key without a passphrase names the
	// cipher "none".
	const usable = `can(regex("b3BlbnNzaC1rZXktdjEAAAAABG5vbmU|BEGIN (RSA |EC )?PRIVATE KEY-+\\s+[A-Za-z0-9+/]{16}", file(FILE)))`
	const unusable = " is missing, is no private key, or has a passphrase. Make a key with ssh-keygen -t ed25519; " +
		"or, to use the SSH agent, set ssh.publicKeys and no privateKeyFile."
	require("key_file", g.SSH.PrivateKeyFile, usable, "ssh.privateKeyFile: %s"+unusable)
	if bastion := g.SSH.Bastion; bastion != nil && bastion.PrivateKeyFile != g.SSH.PrivateKeyFile {
		require("bastion_key_file", bastion.PrivateKeyFile, usable, "ssh.bastion.privateKeyFile: %s"+unusable)
	}
	if len(g.SSH.PublicKeys) == 0 {
		require("public_key_file", g.SSH.PrivateKeyFile+".pub", "fileexists(FILE)",
			"There is no public key at %s. Write it with ssh-keygen -y, or set ssh.publicKeys.")
	}
	if len(files) > 0 {
		g.local("key_files", files)
	}
	return conditions
}
