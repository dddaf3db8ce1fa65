package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
)

// Kubeconfig gives the admin's. An adopted cluster's comes from a controller.
func (p *Project) Kubeconfig(ctx context.Context, c *Cluster) (string, error) {
	state, err := p.state(ctx)
	if err != nil {
		return "", err
	}
	endpoint, err := state.endpoint(c)
	if err != nil {
		return "", err
	}
	if c.Description.Adopted == nil {
		return state.output(c.Prefix + "kubeconfig"), nil
	}
	c.trust(state)
	var text strings.Builder
	err = c.shell(ctx, c.liveControllers()[0], "sudo -n cat "+node.EtcFolder+"k3s.yaml", nil, &text, io.Discard)
	return strings.ReplaceAll(text.String(), "https://127.0.0.1:6443", endpoint), err
}

func (s *stored) endpoint(c *Cluster) (string, error) {
	if endpoint := s.output(c.Prefix + "api_endpoint"); endpoint != "" {
		return endpoint, nil
	}
	return "", errors.New("the cluster has not been Ready yet; run: cdk3s apply")
}

func journalCommand(role node.Role, lines int) string {
	return fmt.Sprintf("journalctl --quiet --no-pager -u %s -n %d", role.Unit(), lines)
}

// Logs prints the end of the journal of a node's k3s.
func (p *Project) Logs(ctx context.Context, c *Cluster, n spec.Node, lines int, follow bool, stdout, stderr io.Writer) error {
	command := "sudo -n " + journalCommand(node.RoleOf(n), lines)
	if follow {
		command += " --follow"
	}
	return p.Shell(ctx, c, n, command, nil, stdout, stderr)
}

// Shell runs a command on a node as the SSH user or, without one, that user's shell.
// A command that fails gives an *ssh.ExitError.
func (p *Project) Shell(ctx context.Context, c *Cluster, n spec.Node, command string, stdin io.Reader, stdout, stderr io.Writer) error {
	p.trustIfAble(ctx, c)
	return c.shell(ctx, n, command, stdin, stdout, stderr)
}

func (c *Cluster) shell(ctx context.Context, n spec.Node, command string, stdin io.Reader, stdout, stderr io.Writer) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	way, err := newRoute(ctx, c.Description.SSH, c.hostKeys, dialTimeout)
	if err != nil {
		return err
	}
	client, err := way.logIn(ctx, n.Address)
	if errors.Is(err, errOtherHostKey) {
		return errors.New(c.otherHostKey(n.Name, n.Address))
	} else if err != nil {
		return fmt.Errorf("cannot log in to %s at %s: %w", n.Name, n.Address, err)
	}
	remote, err := client.NewSession()
	if err != nil {
		return err
	}
	remote.Stdin, remote.Stdout, remote.Stderr = stdin, stdout, stderr
	if command != "" {
		return remote.Run(command)
	}
	if file, isFile := stdin.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		restore, err := lendTerminal(remote, int(file.Fd()))
		if err != nil {
			return err
		}
		defer restore()
	}
	if err := remote.Shell(); err != nil {
		return err
	}
	return remote.Wait()
}

func lendTerminal(remote *ssh.Session, terminal int) (restore func(), err error) {
	columns, rows, err := term.GetSize(terminal)
	if err == nil {
		err = remote.RequestPty(os.Getenv("TERM"), rows, columns, nil)
	}
	if err != nil {
		return nil, err
	}
	before, err := term.MakeRaw(terminal)
	return func() { _ = term.Restore(terminal, before) }, err
}
