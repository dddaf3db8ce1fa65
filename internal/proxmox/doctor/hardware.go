package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/luthermonson/go-proxmox"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe"
	"github.com/cdk3s/cdk3s/internal/describe/suggest"
)

const (
	mib, gib = 1 << 20, 1 << 30
	usualMTU = 1500
)

type storage struct {
	Storage, Type, Content string
	Active, Shared         api.IntOrBool
	Avail                  float64
}

// rawOnly are the types of storage that hold no qcow2 file.
var rawOnly = []string{"lvmthin", "zfspool", "zfs", "rbd", "iscsi", "iscsidirect", "btrfs"}

func (e *exam) storagesOf(name string) map[string]storage {
	h := e.hosts[name]
	if h.storages == nil {
		h.storages = map[string]storage{}
		for _, s := range get[[]storage](e, "/nodes/"+name+"/storage?enabled=1", "storage", "type") {
			h.storages[s.Storage] = s
		}
	}
	return h.storages
}

// storageFor returns a host's storage if it can take the content.
func (e *exam) storageFor(field, host, name, content string) (storage, bool) {
	if !e.need("/storage/"+name, "Datastore.AllocateSpace", "Datastore.Audit") {
		return storage{}, false
	}
	var suitable []string
	for _, other := range describe.SortedKeys(e.storagesOf(host)) {
		if slices.Contains(strings.Split(e.storagesOf(host)[other].Content, ","), content) {
			suitable = append(suitable, other)
		}
	}
	s, exists := e.storagesOf(host)[name]
	switch {
	case !exists && len(suitable) == 0:
		e.ErrorOnce(field, "host %s has no storage %q, nor any with the content type %s; add one under Datacenter > Storage", host, name, content)
	case !exists:
		e.ErrorOnce(field, "host %s has no storage %q; %s", host, name, suggest.Remedy(name, suitable))
	case !slices.Contains(suitable, name):
		e.ErrorOnce(field, "the storage %s does not take the content type %s; choose another, or run: pvesm set %[1]s --content %[3]s,%[2]s", name, content, s.Content)
	case !bool(s.Active):
		e.ErrorOnce(field, "the storage %s is not active on %s; bring it online, or choose another", name, host)
	default:
		return s, true
	}
	return s, false
}

// checkStorages checks the storages of new VMs, and the space on them.
func (e *exam) checkStorages() {
	type demand struct {
		field   string
		storage storage
		gib     int
	}
	demands := map[string]*demand{}
	for _, node := range e.newNodes() {
		for i, disk := range disksOf(node) {
			field := e.storageField(node, i-1)
			s, ok := e.storageFor(field, node.Host, disk.Storage, "images")
			if !ok {
				continue
			}
			if e.Config.DiskFormat == "qcow2" && slices.Contains(rawOnly, s.Type) {
				e.ErrorOnce("proxmox.diskFormat", "the storage %s is of type %s, which holds no qcow2; use raw", s.Storage, s.Type)
			}
			place := s.Storage
			if !s.Shared {
				place += " on " + node.Host
			}
			demands[place] = cmp.Or(demands[place], &demand{field: field, storage: s})
			demands[place].gib += disk.SizeGiB
		}
	}
	for _, place := range describe.SortedKeys(demands) {
		if d := demands[place]; float64(d.gib)*gib > d.storage.Avail {
			e.ErrorOnce(d.field, "too little space: new disks take up to %d GiB, and %s has %d GiB free; use smaller disks or another storage",
				d.gib, place, int(d.storage.Avail/gib))
		}
	}
}

// storageField names where a data disk's storage was written, or for -1 the
// system disk's.
func (e *exam) storageField(node spec.Node, dataDisk int) string {
	pool, field := e.poolOf(node)
	own, ownField := pool.Nodes[node.Name], field+".nodes."+node.Name
	disks, disksField := pool.DataDisks, field
	if own.DataDisks != nil {
		disks, disksField = own.DataDisks, ownField
	}
	switch {
	case dataDisk >= 0 && disks[dataDisk].Storage != "":
		return fmt.Sprintf("%s.dataDisks[%d].storage", disksField, dataDisk)
	case own.Storage != "":
		return ownField + ".storage"
	case pool.Storage != "":
		return field + ".storage"
	}
	return "proxmox.storage"
}

