package k3scluster

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/tf"
)

// provisioner is one entry of a resource's provisioners.
type provisioner struct {
	Exec *action `json:"remote-exec,omitempty"`
	File *action `json:"file,omitempty"`
}

type action struct {
	When        string      `json:"when,omitempty"`
	OnFailure   string      `json:"on_failure,omitempty"`
	Connection  *connection `json:"connection,omitempty"`
	Inline      []string    `json:"inline,omitempty"`
	Content     string      `json:"content,omitempty"`
	Destination string      `json:"destination,omitempty"`
}

func (p provisioner) action() *action { return cmp.Or(p.Exec, p.File) }

// mayFail lets the apply go on after the provisioner has failed.
func (p provisioner) mayFail() provisioner {
	p.action().OnFailure = "continue"
	return p
}

// briefly gives up soon on a host that does not answer, and goes on.
func (p provisioner) briefly() provisioner {
	p.action().Connection.Timeout = strconv.Itoa(briefSeconds) + "s"
	return p.mayFail()
}

func onDestroy(provisioners ...provisioner) []provisioner {
	for _, p := range provisioners {
		p.action().When = "destroy"
	}
	return provisioners
}

// encode gives the template for a map of values as the scripts read them. In
// base64, no value can be taken for shell.
func encode(values string) string {
	return fmt.Sprintf(`${join("\n", [for name, text in %s : "${name} ${base64encode(text)}"])}`, values)
}

// upload sends a map of values, which may hold secrets, to a private folder. A
// secret hides all of a provisioner's output, so it gets one of its own.
func (g *graph) upload(host, values string) provisioner {
	return provisioner{File: &action{Connection: g.connect(host), Content: encode(values), Destination: ".ssh/cdk3s-values"}}
}

// run runs a step on the host, about the node of that name. Both are
// expressions, as is each further map of values. None may hold a secret.
func (g *graph) run(step scripts.Step, host, node string, more ...string) provisioner {
	maps := g.expr("local.@context, local.@nodes[%[1]s], {machine = local.@machines[%[1]s], settings = local.@settings[%[1]s]}", node)
	for _, values := range more {
		maps += ", " + values
	}
	return g.script(step, host, maps, func(part scripts.Part) string {
		g.scripts[part.Name] = tf.Escape(part.Text)
		return g.ref("local.@scripts[%q]", part.Name)
	})
}

// runAlone is run for a destroy provisioner, which cannot read locals and so
// carries its script itself.
func (g *graph) runAlone(step scripts.Step, host, values string) provisioner {
	return g.script(step, host, values, func(part scripts.Part) string { return tf.Escape(part.Text) })
}

func (g *graph) script(step scripts.Step, host, values string, template func(scripts.Part) string) provisioner {
	inline := []string{"values='" + encode(fmt.Sprintf("merge(%s, {step = %q})", values, step)) + "'"}
	return provisioner{Exec: &action{Connection: g.connect(host), Inline: append(inline, column(step.Parts(), template)...)}}
}

// addLoggingIn adds a resource whose provisioners log in to nodes.
func (g *graph) addLoggingIn(name string, body data) {
	g.add(name, g.withLogin(body))
}

func (g *graph) withLogin(body data) data {
	if login := g.loginReferences(); len(login) > 0 {
		input, _ := body.Input.(map[string]any)
		if input == nil {
			input = map[string]any{}
		}
		input["login"] = login
		body.Input = input
	}
	return body
}
