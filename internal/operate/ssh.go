package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

const dialTimeout = 10 * time.Second

// runScript logs in as Terraform does, and runs a script as root.
func runScript(ctx context.Context, settings spec.SSH, host string, log io.Writer, script string) error {
	var s session
	defer s.close()
	client, err := s.await(ctx, settings, host)
	if err != nil {
		return err
	}
	command, err := client.NewSession()
	if err != nil {
		return err
	}
	command.Stdin, command.Stdout = strings.NewReader(script), log
	if err := command.Run(`sudo -n sh -c "$(cat)" 2>&1`); err != nil {
		return fmt.Errorf("the step on %s failed (%w)", host, err)
	}
	return nil
}

// session holds the connections that one script needs.
type session struct{ open []io.Closer }

func (s *session) close() {
	for _, connection := range s.open {
		connection.Close()
	}
}

// await keeps trying, as the host may be starting.
func (s *session) await(ctx context.Context, settings spec.SSH, host string) (*ssh.Client, error) {
	target, err := s.config(settings.User, settings.PrivateKeyFile)
	if err != nil {
		return nil, err
	}
	dial := (&net.Dialer{}).DialContext
	if bastion := settings.Bastion; bastion != nil {
		config, err := s.config(bastion.User, bastion.PrivateKeyFile)
		if err != nil {
			return nil, err
		}
		jump, err := s.logIn(ctx, dial, bastion.Host, bastion.Port, config)
		if err != nil {
			return nil, fmt.Errorf("cannot log in to the bastion %s: %w", bastion.Host, err)
		}
		dial = jump.DialContext
	}
	deadline := time.Now().Add(time.Duration(settings.TimeoutSeconds) * time.Second)
	for {
		client, err := s.logIn(ctx, dial, host, settings.Port, target)
		if err == nil {
			return client, nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, fmt.Errorf("cannot log in to %s within %d s: %w", host, settings.TimeoutSeconds, err)
		}
		time.Sleep(time.Second)
	}
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (s *session) logIn(ctx context.Context, dial dialer, host string, port int, config *ssh.ClientConfig) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := net.JoinHostPort(host, strconv.Itoa(port))
	connection, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(connection, address, config)
	if err != nil {
		return nil, err
	}
	client := ssh.NewClient(secured, channels, requests)
	s.open = append(s.open, client)
	return client, nil
}

func (s *session) config(user, keyFile string) (*ssh.ClientConfig, error) {
	method, err := s.key(keyFile)
	// Nothing knows a VM's host key, and nothing secret is sent.
	return &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{method}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}, err
}

func (s *session) key(file string) (ssh.AuthMethod, error) {
	if file == "" {
		socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil, errors.New("there is no SSH agent; start one, or set ssh.privateKeyFile")
		}
		s.open = append(s.open, socket)
		return ssh.PublicKeysCallback(agent.NewClient(socket).Signers), nil
	}
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		file = filepath.Join(home, rest)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return ssh.PublicKeys(signer), nil
}
