package fakenode

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	k3sFile    = "/usr/local/bin/k3s"
	serverDir  = "/var/lib/rancher/k3s/server"
	walFile    = serverDir + "/db/etcd/member/wal/0.wal"
	sqliteFile = serverDir + "/db/state.db"
	// listenerFile is left by a restore that failed, and signed by a temporary CA.
	listenerFile = serverDir + "/tls/dynamic-cert.json"
	k3sConfig    = "/etc/rancher/k3s/config.yaml"
	adminConfig  = "/etc/rancher/k3s/k3s.yaml"
	agentConfig  = "/var/lib/rancher/k3s/agent/kubelet.kubeconfig"
)

// service is the unit k3s or k3s-agent.
type service struct {
	// started is true from a start to the next stop, and active once k3s is up.
	// Until then a k3s that runs is activating.
	started, active, activating bool
	crashingSince               time.Time
	isRefusedByDatastore        bool
	// login is the server token that it started with.
	log, login string
}

func (s service) subState() string {
	switch {
	case s.activating:
		return "start"
	case s.active:
		return "running"
	case s.started:
		return "auto-restart"
	}
	return "dead"
}

// Install puts a release of k3s on the node.
func (n *Node) Install(version string) {
	n.t.Helper()
	n.writeProgram(k3sFile, binary(version, n.arch()))
}

func (n *Node) arch() string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[n.Machine]
}

// installed returns the version of k3s, if there is one that can run here.
func (n *Node) installed() (version string, ok bool) {
	content, _ := n.root.ReadFile(k3sFile[1:])
	version, arch, _ := strings.Cut(strings.TrimPrefix(string(content), stubScript+"# "), " ")
	return version, arch != "" && arch == n.arch()
}

type settings struct {
	Server      string `yaml:"server"`
	Token       string `yaml:"token"`
	AgentToken  string `yaml:"agent-token"`
	ClusterInit bool   `yaml:"cluster-init"`
	S3          bool   `yaml:"etcd-s3"`
	S3Bucket    string `yaml:"etcd-s3-bucket"`
	S3SecretKey string `yaml:"etcd-s3-secret-key"`
	S3CA        string `yaml:"etcd-s3-endpoint-ca"`
	Log         string `yaml:"log"`
	isBad       bool
}

// settings reads a file and then its drop-ins, as k3s's pkg/configfilearg does.
func (n *Node) settings(config string) settings {
	var s settings
	files, _ := fs.Glob(n.root.FS(), config[1:]+".d/*.yaml")
	if n.Has(config) {
		files = slices.Insert(files, 0, config[1:])
	}
	for _, file := range files {
		content := n.Read("/" + file)
		if yaml.Unmarshal([]byte(content), &s) != nil || n.BadSetting != "" && strings.Contains(content, n.BadSetting) {
			s.isBad = true
		}
	}
	return s
}

// Start starts the unit k3s or k3s-agent. What k3s then does follows from the
// node's data and settings, in the order of its pkg/cluster/managed.go.
func (n *Node) Start(unit string) {
	n.t.Helper()
	if n.service.started {
		return
	}
	n.service = service{started: true}
	config := n.settings(k3sConfig)
	version, runs := n.installed()
	server, _ := url.Parse(config.Server)
	isNew := !n.Has(walFile) && !n.Has(agentConfig)
	if unit == "k3s" && runs && !config.isBad && (!isNew || config.Server == "") {
		if fatal := n.reconcile(config); fatal != "" {
			n.service = service{
				started: true, crashingSince: n.now, isRefusedByDatastore: true,
				log: fmt.Sprintf("level=fatal msg=%q\n", fatal),
			}
			return
		}
	}
	hasUnusableData := n.Has(listenerFile) && !n.Has(walFile) || n.Has(serverDir+"/db/etcd/tombstone")
	joins := isNew && (config.Server != "" || unit != "k3s")
	switch {
	case !runs, config.isBad, hasUnusableData, joins && n.Cluster.Servers[server.Hostname()] != Serving:
		n.service.crashingSince = n.now
		n.service.log = fmt.Sprintf("level=fatal msg=\"cannot start with token %s\"\n", config.Token)
		return
	case unit != "k3s":
		n.Cluster.AddWorker(n.Hostname, version).Ready = !n.Cluster.NoCNI
		n.service.activating = n.Cluster.NoCNI
	case n.Has(walFile) || config.Server != "" || config.ClusterInit:
		n.Remove(sqliteFile)
		n.Write(walFile, "wal")
		n.Cluster.AddController(n.Hostname, n.Address, version)
	default:
		n.Write(sqliteFile, "rows")
		n.Cluster.AddWorker(n.Hostname, version)
		n.Cluster.Servers[n.Address] = Serving
	}
	if unit == "k3s" {
		n.Write(serverDir+"/token", fullToken("server", config.Token))
		n.Write(serverDir+"/agent-token", fullToken("node", cmp.Or(config.AgentToken, config.Token)))
		n.Write(adminConfig, "admin")
	}
	n.Write(agentConfig, "kubelet")
	n.service.active = true
}

