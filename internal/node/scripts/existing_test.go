package scripts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

const (
	registries = "/etc/rancher/k3s/registries.yaml"
	podMount   = "/var/lib/kubelet/pods/1/volumes/nfs"
)

// ownedMachine is somebody's machine, which is to join as the worker.
func ownedMachine(t *testing.T) *scene {
	s := newWorker(t)
	s.set("existing", "true", "script/uninstall", "the script", "mac", "", "size", "", "system-disk", "")
	s.upload["host-key"] = "the key"
	return s
}

func joinedMachine(t *testing.T) *scene {
	s := ownedMachine(t)
	s.succeeds(scripts.Contact)
	s.succeeds(scripts.Install)
	return s
}

// leavingMachine is a controller, in a step of that machine's removal.
func leavingMachine(t *testing.T) *scene {
	s := removedWorker(t)
	s.set("existing", "true")
	return s
}

func (s *scene) showsHostKey() { s.Answer("ssh-keyscan", appAddress+" "+appHostKey+"\n") }

var existingRefusals = []refusal{
	{
		name: "somebody else's machine", step: scripts.CheckMachine, from: ownedMachine, says: "has the hostname",
		at: []string{"check-machine: require_fit"}, arrange: func(s *scene) { s.Hostname = "printer" },
	},
	{
		name: "another k3s, in an adopted cluster", step: scripts.Contact, from: ownedMachine,
		says: "has another k3s or kubelet", at: []string{"nothing was changed on the", `existing)" ] || require_fit`},
		arrange: func(s *scene) { s.Install(version); s.set("adopted", "true") },
	},
	{
		name: "a k3s from after the first contact", step: scripts.Install, from: ownedMachine,
		says: "has another k3s or kubelet", arrange: func(s *scene) { s.succeeds(scripts.Contact); s.Install(version) },
	},
	{
		name: "a change of kind, even in a destroy", step: scripts.Leave, from: leavingWorker, says: "cannot turn from",
		arrange: func(s *scene) { s.set("changes-kind", "true"); s.Write(records+"teardown", thisRun+"\n") },
	},
	{
		name: "a silent machine", step: scripts.Leave, from: leavingMachine, says: "the cluster's token would stay",
		at: []string{"|| require_reachable"}, arrange: func(*scene) {},
	},
	{
		name: "a silent machine whose node moves to another", step: scripts.Leave, from: leavingMachine,
		says: "the cluster's token would stay", arrange: func(s *scene) { s.set("described", "true") },
	},
	{
		name: "a machine's local volume", step: scripts.Leave, from: leavingMachine, says: "whose files stay",
		arrange: func(s *scene) {
			s.showsHostKey()
			s.Answer("get persistentvolumes", "Bound shop/db "+app+"\n")
		},
	},
	{
		name: "an uninstall that failed", step: scripts.Forget, from: leavingMachine, says: "was not taken off it",
		arrange: (*scene).showsHostKey, changes: []string{"node/" + app},
	},
	{
		name: "a reinstalled machine", step: scripts.Confirm, from: changingWorker, says: "join it anew with: this",
		arrange: func(s *scene) { s.set("existing", "true", "join-again", "this") },
	},
	{
		name: "a share that stays mounted", step: scripts.Uninstall, from: joinedMachine, says: "stays mounted",
		arrange: func(s *scene) {
			s.Write(podMount+"/photos", "the owner's")
			s.Attach("/dev/vdb", &fakenode.Disk{MountedAt: podMount, Busy: true})
		},
		changes: []string{"systemctl", "node/" + app},
	},
}

