package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

const doctorDescription = `name: k3s
k3s: {version: v1.36.4+k3s1}
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1}
controllers: {count: 1, firstAddress: 192.0.2.10, firstVMID: 200}
workers: {app: {count: 2, firstAddress: 192.0.2.20}}
proxmox: {provider: telmate, hosts: [pve, pve2], template: 9000}
`

type doctorCase struct {
	name string
	// edit has pairs of old and new text for the description.
	edit, env []string
	// without and with change the documented role.
	without, with []string
	// says is in the only finding. Without it, there must be none.
	says string
}

func newDoctorSite(t *testing.T, major int) *site.Site {
	s := site.New(t, site.Options{NoGuests: true, Proxmox: pve.Options{
		Major: major,
		Hosts: []pve.Host{{Name: "pve"}, {Name: "pve2", Cores: 4, MemoryMiB: 8192, Bridges: []string{"vmbr0"}}, {Name: "down", Offline: true}},
		Templates: []pve.Template{
			{ID: 9000, Storage: "shared"}, {ID: 9001}, {ID: 9002, Host: "pve2"},
			{ID: 9003, Storage: "shared", GiB: 32}, {ID: 9004, Storage: "shared", Slot: "virtio0"},
		},
	}})
	s.Check(s.Proxmox.AddVM(300, "pve", map[string]string{"name": "mail"}))
	s.Check(s.Proxmox.AddVM(301, "pve", map[string]string{"name": "taken-app1", "ipconfig0": "ip=192.0.2.200/24"}))
	s.Check(s.Proxmox.AddVM(302, "pve2", map[string]string{
		"name": "own-app2", "memory": "6144", "ipconfig0": "gw=192.0.2.1,ip=192.0.2.21/24", "scsi0": "local-lvm:20",
	}))
	return s
}

func (c doctorCase) run(t *testing.T, s *site.Site) {
	t.Run(c.name, func(t *testing.T) {
		s := s.For(t)
		held := slices.DeleteFunc(documentedPrivileges(s, c.with...), func(p string) bool { return slices.Contains(c.without, p) })
		grant(s, map[string][]string{"/": held})
		s.Write("cluster.yaml", strings.NewReplacer(c.edit...).Replace(doctorDescription))
		got := s.WithEnv(c.env...).Run("cdk3s", "doctor")
		says, code := c.says, 1
		if says == "" {
			says, code = "is ready", 0
		}
		if got.Code != code || !strings.Contains(got.Stderr, says) || strings.Count(got.Output, "\n") != 1 || strings.Contains(got.Output, site.TokenSecret) {
			t.Errorf("want exit status %d and one line with %q, got %d:\n%s", code, says, got.Code, got.Output)
		}
	})
}

