// Package fakenode runs the real node scripts under go test, with no root and
// no network.
//
//	node := fakenode.New(t, "k3s-controller", "192.0.2.11")
//	node.Fail("systemctl stop", 1)
//	result := node.Run(scripts.Change, values)
//
// The node's root is a temporary folder. Absolute paths in a script, a value or
// a file are moved there, and are moved back in all that a test gets to see. A
// test that runs as root runs the scripts as nobody, so the kernel guards the
// host too.
//
// Programs that work on files and text are the host's own. All others are stubs,
// which answer from the fields of Node and Cluster. A script that names any
// further program or path fails the test, as does a call that no stub models.
package fakenode

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

// Home is the folder of the user whom Terraform logs in as.
const Home = "/home/debian"

// MAC is the address of a new node's NIC, as the kernel spells it.
const MAC = "bc:24:11:0a:1b:2c"

// Node is a machine. A new one has just booted from a cloud image.
type Node struct {
	Hostname, Address string
	// Machine is what uname -m prints.
	Machine string
	// Cluster is what the node reaches over the network.
	Cluster *Cluster
	// Releases are the versions of k3s below ReleaseURL.
	Releases []string
	// LacksS3Retention makes them releases from before the flag etcd-s3-retention.
	LacksS3Retention bool
	// BadSetting makes k3s exit at its start, if its settings hold that text.
	BadSetting string
	// Units are those of systemd, other than k3s, that are enabled and active.
	Units []string
	// LoginKey is the public key of the login that sshd has logged last, if any.
	LoginKey string
	// PackageProxy, if set, is the only way to the repositories.
	PackageProxy string
	// DpkgInterrupted says that a killed dpkg has left its journal, with which apt installs nothing.
	DpkgInterrupted bool
	// Packages are those that are installed, and VirtualPackages names that only other packages provide.
	Packages, VirtualPackages []string
	// Sysctls are all that the kernel has.
	Sysctls map[string]string
	// SSHD has the settings that sshd has loaded since the boot, by their names in lower case.
	SSHD map[string][]string
	// Rewrite changes each script before it runs.
	Rewrite func(script string) string

	t       testing.TB
	root    *os.Root
	now     time.Time
	service service
	disks   map[string]*Disk
	hooks   []hook
	actions []string
	counter *Counter
	// packagesFree is when another program lets go of the package locks.
	packagesFree time.Time
	// passwordsFollow is the datastore's record at the time when k3s last wrote its file of passwords.
	passwordsFollow Bootstrap
}

// New makes a node, or skips the test on a host that cannot run the scripts.
func New(t testing.TB, hostname, address string) *Node {
	t.Helper()
	tools, err := hostTools()
	if err != nil {
		t.Skipf("the node scripts need a Linux host with GNU tools: %v", err)
	}
	n := &Node{
		Hostname: hostname, Address: address, Machine: "x86_64", Cluster: newCluster(),
		t: t, now: Boot, disks: map[string]*Disk{},
	}
	// The parent of t.TempDir is closed to other users.
	folder, err := os.MkdirTemp("", "fakenode")
	n.must(err)
	t.Cleanup(func() { n.must(errors.Join(n.root.Close(), os.RemoveAll(folder))) })
	n.root, err = os.OpenRoot(folder)
	n.must(err)

	for _, folder := range []string{"run", "etc/systemd/system", "usr/local/bin", "usr/bin", Home[1:] + "/.ssh"} {
		n.must(errors.Join(n.root.MkdirAll(folder, 0o755), handOver(n.root, folder)))
	}
	for name, file := range tools {
		n.must(n.root.Symlink(file, "usr/bin/"+name))
	}
	n.writeProgram("/usr/bin/stub", stubScript)
	for name := range stubs {
		if name != "k3s" {
			n.must(n.root.Symlink("stub", "usr/bin/"+name))
		}
	}
	n.Write("/sys/class/net/eth0/address", MAC+"\n")
	n.Write("/sys/class/net/lo/address", "00:00:00:00:00:00\n")
	n.Write("/etc/fstab", "LABEL=root none ext4 defaults 0 1\n")
	n.Write(SSHDConfig, "Include /etc/ssh/sshd_config.d/*.conf\n")
	n.Write(Home+"/.ssh/authorized_keys", "")
	return n
}

func (n *Node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Write makes a file, with its folders.
func (n *Node) Write(file, content string) {
	n.t.Helper()
	n.must(n.root.MkdirAll(path.Dir(file[1:]), 0o755))
	n.must(n.root.WriteFile(file[1:], []byte(n.inside(content)), 0o644))
	n.must(handOver(n.root, file[1:]))
}

// WriteScript makes a program for sh, in a folder that exists.
func (n *Node) WriteScript(file, text string) {
	n.t.Helper()
	n.writeProgram(file, "#!/bin/sh\n"+n.inside(text))
}

// Link makes a symbolic link to a file.
func (n *Node) Link(link, file string) {
	n.t.Helper()
	n.must(n.root.Symlink(n.inside(file), link[1:]))
}

// Read returns a file, which must exist.
func (n *Node) Read(file string) string {
	n.t.Helper()
	content, err := n.root.ReadFile(file[1:])
	n.must(err)
	return n.outside(string(content))
}

// Stat describes a file, which must exist.
func (n *Node) Stat(file string) fs.FileInfo {
	n.t.Helper()
	info, err := n.root.Lstat(file[1:])
	n.must(err)
	return info
}

// Has reports whether a file or folder exists.
func (n *Node) Has(file string) bool {
	_, err := n.root.Lstat(file[1:])
	return !errors.Is(err, fs.ErrNotExist)
}

// Remove removes files and folders. The programs are in /usr/bin.
func (n *Node) Remove(files ...string) {
	n.t.Helper()
	for _, file := range files {
		n.must(n.root.RemoveAll(file[1:]))
	}
}

// Spoil makes every read of a file or an empty folder fail, as a bad disk would.
func (n *Node) Spoil(file string) {
	n.t.Helper()
	n.must(n.root.Chmod(file[1:], 0))
}

// Fill makes every write to a new file fail, as a full disk would.
func (n *Node) Fill(file string) {
	n.t.Helper()
	n.must(n.root.Symlink("/dev/full", file[1:]))
}

// hook watches the calls of stubs whose command line holds a text.
type hook struct {
	text   string
	before func()
	reply  *reply
	once   bool
}

// Before calls change ahead of each stub whose command line holds the text.
func (n *Node) Before(text string, change func()) {
	n.hooks = append(n.hooks, hook{text: text, before: change})
}

// Fail ends each stub whose command line holds the text with a status.
func (n *Node) Fail(text string, status int) {
	n.hooks = append(n.hooks, hook{text: text, reply: &reply{status: status}})
}

// FailOnce is Fail for the next such stub alone.
func (n *Node) FailOnce(text string, status int) {
	n.hooks = append(n.hooks, hook{text: text, reply: &reply{status: status}, once: true})
}

// Answer makes each stub whose command line holds the text print the output.
func (n *Node) Answer(text, output string) {
	n.hooks = append(n.hooks, hook{text: text, reply: &reply{stdout: output}})
}

func (n *Node) answer(c call) reply {
	for i, hook := range n.hooks {
		switch {
		case !strings.Contains(c.String(), hook.text):
		case hook.reply != nil:
			if hook.once {
				n.hooks = slices.Delete(n.hooks, i, i+1)
			}
			return *hook.reply
		default:
			hook.before()
		}
	}
	return stubs[c.name](n, c)
}
