package proxmox

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/internal/proxmox/pve"
)

// dialect is what sets one provider apart, short of the VM's arguments.
type dialect struct {
	name, source, vmType string
	// endpointKey and insecureKey are the provider's arguments, and
	// endpointPath is what it wants after the port.
	endpointKey, insecureKey, endpointPath string

	// What Proxmox allows, less what the provider refuses.
	tag, resourcePool                    nameRule
	cpuTypes                             []string
	maxCores, maxMemoryMiB, maxExtraNICs int
	customCPUs, images, plainHTTP        bool
	haRules, movesCloudInit              bool
}

// nameRule is the form of one kind of name.
type nameRule struct {
	pattern *regexp.Regexp
	wanted  string
}

func rule(pattern, wanted string) nameRule {
	return nameRule{regexp.MustCompile("^(?:" + pattern + ")$"), wanted}
}

var (
	hostRule    = rule(`(?i)[a-z0-9]([a-z0-9-]*[a-z0-9])?`, "the node's short name, as Proxmox lists it: letters, digits and inner hyphens")
	storageRule = rule(`(?i)[a-z][a-z0-9_.-]*[a-z0-9]`, "a storage ID, such as local-lvm: a letter, then letters, digits and inner _ . -")
	bridgeRule  = rule(`[-.\w]+`, "a bridge's name, such as vmbr0: letters, digits and _ . -")
	mappingRule = rule(`(?i)[a-z][a-z0-9_-]+`, "the name of a PCI mapping from Datacenter > Resource Mappings")
	sha256Rule  = rule(`(?i)[0-9a-f]{64}`, "the 64 hexadecimal digits from the image's SHA256SUMS")
)

// cpuTypes are the 64-bit types that both providers pass on unchanged.
var cpuTypes = strings.Fields(`host max x86-64-v2 x86-64-v2-AES x86-64-v3 x86-64-v4 kvm64 qemu64
	Broadwell Broadwell-IBRS Broadwell-noTSX Broadwell-noTSX-IBRS Cascadelake-Server Cascadelake-Server-noTSX
	Conroe Cooperlake core2duo EPYC EPYC-IBPB EPYC-Milan EPYC-Rome EPYC-Rome-v2 EPYC-v3
	Haswell Haswell-IBRS Haswell-noTSX Haswell-noTSX-IBRS Icelake-Client Icelake-Client-noTSX Icelake-Server
	Icelake-Server-noTSX Icelake-Server-v3 Icelake-Server-v4 Icelake-Server-v5 Icelake-Server-v6
	IvyBridge IvyBridge-IBRS KnightsMill Nehalem Opteron_G1 Opteron_G2 Opteron_G3 Opteron_G4 Opteron_G5 phenom
	SandyBridge SandyBridge-IBRS SapphireRapids Skylake-Client Skylake-Client-IBRS Skylake-Client-noTSX-IBRS
	Skylake-Client-v4 Skylake-Server Skylake-Server-IBRS Skylake-Server-noTSX-IBRS Skylake-Server-v4
	Skylake-Server-v5 Westmere Westmere-IBRS`)

var telmateDialect = dialect{
	name: "telmate", source: "telmate/proxmox", vmType: "proxmox_vm_qemu",
	endpointKey: "pm_api_url", insecureKey: "pm_tls_insecure", endpointPath: pve.APIPath,

	tag:          rule(`[a-z0-9_][a-z0-9_.-]{0,123}`, "up to 124 lowercase letters, digits and _ . -, with no . or - first"),
	resourcePool: rule(`[\w-]+`, "letters, digits, _ and -, since Telmate takes only those"),
	cpuTypes:     slices.Concat(cpuTypes, []string{"EPYC-Milan-v2"}),
	maxCores:     128, maxMemoryMiB: 4178944, maxExtraNICs: 15,
	plainHTTP: true,
}

var bpgDialect = dialect{
	name: "bpg", source: "bpg/proxmox", vmType: "proxmox_virtual_environment_vm",
	endpointKey: "endpoint", insecureKey: "insecure",

	tag:          rule(`[a-z0-9_][a-z0-9_+.-]*`, "lowercase letters, digits and _ + . -, with no + . or - first"),
	resourcePool: rule(`[\w.-]+(/[\w.-]+){0,2}`, "letters, digits and _ . -, with / between nested pools"),
	cpuTypes: slices.Concat(cpuTypes, strings.Fields(`Cascadelake-Server-v2 Cascadelake-Server-v4 Cascadelake-Server-v5
		Cooperlake-v2 EPYC-Genoa EPYC-Rome-v3 EPYC-Rome-v4 EPYC-v4 Nehalem-IBRS Penryn`)),
	maxCores: 2304, maxMemoryMiB: 268435456, maxExtraNICs: 7,
	customCPUs: true, images: true, haRules: true, movesCloudInit: true,
}

// item is the path of one of a VM's repeated blocks.
func item(blocks string, index int) string { return fmt.Sprintf("%s[%d]", blocks, index) }