func TestDoctor(t *testing.T) {
	queue(t)
	type list = []string
	const image = "image: {url: 'https://example.org/a.img', sha256: abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789"
	imagePrivileges := list{"Datastore.AllocateTemplate", "Datastore.Allocate", "Sys.AccessNetwork"}
	setting := func(text string) list { return list{"template: 9000", "template: 9000, " + text} }
	app := func(text string) list { return list{"count: 2", "count: 2, " + text} }
	onBPG := func(source string) list { return list{"telmate", "bpg", "template: 9000", source} }

	s := newDoctorSite(t, 9)
	s.Check(s.Proxmox.SetAccount(pve.Account{ID: "ann@pve", Secret: "password", Privileges: map[string][]string{"/": s.Proxmox.AllPrivileges()}}))
	for _, c := range []doctorCase{
		{name: "healthy"},
		{name: "healthy on bpg", edit: onBPG("template: 9000")},
		{name: "password", env: list{"PM_API_TOKEN_ID=", "PM_API_TOKEN_SECRET=", "PM_USER=ann@pve", "PM_PASS=password"}},
		{name: "wrong password", env: list{"PM_API_TOKEN_ID=", "PM_API_TOKEN_SECRET=", "PM_USER=ann@pve", "PM_PASS=x"}, says: "refuses the credentials of ann@pve"},
		{name: "no credentials", env: list{"PM_API_TOKEN_ID=", "PM_API_TOKEN_SECRET="}, says: "export PM_API_TOKEN_ID"},
		{name: "wrong secret", env: list{"PM_API_TOKEN_SECRET=wrong"}, says: "refuses the credentials"},
		{name: "secret alone", edit: onBPG("template: 9000"), env: list{"PROXMOX_VE_API_TOKEN=" + site.TokenSecret}, says: "user@realm!name=secret"},
		{name: "endpoint's form", env: list{"PM_API_URL=" + site.ProxmoxURL}, says: "set it to " + site.ProxmoxURL + "/api2/json"},
		{name: "closed port", edit: setting("endpoint: 'https://" + site.Address + ":8007'"), says: "cannot reach Proxmox"},
		{name: "certificate", env: list{"SSL_CERT_FILE=/dev/null"}, says: "is not trusted"},
		{name: "insecure", env: list{"SSL_CERT_FILE=/dev/null"}, edit: setting("insecure: true")},

		{name: "no privileges", without: documentedPrivileges(s), says: "has no privileges at all"},
		{name: "VM privileges", without: list{"VM.Config.CPU", "VM.PowerMgmt"}, says: "lacks VM.PowerMgmt, VM.Config.CPU on /vms"},
		{name: "bridge's privilege", without: list{"SDN.Use"}, says: "lacks SDN.Use on /sdn/zones/localnetwork/vmbr0"},
		{name: "agent's privilege", edit: setting("guestAgent: true"), says: "lacks VM.GuestAgent.Audit"},
		{name: "mapping's privilege", edit: app("pciDevices: [gpu]"), says: "lacks Mapping.Use on /mapping/pci/gpu"},

		{name: "unknown host", edit: list{"pve2]", "pve22]"}, says: `cluster.yaml:6: proxmox.hosts[1]: the cluster has no host "pve22"; did you mean pve2?`},
		{name: "offline host", edit: list{"pve2]", "down]"}, says: "host down is offline"},
		{name: "unknown storage", edit: app("hosts: [pve], storage: local-zf"), says: `workers.app.storage: host pve has no storage "local-zf"; did you mean local-zfs?`},
		{name: "storage's content", edit: setting("storage: local"), says: "pvesm set local --content"},
		{name: "storage's format", edit: setting("diskFormat: qcow2"), says: "holds no qcow2"},
		{name: "unknown bridge", edit: app("extraNICs: [{bridge: vmbr1}]"), says: `workers.app.extraNICs[0].bridge: host pve2 has no bridge "vmbr1"`},
		{name: "unknown pool", edit: setting("resourcePool: k8s"), with: list{"Pool.Audit"}, says: "pveum pool add k8s"},

		{name: "absent template", edit: list{"9000", "9009"}, says: "no template 9009; use one of 9000 (debian-cloud on pve)"},
		{name: "no template but a VM", edit: list{"9000", "300"}, says: "300 is the VM mail, not a template"},
		{name: "template out of reach", edit: list{"9000", "9001"}, says: "out of the reach of pve2"},
		{name: "template for each host", edit: list{"template: 9000", "templates: {pve: 9001, pve2: 9002}"}},
		{name: "bpg migrates clones", edit: onBPG("template: 9001"), says: "lacks VM.Migrate"},
		{name: "bpg's template host", edit: onBPG("template: 9002"), says: "set proxmox.templateHost: pve2"},
		{name: "large template", edit: list{"9000", "9003", "count: 2", "count: 2, diskGiB: 32"}, says: "controllers.diskGiB: 20 GiB is less than the disk of template 9003"},
		{name: "boot slot", edit: list{"9000", "9004"}, says: "boots from virtio0"},
		{name: "image", edit: onBPG(image + "}"), with: imagePrivileges},
		{name: "image's storage", edit: onBPG(image + ", storage: local-lvm}"), with: imagePrivileges, says: "does not take the content type import"},

		{name: "taken VMID", edit: list{"200", "300"}, says: "controllers.firstVMID: controller would get the VMID 300, which mail on pve has"},
		{name: "taken name", edit: list{"name: k3s", "name: taken"}, says: "the name taken-app1 is taken by VM 301"},
		{name: "own VM", edit: list{"name: k3s", "name: own", "count: 2", "count: 2, memoryMiB: 6144, nodes: {app2: {vmid: 302}}"}},
		{name: "grown disk", edit: list{"name: k3s", "name: own", "count: 2", "count: 2, diskGiB: 10"}, says: "scsi0 of app2 has 20 GiB, more than 10"},
		{name: "cores", edit: app("cores: 8"), says: "8 cores are more than host pve2 has"},
		{name: "memory", edit: app("memoryMiB: 4096"), says: "4096 MiB more on pve2, which has 2048 MiB free"},
		{name: "space", edit: app("dataDisks: [{sizeGiB: 2500, storage: shared}]"), says: "new disks take up to 5000 GiB, and shared has"},
	} {
		c.run(t, s)
	}
	for _, request := range s.Proxmox.Requests() {
		if !strings.HasPrefix(request, "GET ") && request != "POST /access/ticket" {
			t.Errorf("the doctor sent %s", request)
		}
	}

	t.Run("hidden VM", func(t *testing.T) {
		s := s.For(t)
		grant(s, map[string][]string{"/": documentedPrivileges(s), "/vms/300": {"VM.Clone"}})
		s.Write("cluster.yaml", strings.Replace(doctorDescription, "200", "300", 1))
		if got := s.Run("cdk3s", "doctor"); got.Code != 1 || !strings.Contains(got.Stderr, "VMID 300, which a VM has that") {
			t.Errorf("exit status %d:\n%s", got.Code, got.Output)
		}
	})

	s = newDoctorSite(t, 8)
	doctorCase{name: "Proxmox 8", edit: setting("guestAgent: true"), with: list{"VM.Monitor"}}.run(t, s)
	doctorCase{name: "agent's privilege on 8", edit: setting("guestAgent: true"), says: "lacks VM.Monitor"}.run(t, s)
}