func fullToken(user, token string) string {
	return "K10" + strings.Repeat("ab", 32) + "::" + user + ":" + password(token) + "\n"
}

// Stop stops k3s. Its Node stays Ready, as it does for a while.
func (n *Node) Stop() {
	if node := n.Cluster.Nodes[n.Hostname]; node != nil && n.service.active {
		node.SilentSince = n.now.Add(-time.Second)
	}
	delete(n.Cluster.Servers, n.Address)
	n.service = service{log: n.service.log}
}

func (n *Node) systemctl(c call) reply {
	verb := c.args[slices.IndexFunc(c.args, func(arg string) bool { return arg[0] != '-' })]
	switch {
	case verb == "daemon-reload", verb == "kill":
	case verb == "reload":
		return n.reloadSSHD(c)
	case strings.HasPrefix(verb, "is-") && !strings.HasPrefix(c.last(), "k3s"):
		if slices.Contains(n.Units, c.last()) {
			return reply{}
		}
		return reply{status: 4}
	case verb == "is-active" && n.service.active && !n.service.activating:
		return reply{}
	case verb == "is-active":
		return reply{status: 3}
	case c.flag("-p") == "SubState":
		return printed("%s\n", n.service.subState())
	case c.flag("-p") == "NeedDaemonReload":
		return printed("no\n")
	case c.flag("-p") == "NRestarts" && n.service.crashingSince.IsZero():
		return printed("0\n")
	case c.flag("-p") == "NRestarts":
		return printed("%d\n", n.now.Sub(n.service.crashingSince)/(5*time.Second))
	case !n.Has("/etc/systemd/system/" + c.last() + ".service"):
		return failed(5, "Failed to %s %s.service: Unit not found.", verb, c.last())
	case verb == "enable" && c.has("--now") && !strings.HasPrefix(c.last(), "k3s"):
		n.Units = append(n.Units, c.last())
	case verb == "stop" && !strings.HasPrefix(c.last(), "k3s"):
		n.Units = slices.DeleteFunc(n.Units, func(unit string) bool { return unit == c.last() })
	case verb == "reset-failed", verb == "start" && n.service.started:
		return reply{}
	case verb == "start":
		n.Start(c.last())
	case verb == "stop", verb == "disable" && c.has("--now"):
		n.Stop()
	case verb != "enable":
		return n.unknown(c)
	}
	return n.act("systemctl " + verb)
}

func (n *Node) k3s(c call) reply {
	version, runs := n.installed()
	switch {
	case !runs:
		return failed(126, "k3s: Exec format error")
	case c.args[0] == "--version":
		return printed("k3s version %s (0a1b2c3d)\ngo version go1.26.0\n", version)
	case c.args[0] == "kubectl":
		return n.kubectl(c)
	case c.args[0] == "secrets-encrypt":
		return n.act("secrets-encrypt " + c.last())
	case c.flag("etcd-snapshot") == "save" && c.has("--help"):
		if n.LacksS3Retention {
			return printed("   --s3-region value, --etcd-s3-region value\n")
		}
		return printed("   --s3-retention value, --etcd-s3-retention value\n")
	case n.LacksS3Retention && c.flag("--etcd-s3-retention") != "":
		return failed(1, "flag provided but not defined: -etcd-s3-retention")
	case c.flag("etcd-snapshot") == "save":
		return n.saveSnapshot(c)
	case c.args[0] == "server" && c.has("--cluster-reset"):
		return n.reset(c.flag("--cluster-reset-restore-path"))
	}
	return n.unknown(c)
}

