package pve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/guest"
)

const bridgeMTU = 1500

func (s *Server) status(c *call) (any, error) {
	reply := s.summary(c.vm)
	reply["qmpstatus"], reply["ha"] = cmp.Or(c.vm.paused, fmt.Sprint(reply["status"])), object{"managed": 0}
	if c.vm.ha != nil {
		reply["ha"] = object{"managed": 1, "state": c.vm.ha.shownState()}
	}
	if c.vm.running() {
		reply["pid"], reply["nics"] = 1, object{}
		reply.zeroed(
			"pressurecpufull pressurecpusome pressureiofull pressureiosome pressurememoryfull pressurememorysome",
		)
	}
	if c.vm.hasAgent() {
		reply["agent"] = 1
	}
	return reply, nil
}

func (v *vm) hasAgent() bool { return properties(v.config["agent"], "enabled").isOn("enabled") }

// agent never answers: a stock cloud image has no guest agent.
func (s *Server) agent(c *call) (any, error) {
	if !c.vm.hasAgent() {
		return nil, errors.New("No QEMU guest agent configured") //nolint:staticcheck // Proxmox's wording
	}
	return nil, errors.New("QEMU guest agent is not running")
}

func (s *Server) powerTask(kind string, action func(*vm, settings) error) func(*call) (any, error) {
	return func(c *call) (any, error) {
		needsGuest := kind == "qmreboot" || kind == "qmshutdown" && !c.params.isOn("forceStop")
		if needsGuest && slices.Contains([]string{"paused", "prelaunch", "suspended"}, c.vm.paused) {
			return nil, errors.New("VM is paused - cannot shutdown")
		}
		return s.vmTask(c, kind, func() error {
			// Under HA, these calls also say how the VM is to stay.
			state := map[string]string{"qmstart": "started", "qmstop": "stopped", "qmshutdown": "stopped"}[kind]
			if state != "" && c.vm.ha != nil {
				if err := c.vm.request(state); err != nil {
					return err
				}
			}
			return action(c.vm, c.params)
		}), nil
	}
}

func (s *Server) start(v *vm, _ settings) error {
	if v.running() {
		return fmt.Errorf("VM %d already running", v.id)
	}
	if v.config.isOn("template") {
		return errors.New("you can't start a vm if it's a template")
	}
	if err := s.applyPending(v); err != nil {
		return err
	}
	if host, _ := s.host(v.host); v.cores() > host.Cores {
		return fmt.Errorf("MAX %d vcpus allowed per VM on this node", host.Cores)
	}
	for key, value := range v.config {
		if isPCI(key) && properties(value, "host").isOn("pcie") && !strings.Contains(v.config["machine"], "q35") {
			return errors.New("q35 machine model is not enabled")
		}
	}
	devices, err := s.devices(v)
	if err := cmp.Or(err, s.claimPCI(v), s.findUSB(v.config)); err != nil {
		return err
	}
	problem := s.bootProblem(v)
	if problem == "" && s.guests != nil {
		if err := s.boot(v, devices); err != nil {
			return err
		}
	}
	v.booted, v.started = maps.Clone(v.config), time.Now()
	s.record(v, Started, problem)
	return nil
}

func (s *Server) bootDisk(v *vm) *volume {
	for _, slot := range bootOrder(v.config) {
		if vol := s.volumeAt(v, slot); vol != nil && vol.imageBytes > 0 {
			return vol
		}
	}
	return nil
}

// bootProblem says why a VM would run without ever coming up.
func (s *Server) bootProblem(v *vm) string {
	disk := s.bootDisk(v)
	if disk == nil {
		return "no bootable disk in the boot order"
	}
	if disk.bytes > disk.imageBytes && v.config["serial0"] == "" {
		return "kernel panic: a resized cloud image needs a serial port"
	}
	return ""
}

func (s *Server) boot(v *vm, devices guest.Devices) (err error) {
	if v.guest == nil {
		if v.guest, err = s.guests.NewGuest(); err != nil {
			return err
		}
	}
	boot := guest.Boot{
		UUID: properties(v.config["smbios1"], "")["uuid"], Cores: v.cores(), MemoryMiB: v.memoryMiB(),
		RootBytes: s.bootDisk(v).bytes, Devices: devices,
		OnReboot:   func() { s.guestDid(v, GuestRebooted) },
		OnPowerOff: func() { s.guestDid(v, GuestPoweredOff) },
	}
	if s.cloudInitDrive(v, v.config) != "" {
		boot.Seed = seed(v)
	}
	silent := s.silent[v.name()]
	err = s.slowly(v, func() error { return cmp.Or(v.guest.SetUnplugged(silent), v.guest.Start(boot)) })
	v.live = err == nil
	return err
}

// guestDid notes what a guest did by itself. A reboot from inside leaves pending changes pending.
func (s *Server) guestDid(v *vm, kind EventKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.acquire(v) != nil {
		return
	}
	if kind == GuestPoweredOff {
		v.booted, v.live = nil, false
	}
	s.record(v, kind, "")
}

