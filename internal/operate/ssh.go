package operate

import (
	"cmp"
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

// runScript logs in as Terraform does, and runs a script as root. Every
// connection closes with its context, which also ends whatever waits on it.
func runScript(ctx context.Context, settings spec.SSH, keys hostKeys, host string, log io.Writer, script string) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	way, err := newRoute(ctx, settings, keys, dialTimeout)
	var client *ssh.Client
	if err == nil {
		client, err = way.await(ctx, host)
	}
	if err == nil {
		err = run(client, host, log, script)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func run(client *ssh.Client, host string, log io.Writer, script string) error {
	command, err := client.NewSession()
	if err != nil {
		return fmt.Errorf("cannot run a step on %s: %w", host, err)
	}
	command.Stdin, command.Stdout = strings.NewReader(script), log
	if err := command.Run(`sudo -n sh -c "$(cat)" 2>&1`); err != nil {
		return fmt.Errorf("the step on %s failed (%w)", host, err)
	}
	return nil
}

// route is the way to the nodes: direct, or through one login to the bastion.
type route struct {
	settings spec.SSH
	keys     hostKeys
	config   ssh.ClientConfig
	dial     dialer
	// patience is how long one attempt at a login may take.
	patience time.Duration
}

func newRoute(ctx context.Context, settings spec.SSH, keys hostKeys, patience time.Duration) (*route, error) {
	config, err := clientConfig(ctx, settings.User, settings.PrivateKeyFile)
	if err != nil {
		return nil, err
	}
	r := &route{settings: settings, keys: keys, config: config, dial: (&net.Dialer{}).DialContext, patience: patience}
	if bastion := settings.Bastion; bastion != nil {
		config, err := clientConfig(ctx, bastion.User, bastion.PrivateKeyFile)
		if err != nil {
			return nil, err
		}
		jump, err := r.logInAs(ctx, bastion.Host, bastion.Port, bastion.HostKey, config)
		if errors.Is(err, errOtherHostKey) {
			return nil, fmt.Errorf("the bastion %s shows another key than ssh.bastion.hostKey, so it was sent nothing", bastion.Host)
		} else if err != nil {
			return nil, fmt.Errorf("cannot log in to the bastion %s: %w", bastion.Host, err)
		}
		r.dial = jump.DialContext
	}
	return r, nil
}

// glance makes one attempt at a script that only reads, and gives its output.
func (r *route) glance(ctx context.Context, host, script string) (string, error) {
	ctx, hangUp := context.WithTimeout(ctx, readTimeout)
	defer hangUp()
	client, err := r.logIn(ctx, host)
	if err != nil {
		return "", err
	}
	output := &transcript{}
	err = run(client, host, output, script)
	if _, cause, _ := output.failure(); err != nil && cause != "" {
		err = errors.New(cause)
	}
	return output.text(), err
}

// await keeps trying, as the host may be starting.
func (r *route) await(ctx context.Context, host string) (*ssh.Client, error) {
	deadline := time.Now().Add(time.Duration(r.settings.TimeoutSeconds) * time.Second)
	for {
		client, err := r.logIn(ctx, host)
		if err == nil {
			return client, nil
		}
		if errors.Is(err, errOtherHostKey) {
			return nil, fmt.Errorf("cannot log in to %s: %w; see: cdk3s status", host, errOtherHostKey)
		} else if time.Now().After(deadline) {
			return nil, fmt.Errorf("cannot log in to %s within %d s: %w", host, r.settings.TimeoutSeconds, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (r *route) logIn(ctx context.Context, host string) (*ssh.Client, error) {
	return r.logInAs(ctx, host, r.settings.Port, r.keys[host], r.config)
}

func (r *route) logInAs(ctx context.Context, host string, port int, hostKey string, config ssh.ClientConfig) (*ssh.Client, error) {
	config.HostKeyCallback = checkHostKey(hostKey)
	attempt, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	address := net.JoinHostPort(host, strconv.Itoa(port))
	connection, err := r.dial(attempt, "tcp", address)
	if err != nil {
		return nil, err
	}
	closeWith(ctx, connection)
	spare := closeWith(attempt, connection)
	defer spare()
	secured, channels, requests, err := ssh.NewClientConn(connection, address, &config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

func closeWith(ctx context.Context, connection io.Closer) (stop func() bool) {
	return context.AfterFunc(ctx, func() { connection.Close() })
}

func clientConfig(ctx context.Context, user, keyFile string) (ssh.ClientConfig, error) {
	method, err := key(ctx, keyFile)
	return ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{method}}, err
}

func key(ctx context.Context, file string) (ssh.AuthMethod, error) {
	if file == "" {
		socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil, errors.New("there is no SSH agent; start one, or set ssh.privateKeyFile")
		}
		closeWith(ctx, socket)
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
