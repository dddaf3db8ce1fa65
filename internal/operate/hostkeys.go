package operate

import (
	"bytes"
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"
)

// hostKeys has the key that each node must show, by its address. A node lacks one until its first contact.
type hostKeys map[string]string

var errOtherHostKey = errors.New("it shows another SSH host key")

// checkHostKey takes a line of a .pub file, and with none lets any host pass.
func checkHostKey(line string) ssh.HostKeyCallback {
	return func(_ string, _ net.Addr, shown ssh.PublicKey) error {
		if line == "" {
			return nil
		}
		if wanted, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil || !bytes.Equal(wanted.Marshal(), shown.Marshal()) {
			return errOtherHostKey
		}
		return nil
	}
}

func (c *Cluster) hostKeyAddress(name string) string {
	return "tls_private_key." + c.Prefix + `k3s_host["` + name + `"]`
}

// trust makes every later login check the keys that the state has seen in use.
func (c *Cluster) trust(state *stored) {
	contacts := attributes[struct {
		Input struct{ Value map[string]string }
	}](state, c.phase("contacts")).Input.Value
	c.hostKeys = hostKeys{}
	for _, n := range c.Nodes {
		known, isKnown := state.instances[c.instance("known", n.Name)]
		if isKnown && known.Status != "tainted" && contacts[n.Name] == attributes[step](state, c.instance("contact", n.Name)).ID {
			c.hostKeys[n.Address] = attributes[struct {
				Key string `json:"public_key_openssh"`
			}](state, c.hostKeyAddress(n.Name)).Key
		}
	}
}

// trustIfAble is for the commands that work without a state.
func (p *Project) trustIfAble(ctx context.Context, c *Cluster) *stored {
	state, err := p.state(ctx)
	if err != nil {
		p.Board.Printf("warning: this goes on without the state, and so checks no host key: %v", err)
		state = noState()
	} else if state.IsEmpty() {
		p.Board.Printf("warning: there is no state, so this checks no host key")
	}
	c.trust(state)
	return state
}

// otherHostKey says what a node's wrong key means, and what to do.
func (c *Cluster) otherHostKey(name, address string) string {
	return "the machine at " + address + " does not have the SSH host key of " + name + ", so it was sent nothing. " +
		"Another machine has probably taken that address. If it is " + name + " after all, such as from an old backup, " +
		"trust it again with: terraform apply '-replace=" + c.instance("contact", name) + "'. To rebuild the node, run: cdk3s replace " + name
}