func (s *Server) devices(v *vm) (devices guest.Devices, err error) {
	host, _ := s.host(v.host)
	for _, key := range v.config.keys() {
		if isNIC(key) {
			card := parseNIC(v.config[key])
			bridge, mtu := card.options["bridge"], card.options.number("mtu", 1)
			if s.zones[bridge] != "" {
				bridge = "vmbr0"
			}
			if !slices.Contains(host.Bridges, bridge) {
				return devices, fmt.Errorf("bridge '%s' does not exist", bridge)
			}
			if mtu > bridgeMTU {
				return devices, fmt.Errorf("netdev %s: MTU '%d' is bigger than the bridge MTU '%d'",
					key, mtu, bridgeMTU)
			}
			if mtu == 1 {
				mtu = bridgeMTU
			}
			devices.NICs = append(devices.NICs,
				guest.NIC{Name: interfaceName(key), MAC: card.mac, Bridge: bridge, MTU: mtu})
		}
		if !isSeenByGuest(key) || s.guests == nil {
			continue
		}
		// The system disk's device has its size, but not its files.
		if vol := s.volumeAt(v, key); vol != nil && !vol.isCloudInit() {
			if vol.disk == nil {
				if vol.disk, err = s.guests.NewDisk(vol.bytes); err != nil {
					return devices, err
				}
			}
			devices.Drives = append(devices.Drives,
				guest.Drive{ID: driveID(key, properties(v.config[key], "file")), Disk: vol.disk})
		}
	}
	return devices, nil
}

var isSeenByGuest = pattern(`(scsi|sata|ide)\d+`)

// driveID is the name that systemd's udev rules give a disk. With a WWN, a SCSI disk's does not tell the slot.
func driveID(slot string, drive settings) string {
	// QEMU counts two drives for each ATA bus, from 1. The two IDE buses come first, and each SATA port is a bus.
	ataDrive := func(number int) string {
		return "ata-QEMU_HARDDISK_" + cmp.Or(drive["serial"], fmt.Sprintf("QM%05d", number))
	}
	if port, ok := strings.CutPrefix(slot, "ide"); ok {
		return ataDrive(1 + int(port[0]-'0'))
	}
	if port, ok := strings.CutPrefix(slot, "sata"); ok {
		return ataDrive(5 + 2*int(port[0]-'0'))
	}
	if wwn, ok := strings.CutPrefix(drive["wwn"], "0x"); ok {
		return "scsi-3" + wwn
	}
	return "scsi-0QEMU_QEMU_HARDDISK_" + cmp.Or(drive["serial"], "drive-"+slot)
}

func interfaceName(key string) string { return "eth" + strings.TrimPrefix(key, "net") }

// hotplug hands a running guest its changed devices. One that lost its system disk is dead.
func (s *Server) hotplug(v *vm) error {
	if !v.live {
		return nil
	}
	if s.bootDisk(v) == nil {
		v.live = false
		return s.slowly(v, v.guest.Kill)
	}
	devices, err := s.devices(v)
	if err != nil {
		return err
	}
	return s.slowly(v, func() error { return v.guest.SetDevices(devices) })
}

func (s *Server) stop(v *vm, _ settings) error {
	if !v.running() {
		return nil
	}
	s.record(v, HardStopped, "")
	return s.cutPower(v)
}

func (s *Server) cutPower(v *vm) error {
	if v.live {
		if err := s.slowly(v, v.guest.Kill); err != nil {
			return err
		}
	}
	v.booted, v.live, v.paused = nil, false, ""
	return s.applyPending(v)
}

func (s *Server) shutdown(v *vm, params settings) error {
	if !v.running() {
		return nil
	}
	s.record(v, ShutDown, "")
	err := s.pressPowerButton(v, params)
	if err != nil && params.isOn("forceStop") {
		return s.stop(v, params)
	}
	return err
}

func (s *Server) pressPowerButton(v *vm, params settings) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(params.number("timeout", 60))*time.Second)
	defer cancel()
	if v.paused != "" ||
		s.guests != nil && (!v.live || s.slowly(v, func() error { return v.guest.Shutdown(ctx) }) != nil) {
		return errors.New("VM quit/powerdown failed - got timeout")
	}
	return s.cutPower(v)
}

func (s *Server) stopForReboot(v *vm, params settings) error {
	if !v.running() {
		return fmt.Errorf("VM %d not running", v.id)
	}
	s.record(v, Rebooted, "")
	return s.pressPowerButton(v, params)
}

// requestReboot ends when the VM is off. Its start is another task, whose failure the caller never sees.
func (s *Server) requestReboot(v *vm, params settings) error {
	if err := s.stopForReboot(v, params); err != nil {
		return err
	}
	s.working.Go(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.acquire(v) != nil {
			return
		}
		if err := s.start(v, nil); err != nil {
			s.record(v, NotStarted, err.Error())
		} else if v.ha != nil {
			v.fileHeldUntil = time.Now().Add(fileHold)
		}
	})
	return nil
}
