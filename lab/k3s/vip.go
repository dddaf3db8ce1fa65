package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mdlayher/arp"
)

// heldVIPFile lets the next start drop the address of a stand-in that was killed.
const heldVIPFile = "/run/k3s-lab-vip"

type daemonSet struct {
	Spec struct {
		Template struct {
			Spec struct {
				HostNetwork bool
				Tolerations []toleration
				Containers  []struct {
					Image string
					Env   []struct{ Name, Value string }
				}
			}
		}
	}
}

type toleration struct{ Key, Operator, Value, Effect string }

type vip struct{ address, device string }

// runVIP plays kube-vip. The holder is etcd's leader, so there is only one.
func (s *server) runVIP(ctx context.Context) {
	var held vip
	every(ctx, time.Second, "kube-vip", func(ctx context.Context) (err error) {
		var wanted vip
		if s.leading.Load() {
			if wanted, err = s.wantedVIP(ctx); err != nil {
				return err
			}
		}
		if wanted != held {
			held = vip{}
			if err := releaseVIP(); err != nil || wanted == held {
				return err
			}
			if err := wanted.take(); err != nil {
				return err
			}
			held = wanted
		}
		return nil
	})
	if err := releaseVIP(); err != nil {
		log.Print(err)
	}
}

func (s *server) wantedVIP(ctx context.Context) (vip, error) {
	sets, err := list[daemonSet](ctx, s.api, "/apis/apps/v1/daemonsets")
	for _, set := range sets {
		spec := set.Spec.Template.Spec
		for _, container := range spec.Containers {
			env := map[string]string{}
			for _, variable := range container.Env {
				env[variable.Name] = variable.Value
			}
			if !strings.Contains(container.Image, "kube-vip") || env["cp_enable"] != "true" || env["address"] == "" {
				continue
			}
			if !spec.HostNetwork || env["vip_arp"] != "true" || strings.Contains(env["vip_subnet"], "/") {
				return vip{}, errors.New("it needs hostNetwork, vip_arp=true and a vip_subnet without a slash")
			}
			var self node
			if err := s.api.get(ctx, nodesPath+"/"+s.name, &self); err != nil {
				return vip{}, err
			}
			return vip{env["address"], env["vip_interface"]}, checkTolerations(spec.Tolerations, self.Spec.Taints)
		}
	}
	return vip{}, err
}

func checkTolerations(tolerations []toleration, taints []taint) error {
	for _, t := range taints {
		tolerates := func(o toleration) bool {
			return cmp.Or(o.Key, t.Key) == t.Key && cmp.Or(o.Effect, t.Effect) == t.Effect && (o.Operator == "Exists" || o.Value == t.Value)
		}
		harmless := t.Effect == "PreferNoSchedule" || strings.HasPrefix(t.Key, "node.kubernetes.io/")
		if !harmless && !slices.ContainsFunc(tolerations, tolerates) {
			return fmt.Errorf("the DaemonSet does not tolerate %s:%s", t.Key, t.Effect)
		}
	}
	return nil
}

func (v vip) take() error {
	address, err := netip.ParseAddr(v.address)
	if err == nil && v.device == "" {
		v.device, err = defaultDevice()
	}
	if err != nil {
		return err
	}
	prefix := netip.PrefixFrom(address, address.BitLen()).String()
	if err := writeFile(heldVIPFile, []byte("to "+prefix+" dev "+v.device)); err != nil {
		return err
	}
	if _, err := ip("address", "replace", prefix, "dev", v.device, "preferred_lft", "0"); err != nil {
		return err
	}
	log.Printf("kube-vip: holding %s on %s", address, v.device)
	return announce(address, v.device)
}

// announce sends a gratuitous ARP, which turns the neighbours' caches to this host.
func announce(address netip.Addr, device string) error {
	link, err := net.InterfaceByName(device)
	if err != nil {
		return err
	}
	conn, err := arp.Dial(link)
	if err != nil {
		return err
	}
	defer conn.Close()
	broadcast := net.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	packet, err := arp.NewPacket(arp.OperationRequest, link.HardwareAddr, address, broadcast, address)
	if err != nil {
		return err
	}
	return conn.WriteTo(packet, broadcast)
}

func releaseVIP() error {
	held, err := os.ReadFile(heldVIPFile)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = ip(append([]string{"address", "flush"}, strings.Fields(string(held))...)...)
	return errors.Join(err, os.Remove(heldVIPFile))
}
