// Package netns makes network namespaces and runs code inside them.
package netns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// Namespace is a network namespace that starts with nothing but a loopback device.
type Namespace struct {
	// Path is a file that stands for the namespace, as `ip` and `nsenter` take it.
	Path string
}

// New makes a namespace and binds it to a new file at path.
func New(path string) (*Namespace, error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	err := onSpareThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		// Duplicate address detection would add a second or two to every boot.
		_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/accept_dad", []byte("0"), 0o600)
		return unix.Mount("/proc/thread-self/ns/net", path, "", unix.MS_BIND, "")
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	ns := &Namespace{Path: path}
	return ns, ns.IP("link set lo up")
}

// onSpareThread runs f on a thread that ends with it, so that no other
// goroutine finds itself in the namespace that f entered.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	return <-done
}

// Do runs f inside the namespace. Sockets and processes that f itself creates stay there.
func (ns *Namespace) Do(f func() error) error {
	file, err := os.Open(ns.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return onSpareThread(func() error {
		if err := unix.Setns(int(file.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return f()
	})
}

// IP runs each line as the arguments of one `ip` command.
func (ns *Namespace) IP(lines ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return ns.Do(func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("ip %q: %w: %s", lines, err, out)
		}
		return nil
	})
}

// Forget drops a MAC address from the ARP cache.
func (ns *Namespace) Forget(mac string) error {
	var table []byte
	err := ns.Do(func() (err error) {
		table, err = os.ReadFile("/proc/thread-self/net/arp")
		return err
	})
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); strings.EqualFold(fields[3], mac) {
			err = errors.Join(err, ns.IP("neighbour flush to "+fields[0]+" dev "+fields[5]))
		}
	}
	return err
}

// Listen listens on a TCP address inside the namespace.
func (ns *Namespace) Listen(address string) (listener net.Listener, err error) {
	err = ns.Do(func() (err error) {
		listener, err = net.Listen("tcp4", address)
		return err
	})
	return listener, err
}

// DialContext connects from inside the namespace. It fits http.Transport.
func (ns *Namespace) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = ns.Do(func() (err error) {
		// A fallback would dial from another goroutine, outside the namespace.
		conn, err = (&net.Dialer{FallbackDelay: -1}).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Close lets the namespace go once its last process and socket have.
func (ns *Namespace) Close() error {
	return errors.Join(unix.Unmount(ns.Path, unix.MNT_DETACH), os.Remove(ns.Path))
}