type bridge struct {
	Iface, Type string
	MTU         api.StringOrInt
}

func (e *exam) checkBridges() {
	bridges := map[string][]bridge{}
	for _, node := range e.Nodes {
		host := e.hostOf(node)
		if e.hosts[host] == nil || node.AdoptedFrom != "" {
			continue
		}
		if _, known := bridges[host]; !known {
			bridges[host] = get[[]bridge](e, "/nodes/"+host+"/network?type=any_bridge", "iface")
		}
		e.checkCard("proxmox", host, bridges[host], spec.NIC{Bridge: e.Config.Bridge, VLAN: e.Config.VLAN, MTU: e.Config.MTU})
		_, pool := e.poolOf(node)
		for i, nic := range node.ExtraNICs {
			e.checkCard(fmt.Sprintf("%s.extraNICs[%d]", pool, i), host, bridges[host], nic)
		}
	}
}

func (e *exam) checkCard(field, host string, bridges []bridge, nic spec.NIC) {
	var names []string
	var found bridge
	for _, b := range bridges {
		if names = append(names, b.Iface); b.Iface == nic.Bridge {
			found = b
		}
	}
	path := "/sdn/zones/localnetwork/" + nic.Bridge
	// An SDN network has its privileges under a zone of its own.
	allowed := found.Type == "vnet" || nic.VLAN != 0 && e.has(fmt.Sprint(path, "/", nic.VLAN), "SDN.Use") || e.need(path, "SDN.Use")
	switch {
	case allowed && found.Iface == "":
		slices.Sort(names)
		e.ErrorOnce(field+".bridge", "host %s has no bridge %q; %s", host, nic.Bridge, suggest.Remedy(nic.Bridge, names))
	case found.MTU != 0 && nic.MTU > int(found.MTU):
		e.ErrorOnce(field+".mtu", "%d is more than the %d of %s on %s, so the VMs would not start; use 1 for the bridge's", nic.MTU, found.MTU, nic.Bridge, host)
	case found.Iface != "" && found.MTU == 0 && nic.MTU > usualMTU:
		e.WarnOnce(field+".mtu", "%s on %s sets no MTU, and the VMs do not start if it has less than %d; set it there, or use 1 for the bridge's", nic.Bridge, host, nic.MTU)
	}
}

// hostOf is where a node's VM is, or would be made.
func (e *exam) hostOf(node spec.Node) string {
	if vm := e.own[node.Name]; vm != nil {
		return vm.Node
	}
	return node.Host
}

func (e *exam) checkCapacity() {
	wanted := map[string]int{}
	for _, node := range e.Nodes {
		h := e.hosts[e.hostOf(node)]
		if h == nil {
			continue
		}
		if h.MaxCPU != 0 && uint64(node.Cores) > h.MaxCPU {
			e.ErrorOnce(e.fieldOf(node, "cores", func(o spec.Override) bool { return o.Cores != 0 }),
				"%d cores are more than host %s has, so the VM would not start; use at most %d", node.Cores, h.Node, h.MaxCPU)
		}
		more := node.MemoryMiB
		switch vm := e.own[node.Name]; {
		case vm == nil || vm.Status == "stopped":
		case vm.Status == "running":
			more = max(more-int(vm.MaxMem/mib), 0)
		default:
			more = 0 // Just made, and not yet in the list's figures.
		}
		wanted[h.Node] += more
	}
	for _, name := range describe.SortedKeys(wanted) {
		h := e.hosts[name]
		if free := max(int(h.MaxMem/mib)-int(h.Mem/mib), 0); h.MaxMem == 0 {
			e.Warnf("proxmox.hosts", "the cores and the memory of %s were not checked; grant %s Sys.Audit on /nodes/%[1]s", name, e.client.Account)
		} else if wanted[name] > free {
			e.ErrorOnce("proxmox.hosts", "too little memory: the VMs take %d MiB more on %s, which has %d MiB free; lower memoryMiB, or add a host", wanted[name], name, free)
		}
	}
}