func TestWhatKeepsAMachineFromJoining(t *testing.T) {
	t.Parallel()
	writes := func(file string) func(*scene) { return func(s *scene) { s.Write(file, "x") } }
	for _, c := range []struct {
		arrange func(*scene)
		want    string
	}{
		{func(s *scene) { s.Machine = "aarch64" }, ""},
		{writes("/var/lib/rancher/k3s/storage/pvc-1/table"), ""},
		{writes("/etc/systemd/system/k3s-edge.service"), "has another k3s or kubelet, at /etc/systemd/system/k3s-edge"},
		{writes(server + "token"), "has another k3s or kubelet, at /var/lib/rancher/k3s/server;"},
		{writes("/var/lib/kubelet/config.yaml"), "has another k3s or kubelet, at /var/lib/kubelet;"},
		{func(s *scene) { s.Machine = "armv7l" }, "is armv7l;"},
		{func(s *scene) { s.Remove("/usr/bin/curl") }, "lacks curl"},
		{func(s *scene) { s.Write(fakenode.SSHDConfig, "HostKeyAlgorithms ssh-ed25519\n") }, "no ECDSA host key"},
		{func(s *scene) { s.Write(fakenode.SSHDConfig, "HostKeyAlgorithms ssh-ed25519,ecdsa-sha2-nistp256\n") }, ""},
		{func(s *scene) { s.Write("/proc/cmdline", "quiet cgroup_disable=memory") }, "has no memory cgroup"},
		{func(s *scene) { s.Write("/proc/cgroups", "cpu\t0\t91\t1\nmemory\t0\t91\t0\n") }, "has no memory cgroup"},
		{func(s *scene) { s.Write("/proc/cgroups", "cpu\t0\t91\t0\nmemory\t0\t90\t1\n") }, ""},
		{func(s *scene) { s.Write(records+"existing", "x"); s.Write(records+"cluster", "x") }, "of another cluster"},
	} {
		s := ownedMachine(t)
		c.arrange(s)
		result := s.run(scripts.CheckMachine)
		if (result.Status == 0) != (c.want == "") || !strings.Contains(result.Output, c.want) {
			t.Errorf("got status %d and %q, want %q", result.Status, result.Output, c.want)
		}
		s.expectChanges(result)
	}
}

func TestAMachineThatLeavesIsAsItWas(t *testing.T) {
	for name, sshd := range map[string]string{
		"with drop-ins": "Include /etc/ssh/sshd_config.d/*.conf\n", "without": "HostKey /etc/ssh/mine\nPort 22\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ownedMachine(t)
			owners := map[string]string{
				fakenode.SSHDConfig: sshd, authorized: loginKey, registries: "mine", "/etc/motd": "hello",
				"/etc/rancher/k3s/notes": "mine", "/var/lib/rancher/k3s/storage/pvc-1/table": "rows",
				"/usr/local/bin/ctr": "#!/bin/sh\n", "/mnt/rules": "-A INPUT -j DOCKER\n",
			}
			s.WriteScript("/usr/local/bin/ctr", "")
			for file, content := range owners {
				s.Write(file, content)
			}
			s.Sysctls = map[string]string{"vm.swappiness": "60"}
			s.listKeys(loginKey + otherKey)
			s.upload["file/registries.yaml"], s.upload["os-sysctls"] = "ours", "vm.swappiness = 1"
			s.upload["os-file/etc/motd"], s.upload["os-file/etc/new"] = "0644\nours", "0644\nours"
			written := slices.Concat(s.succeeds(scripts.Contact).Changes, s.succeeds(scripts.Install).Changes)
			s.expectFile(registries, "ours")
			s.expectFile(authorized, loginKey+otherKey)

			s.Write("/sys/class/net/cni0/address", "")
			share := &fakenode.Disk{MountedAt: podMount}
			s.Attach("/dev/vdb", share)
			s.WriteScript("/usr/bin/iptables-save", "echo '-A INPUT -j KUBE-SERVICES' && cat /mnt/rules")
			s.WriteScript("/usr/bin/iptables-restore", "cat >/mnt/restored")
			s.Write(fakenode.SSHDConfig, s.Read(fakenode.SSHDConfig)+"MaxAuthTries 3\n")
			owners[fakenode.SSHDConfig] += "MaxAuthTries 3\n"
			s.succeeds(scripts.Uninstall)

			for file, content := range owners {
				s.expectFile(file, content)
			}
			for _, file := range append(written, "/sys/class/net/cni0", records, "/etc/rancher/node") {
				if _, isOwners := owners[file]; !isOwners && file[0] == '/' && s.Has(file) {
					t.Errorf("%s is left", file)
				}
			}
			s.expectFile("/mnt/restored", owners["/mnt/rules"])
			expect(t, "the sysctl", s.Sysctls["vm.swappiness"], "60")
			expect(t, "the pod's mount", share.MountedAt, "")
			expect(t, "sshd shows our key", slices.Contains(s.SSHD["hostkey"], hostKeyFile), false)
			expect(t, "its kubelet runs", s.node(app).SilentSince.IsZero(), false)
		})
	}
}

