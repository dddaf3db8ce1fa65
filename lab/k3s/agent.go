package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"
)

func runAgent(ctx context.Context, self *host) error {
	joinToken, err := readToken(ctx, self.cfg, "token")
	if err != nil {
		return err
	}
	if joinToken.password == "" {
		return errors.New("--token is required")
	}
	lb, err := newBalancer(self.cfg.text("server"), self.agentPath("etc/k3s-agent-load-balancer.json"))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, innerPort))
	if err != nil {
		return err
	}
	defer listener.Close()
	go lb.serve(ctx, listener)

	k, err := self.login(ctx, joinToken, httpsURL(loopback, innerPort))
	if err != nil {
		return err
	}
	go every(ctx, 3*time.Second, "Updating the load balancer", func(ctx context.Context) error {
		var addresses []string
		if err := k.supervisor.get(ctx, apiserversPath, &addresses); err != nil {
			return err
		}
		return lb.learn(addresses)
	})
	return k.run(ctx, func(context.Context) error {
		go k.notifyAfterNetworkPolicy(ctx)
		return nil
	})
}

// k3s's pkg/agent/netpol waits for its Node to be Ready, and an agent reports to
// systemd only after that.
func (k *kubelet) notifyAfterNetworkPolicy(ctx context.Context) {
	_ = retry(ctx, time.Second, "Network policy controller", func(context.Context) error {
		if k.cluster["disable-network-policy"] != "true" && k.readiness().Status != "True" {
			return errors.New("waiting for the Node to be Ready")
		}
		notifyReady(k.version)
		return nil
	})
}

// balancer forwards each connection to a server that answers.
type balancer struct {
	path, fallback string

	mu       sync.Mutex
	saved    balancerFile
	lastGood string
}

type balancerFile struct {
	ServerURL       string
	ServerAddresses []string
}

// newBalancer recalls the servers that it knew, unless serverURL has changed.
func newBalancer(serverURL, path string) (*balancer, error) {
	parsed, err := url.Parse(serverURL)
	if err != nil || parsed.Scheme != "https" {
		return nil, fmt.Errorf("--server is required, as an https:// URL; got %q", serverURL)
	}
	b := &balancer{path: path, fallback: parsed.Host}
	if parsed.Port() == "" {
		b.fallback += ":443"
	}
	content, _ := os.ReadFile(path)
	if json.Unmarshal(content, &b.saved) != nil || b.saved.ServerURL != serverURL {
		b.saved = balancerFile{ServerURL: serverURL}
	}
	return b, nil
}

func (b *balancer) learn(addresses []string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(addresses) == 0 || slices.Equal(addresses, b.saved.ServerAddresses) {
		return nil
	}
	b.saved.ServerAddresses = addresses
	return writeJSON(b.path, b.saved)
}

func (b *balancer) candidates() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := append(slices.Clone(b.saved.ServerAddresses), b.fallback)
	if i := slices.Index(all, b.lastGood); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return all
}

func (b *balancer) serve(ctx context.Context, listener net.Listener) {
	for {
		local, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer local.Close()
			remote := b.dial(ctx)
			if remote == nil {
				return
			}
			go func() {
				_, _ = io.Copy(remote, local)
				_ = remote.Close()
			}()
			_, _ = io.Copy(local, remote)
		}()
	}
}

func (b *balancer) dial(ctx context.Context) net.Conn {
	const patience = 1500 * time.Millisecond
	for _, address := range b.candidates() {
		// Only health is asked here; the caller checks the certificate, end to end.
		probe := newClient("https://"+address, &tls.Config{InsecureSkipVerify: true}).withTimeout(patience)
		err := probe.get(ctx, "/ping", nil)
		probe.http.CloseIdleConnections()
		if err != nil {
			continue
		}
		if remote, err := net.DialTimeout("tcp", address, patience); err == nil {
			b.mu.Lock()
			b.lastGood = address
			b.mu.Unlock()
			return remote
		}
	}
	return nil
}
