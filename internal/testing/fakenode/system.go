package fakenode

import (
	"archive/zip"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// stubs are the programs that the test answers for.
var stubs = map[string]func(*Node, call) reply{
	"apt-get":     (*Node).aptGet,
	"dnf":         (*Node).unknown, // It is a Debian.
	"dpkg":        (*Node).dpkg,
	"dpkg-query":  (*Node).dpkgQuery,
	"rpm":         func(*Node, call) reply { return failed(127, "sh: 1: rpm: not found") },
	"blkid":       (*Node).blkid,
	"blockdev":    (*Node).blockdev,
	"cloud-init":  func(n *Node, c call) reply { return n.act("cloud-init " + c.flag("--name")) },
	"curl":        (*Node).curl,
	"date":        (*Node).date,
	"findmnt":     (*Node).findmnt,
	"id":          func(*Node, call) reply { return printed("0\n") },
	"ip":          (*Node).ip,
	"journalctl":  (*Node).journalctl,
	"k3s":         (*Node).k3s,
	"mkfs.ext4":   (*Node).mkfs, // Debian's image has no mkfs.xfs.
	killPoint:     func(*Node, call) reply { return reply{} },
	"modprobe":    func(n *Node, c call) reply { return n.act("modprobe " + c.last()) },
	"sh":          func(n *Node, c call) reply { return n.act("sh " + n.Read(c.last())) },
	"sysctl":      (*Node).sysctl,
	"mount":       (*Node).mount,
	"mountpoint":  (*Node).mountpoint,
	"python3":     (*Node).unzip,
	"resize2fs":   (*Node).resize2fs,
	"restorecon":  func(n *Node, c call) reply { return n.act("restorecon " + c.last()) },
	"sleep":       (*Node).sleep,
	"ssh-keyscan": func(*Node, call) reply { return reply{status: 1} },
	"sshd":        (*Node).sshd,
	"ssh-keygen":  (*Node).sshKeygen,
	"sudo":        (*Node).unknown, // id says that there is no need.
	"systemctl":   (*Node).systemctl,
	"umount":      (*Node).umount,
	"uname":       (*Node).uname,
	"xfs_growfs":  func(*Node, call) reply { return reply{} },
}

// Kernel is the one that a node runs.
const Kernel = "6.1.0-9-amd64"

// Boot is the time on a new node's clock, which only sleep moves on.
var Boot = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// shortestSleep spares the CPU: a script that polls for a minute asks four times.
const shortestSleep = 20 * time.Second

func (n *Node) sleep(c call) reply {
	length, err := time.ParseDuration(c.last() + "s")
	if err != nil {
		return n.unknown(c)
	}
	n.now = n.now.Add(max(length, shortestSleep))
	n.DeployAddons()
	// systemd starts a k3s again that has exited.
	if failure := n.service; failure.isRefusedByDatastore {
		n.service.started = false
		n.Start("k3s")
		if n.service.isRefusedByDatastore {
			n.service.crashingSince = failure.crashingSince
		}
	}
	return reply{}
}

func (n *Node) date(c call) reply {
	moment := n.now
	if text := c.flag("-d"); text != "" {
		var err error
		if moment, err = time.Parse(time.RFC3339Nano, text); err != nil {
			return failed(1, "date: invalid date '%s'", text)
		}
	} else if c.has("-d") {
		moment = moment.Truncate(24 * time.Hour)
	}
	switch c.last() {
	case "+%s":
		return printed("%d\n", moment.Unix())
	case "+%s%N":
		return printed("%d\n", moment.UnixNano())
	}
	return n.unknown(c)
}

func (n *Node) sysctl(c call) reply {
	name, wanted, writes := strings.Cut(c.last(), "=")
	value, exists := n.Sysctls[name]
	switch {
	case !exists:
		return failed(255, "sysctl: cannot stat %s: No such file or directory", name)
	case writes:
		n.Sysctls[name] = wanted
		return n.act("sysctl " + name)
	}
	return printed("%s\n", value)
}

// ip only deletes a link.
func (n *Node) ip(c call) reply {
	if c.flag("link") != "delete" {
		return n.unknown(c)
	}
	n.Remove("/sys/class/net/" + c.last())
	return reply{}
}

func (n *Node) uname(c call) reply {
	switch c.last() {
	case "-n":
		return printed("%s\n", n.Hostname)
	case "-r":
		return printed("%s\n", Kernel)
	case "-m":
		return printed("%s\n", n.Machine)
	}
	return n.unknown(c)
}

func (n *Node) journalctl(c call) reply {
	if c.has("-u") {
		return printed("%s", n.service.log)
	}
	if !c.has("sshd") {
		return n.unknown(c)
	}
	if n.LoginKey == "" {
		return reply{}
	}
	return printed("Accepted publickey for debian from 192.0.2.1 port 50000 ssh2: ED25519 %s\n",
		fingerprint(n.LoginKey))
}

func fingerprint(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(key)
}

// sshKeygen passes over a line that is no key, unless there is no other.
func (n *Node) sshKeygen(c call) reply {
	if c.flag("-lf") != "-" {
		return n.unknown(c)
	}
	var listed reply
	for line := range strings.Lines(c.stdin) {
		if hash := fingerprint(line); hash != "" {
			listed.stdout += "256 " + hash + " no comment (ED25519)\n"
		}
	}
	if listed.stdout == "" {
		return failed(255, "(stdin) is not a public key file.")
	}
	return listed
}

func (n *Node) unzip(c call) reply {
	if c.flag("-m") != "zipfile" {
		return n.unknown(c)
	}
	content := n.Read(c.flag("-e"))
	archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil {
		return failed(1, "zipfile.BadZipFile: File is not a zip file")
	}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		n.must(err)
		n.Write(c.last()+"/"+file.Name, string(content))
	}
	return reply{}
}