func TestAnEditTakesFromAMachineOnlyWhatWasAdded(t *testing.T) {
	t.Parallel()
	s, owners := ownedMachine(t), publicKey("c")
	s.Write(authorized, loginKey+owners)
	s.Write(registries, "mine")
	s.listKeys(loginKey + owners + otherKey)
	s.upload["file/registries.yaml"] = "ours"
	s.succeeds(scripts.Install)
	s.listKeys(loginKey)
	delete(s.upload, "file/registries.yaml")
	s.set("settings", "two")
	s.succeeds(scripts.Install)
	s.expectFile(authorized, loginKey+owners)
	s.expectFile(registries, "mine")
	expect(t, "a key is refused to all accounts", s.Has(revokedFile), false)
}

func TestARevokedKeyGoesFromTheAccountsThatItWasAddedTo(t *testing.T) {
	t.Parallel()
	const earlier = "/home/earlier/.ssh/authorized_keys"
	s := ownedMachine(t)
	s.Write(earlier, loginKey)
	s.Remove(authorized)
	s.Link(authorized, earlier)
	s.listKeys(loginKey + otherKey)
	s.succeeds(scripts.Install)
	s.expectFile(earlier, loginKey+otherKey)

	// The new sshUser has that key from its owner.
	s.Remove(authorized)
	s.Write(authorized, loginKey+otherKey)
	s.listKeys(loginKey)
	s.succeeds(scripts.Install)
	s.expectFile(earlier, loginKey)
	s.expectFile(authorized, loginKey+otherKey)
}

func TestTheOwnersContainersKeepTheirNetwork(t *testing.T) {
	t.Parallel()
	published := func(network, chain string) string {
		return ":" + chain + " - [0:0]\n-A " + chain + " -p tcp -j CNI-HOSTPORT-SETMARK\n" +
			`-A CNI-HOSTPORT-DNAT -m comment --comment "dnat name: \"` + network + `\" id: \"1\"" -j ` + chain + "\n"
	}
	const podman, cilium = "/etc/cni/net.d/87-podman.conflist", "/etc/cni/net.d/05-cilium.conflist"
	owners := "-A PREROUTING -j CNI-HOSTPORT-DNAT\n" + published("podman", "CNI-DN-0a")
	s := joinedMachine(t)
	s.Write("/mnt/rules", owners+published("cbr0", "CNI-DN-1b")+published("cbr0", "CNI-DN-2c"))
	s.WriteScript("/usr/bin/iptables-save", "cat /mnt/rules")
	s.WriteScript("/usr/bin/iptables-restore", "cat >/mnt/restored")
	s.Write(cilium, "ours")
	s.Write(podman+".cilium_bak", "mine")
	s.succeeds(scripts.Uninstall)
	s.expectFile("/mnt/restored", owners)
	s.expectFile(podman, "mine")
	expect(t, "Cilium's file stays", s.Has(cilium), false)
}

func TestTheOwnersLinksStay(t *testing.T) {
	t.Parallel()
	s := ownedMachine(t)
	s.Write("/mnt/kubelet/lost+found/1", "the disk's")
	s.Write("/mnt/logs/mine", "the owner's")
	for link, folder := range map[string]string{"/var/lib/kubelet": "/mnt/kubelet", "/var/log/pods": "/mnt/logs"} {
		s.Write(link, "")
		s.Remove(link)
		s.Link(link, folder)
	}
	s.succeeds(scripts.Install)
	s.Write("/mnt/kubelet/pods/1", "ours")
	s.succeeds(scripts.Uninstall, "/var/log/pods is a link")
	for file, stays := range map[string]bool{
		"/var/lib/kubelet": true, "/mnt/kubelet/lost+found/1": true, "/mnt/kubelet/pods": false,
		"/var/log/pods": true, "/mnt/logs/mine": true,
	} {
		expect(t, file+" stays", s.Has(file), stays)
	}
}

