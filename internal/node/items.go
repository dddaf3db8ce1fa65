package node

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/internal/node/addons"
)

// Item is the name of a value, of a part of one, or of a reading in scripts/lib/readings.sh.
// It is what a plan changes on a node, and what can drift there.
type Item string

// Digests has a salted digest of each value that a node is told. It is empty for one that only the apply knows.
type Digests map[Item]string

// ChangesTo lists the items that are new, gone or different. A value is left out where one of its parts is listed.
func (before Digests) ChangesTo(after Digests) []Item {
	items := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(items)
	items = slices.DeleteFunc(slices.Compact(items), func(item Item) bool {
		return after[item] != "" && after[item] == before[item]
	})
	wholes := map[Item]bool{}
	for _, item := range items {
		wholes[item.kind().whole] = true
	}
	return slices.DeleteFunc(items, func(item Item) bool { return wholes[item] })
}

// kind says how to speak of the items whose names start alike.
type kind struct {
	start string
	// noun comes before the rest of the name. set and unset are formats for the two together.
	noun, set, unset string
	// whole is the value that these are parts of.
	whole    Item
	restarts bool
}

const (
	commandStart = "os-command/"
	keyStart     = "key/"
	secretStart  = "secret-key/"
)

// kinds are tried in order. An item of no kind goes by its own name.
var kinds = []kind{
	{start: "file/cdk3s/environment", noun: "the proxy", set: "set %s", unset: "unset %s", restarts: true},
	{start: "file/", noun: "file " + EtcFolder, set: "write %s", unset: "remove %s", restarts: true},
	{start: "k3s-file/", noun: "file /", set: "write %s", unset: "remove %s", restarts: true},
	{
		start: "setting/", noun: "setting ", set: "%s", unset: "unset %s", restarts: true,
		whole: "file/config.yaml.d/50-cdk3s.yaml",
	},
	{start: "os-file/", noun: "file /", set: "write %s", unset: "remove %s"},
	{start: "package/", noun: "package ", set: "install %s", unset: "no longer require %s", whole: "os-packages"},
	{start: "module/", noun: "module ", set: "load %s", unset: "no longer load %s", whole: "os-modules"},
	{start: "sysctl/", noun: "sysctl ", set: "set %s", unset: "reset %s", whole: "os-sysctls"},
	{start: commandStart, noun: "command ", set: "run %s", unset: "forget %s"},
	{start: "mount/", noun: "mount "},
	{start: keyStart, noun: "the SSH key "},
	{start: secretStart, noun: "key ", set: "set %s", unset: "remove %s"},
	{start: "addon/", noun: "the file of add-on "},
	{start: "encoded-addon/", noun: "the file of add-on "},
}

// nouns are for the values whose names a user does not know.
var nouns = map[Item]string{
	"binary": "the program k3s", "revoked-keys": "sshd's list of revoked keys",
	"keys": "the SSH keys", "keys-listed": "the SSH keys",
	"server-token": "the tokens", "agent-token": "the tokens", "join-token": "the tokens",
	"earlier-tokens": "the tokens",
	"download-url":   "k3s.download.url", "download-images": "k3s.download.images", "checksums": "k3s.download.sha256",
	"os-packages": "os.packages", "os-modules": "os.modules", "os-sysctls": "os.sysctls",
	"mac": "the record of its MAC address", "size": "its cores or memory", "system-disk": "its system disk",
	"disks": "its data disks", "disk-count": "its data disks", "disk-options": "its disks' options",
	"snapshot-name": "the name of scheduled snapshots", "needs-etcd": "the need for etcd",
	"as-is": "the takeover of its settings", "ssh-user": "its SSH user",
	"reports-disks": "the service that reports its disks",
}

func (i Item) kind() kind {
	if at := slices.IndexFunc(kinds, func(k kind) bool { return strings.HasPrefix(string(i), k.start) }); at >= 0 {
		return kinds[at]
	}
	return kind{set: "update %s", unset: "update %s"}
}

// String names the item for a user.
func (i Item) String() string {
	if noun, has := nouns[i]; has {
		return noun
	}
	k := i.kind()
	name := strings.TrimPrefix(string(i), k.start)
	switch {
	case k.start == keyStart:
		wire, _ := base64.StdEncoding.DecodeString(name)
		sum := sha256.Sum256(wire)
		name = "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
	case k.start == commandStart:
		name = strings.TrimLeft(name, "0")
	case k.start == secretStart:
		_, name, _ = strings.Cut(name, "/")
	case i.IsAddon():
		name = addons.NameOf(name)
	}
	return k.noun + name
}

// Edit says what a node does with a value, given the digests that it is to have.
func (i Item) Edit(after Digests) string {
	switch digest, stays := after[i]; {
	case !stays:
		return fmt.Sprintf(i.kind().unset, i)
	case digest == "":
		return fmt.Sprintf(i.kind().set, i) + " if the apply finds it changed"
	}
	return fmt.Sprintf(i.kind().set, i)
}

// Restarts reports whether k3s reads the item only at its start.
func (i Item) Restarts() bool { return i.kind().restarts }

// IsAddon reports whether the item is an add-on's file, or follows from one.
func (i Item) IsAddon() bool {
	start := i.kind().start
	return start == secretStart || strings.HasSuffix(start, "addon/") || i == "charts" || i == "storage-classes"
}

// IsCommand reports whether the item is one of os.commands.
func (i Item) IsCommand() bool { return i.kind().start == commandStart }

// KeyItem gives the item of an SSH key, by its base64 part. Its name has the fingerprint that ssh-keygen -l prints.
func KeyItem(key string) Item { return Item(keyStart + key) }

// SecretKeysOf gives the start of the items that are the keys of an add-on's Secret.
func SecretKeysOf(addon string) string { return secretStart + addon + "/" }