// saveSnapshot follows k3s's pkg/etcd/snapshot_handler.go: the server takes the
// S3 settings from the command alone, and tries the bucket before it saves. A
// save or an upload that fails after that shows only in a missing line.
func (n *Node) saveSnapshot(c call) reply {
	if !n.service.active || !n.Cluster.hasQuorum() {
		return failed(1, `level=fatal msg="see server log for details"`)
	}
	config, copies := n.settings(cmp.Or(c.configFile, c.flag("--config"), k3sConfig)), 1
	if config.S3 {
		bucket, trusted := n.Cluster.Buckets[config.S3Bucket], ""
		if file := cmp.Or(c.flag("--etcd-s3-endpoint-ca"), config.S3CA); file != "" {
			if !n.Has(file) {
				return failed(1,
					`level=fatal msg="failed to initialize S3 client: open %s: no such file or directory"`, file)
			}
			trusted = n.Read(file)
		}
		if bucket == nil || bucket.SecretKey != config.S3SecretKey || bucket.CA != trusted {
			return failed(1,
				`level=fatal msg="failed to initialize S3 client: failed to test for existence of bucket %s"`,
				config.S3Bucket)
		}
		if !bucket.ReadOnly {
			bucket.Snapshots, copies = append(bucket.Snapshots, c.flag("--name")), 2
		}
		if keep, _ := strconv.Atoi(cmp.Or(c.flag("--etcd-s3-retention"), "5")); keep > 0 && !n.LacksS3Retention {
			bucket.prune(c.flag("--name"), keep)
		}
	}
	n.Write(serverDir+"/db/snapshots/"+c.flag("--name"), Snapshot)
	if config.Log != "" && !c.has("--alsologtostderr") {
		return reply{}
	}
	return reply{
		stderr: strings.Repeat(fmt.Sprintf("level=info msg=\"Snapshot %s saved.\"\n", c.flag("--name")), copies),
	}
}

// prune is SnapshotRetention of k3s's pkg/etcd/s3/s3.go, which keeps the newest of all that have the prefix.
func (b *Bucket) prune(prefix string, keep int) {
	for i := len(b.Snapshots) - 1; i >= 0; i-- {
		if !strings.HasPrefix(b.Snapshots[i], prefix) {
			continue
		}
		keep--
		if keep < 0 {
			b.Snapshots = slices.Delete(b.Snapshots, i, i+1)
		}
	}
}

// Snapshot is the content of a file that k3s can restore. The objects of the
// Cluster stand for what it holds.
const Snapshot = "an etcd snapshot"

// reset is that of the releases which cannot take a .zip. Its status is 0 also
// when it fails. Only a local file is found.
func (n *Node) reset(file string) reply {
	isSnapshot := path.IsAbs(file) && n.Has(file) && n.Read(file) == Snapshot
	if !isSnapshot || n.service.started || n.settings(k3sConfig).Server != "" {
		n.Write(listenerFile, "certificate")
		return failed(0, `level=error msg="Shutdown request received: cannot restore %s"`, file)
	}
	n.Write(walFile, "wal")
	n.Cluster.Members = nil
	n.Cluster.Bootstrap = n.Cluster.SnapshotBootstrap
	if n.reconcile(n.settings(k3sConfig)) == otherToken {
		n.Write(listenerFile, "certificate")
		return failed(1, "level=fatal msg=%q", otherToken)
	}
	return failed(0,
		`level=error msg="Managed etcd cluster membership has been reset, restart without --cluster-reset flag now."`)
}