func TestTheOwnersKubectlStaysEvenIfItCannotRun(t *testing.T) {
	t.Parallel()
	s := ownedMachine(t)
	s.Write("/usr/local/bin/kubectl", "the owner's")
	s.succeeds(scripts.Contact)
	s.succeeds(scripts.Install)
	expect(t, "it is the owner's", s.Read("/usr/local/bin/kubectl") == "the owner's", true)
}

func TestNoTokenStaysOnAMachineWhoseStepWasKilled(t *testing.T) {
	t.Parallel()
	s := joinedMachine(t)
	s.Write(joinFile+".new", "token: agent-password")
	s.Write("/etc/rancher/k3s/config.yaml.d/.cdk3s-new", goodConfig)
	s.succeeds(scripts.Uninstall)
	expect(t, "k3s's settings stay", s.Has("/etc/rancher"), false)
}

// Nothing logs in once that key has gone, so no later step would finish what a kill has left.
func TestTheTokenLeavesBeforeTheHostKey(t *testing.T) {
	t.Parallel()
	s := joinedMachine(t)
	expect(t, "it has the record", s.Has(records+"applied"), true)
	stays := true
	s.Before("systemctl reload", func() { stays = s.Has(records + "applied") })
	s.succeeds(scripts.Uninstall)
	expect(t, "the record with the token stays", stays, false)
}

func TestAMachineWithoutAFolderForTerraformsScripts(t *testing.T) {
	t.Parallel()
	s := ownedMachine(t)
	s.Remove(fakenode.Home + "/.ssh")
	output := s.Run(scripts.Inspect, map[string]string{"existing": "true", "unit": "k3s-agent"}).Output
	expect(t, "it is told", strings.Contains(output, "obstacle has no folder .ssh"), true)
}

func TestARaspberryPiRestartsOnlyForAKernelOfItsOwnModel(t *testing.T) {
	t.Parallel()
	s := joinedMachine(t)
	s.Answer("uname -r", "6.6.51+rpt-rpi-2712\n")
	s.Write("/boot/vmlinuz-6.6.51+rpt-rpi-2712", "")
	s.Write("/boot/vmlinuz-6.6.51+rpt-rpi-v8", "")
	s.succeeds(scripts.Patch, "needs no restart")
	s.Write("/boot/vmlinuz-6.6.62+rpt-rpi-2712", "")
	s.succeeds(scripts.Patch, "needs a restart")
}

func TestAfterOnlyAContactTheOwnersLaterK3sStays(t *testing.T) {
	t.Parallel()
	s := ownedMachine(t)
	s.succeeds(scripts.Contact)
	s.Install(version)
	s.succeeds(scripts.Uninstall)
	expect(t, "k3s stays", s.Has(k3sFile), true)
	expect(t, "the host key stays", s.Has(hostKeyFile), false)
}

func TestOnlyTheMachineInTheStateIsUninstalled(t *testing.T) {
	t.Parallel()
	s := ownedMachine(t)
	s.succeeds(scripts.Contact)
	s.expectChanges(s.run(scripts.Wipe), "sh the script\n")
	s.set("machine", "an earlier one")
	s.expectChanges(s.run(scripts.Wipe))
}

func TestAMachinesDisksAreNoLoss(t *testing.T) {
	t.Parallel()
	s := askedWorker(t)
	s.Write("/srv/data/file", "x")
	s.Attach(scsi+"2", &fakenode.Disk{})
	s.Write(records+"existing", "mac\n")
	expect(t, "what it tells", strings.TrimSpace(s.succeeds(scripts.TellData).Output), "")
}

func TestAMachineIsDrainedAsItLeaves(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*scene){
		"it answers":         (*scene).showsHostKey,
		"it is named":        func(s *scene) { s.set("discards-data", "true") },
		"it is to join anew": func(s *scene) { s.set("described", "true", "rejoins", "true") },
		"in a destroy":       func(s *scene) { s.Write(records+"teardown", thisRun+"\n"); s.node(app).Budget = true },
	} {
		s := leavingMachine(t)
		arrange(s)
		expect(t, name, slices.Contains(s.succeeds(scripts.Leave).Changes, "drain "+app), true)
	}
}
