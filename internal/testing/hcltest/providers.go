package hcltest

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// This file has what the schemas under generated/ do not say about providers.

// computedNumber stands in for each computed number. It is Proxmox's first VMID.
const computedNumber = 100

func builtInSchemas() map[string]*tfjson.SchemaBlock {
	anything := &tfjson.SchemaAttribute{AttributeType: cty.DynamicPseudoType}
	id := &tfjson.SchemaAttribute{AttributeType: cty.String, Computed: true}
	secret := &tfjson.SchemaAttribute{AttributeType: cty.String, Computed: true, Sensitive: true}
	return map[string]*tfjson.SchemaBlock{
		"terraform_data": {Attributes: map[string]*tfjson.SchemaAttribute{
			"id": id, "input": anything, "triggers_replace": anything,
		}},
		"random_password": {Attributes: map[string]*tfjson.SchemaAttribute{"id": id, "result": secret}},
	}
}

// forcesReplacement counts an unknown trigger as a changed one.
func forcesReplacement(r *resource, old, wanted cty.Value) bool {
	const triggers = "triggers_replace"
	return r.kind == "terraform_data" && !plain(old.GetAttr(triggers)).RawEquals(plain(wanted.GetAttr(triggers)))
}

// provide adds what a provider reads back. The old value of a new instance is null.
func (e *evaluator) provide(r *resource, value, old cty.Value) cty.Value {
	// fill keeps what the configuration or the state has at the path.
	fill := func(text string, otherwise cty.Value) {
		path := strings.Split(text, "/")
		if parent, _ := get(value, path[:len(path)-1]); parent.IsNull() {
			return
		}
		for _, holder := range []cty.Value{value, old} {
			if found, _ := get(holder, path); !found.IsNull() {
				value = set(value, path, found)
				return
			}
		}
		value = set(value, path, otherwise)
	}
	switch r.kind {
	case "proxmox_vm_qemu":
		smbios, existed := get(old, []string{"smbios"})
		if given, _ := get(value, []string{"smbios", "0"}); !given.IsNull() {
			smbios = value.GetAttr("smbios")
		} else if !existed {
			smbios = cty.TupleVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{"uuid": value.GetAttr("id")})})
		}
		value = set(value, []string{"smbios"}, smbios)
		// Its CustomizeDiff does this.
		state, wasMade := get(old, []string{"vm_state"})
		if wasMade && !e.applying && !state.RawEquals(value.GetAttr("vm_state")) {
			value = set(value, []string{"ssh_host"}, cty.UnknownVal(cty.String))
		}
		fill("network/0/macaddr", value.GetAttr("id"))
		fill("cpu/0/sockets", cty.NumberIntVal(1))
	case "proxmox_virtual_environment_vm":
		fill("network_device/0/mac_address", value.GetAttr("id"))
		fill("cpu/0/sockets", cty.NumberIntVal(1))
	case "tls_private_key":
		if e.applying && old.IsNull() && value.GetAttr("algorithm").RawEquals(cty.StringVal("RSA")) {
			value = set(value, []string{"public_key_pem"}, publicKey(value.GetAttr("id").AsString()))
		}
	case "openstack_compute_instance_v2":
		if e.applying {
			value = set(value, []string{"all_metadata"}, value.GetAttr("metadata"))
			value = e.withPortAddress(value)
		}
	}
	return value
}

// publicKey has the form of an RSA-2048 key, since a fleet's key set parses it.
func publicKey(seed string) cty.Value {
	modulus := new(big.Int).SetBytes([]byte(seed))
	der, _ := x509.MarshalPKIXPublicKey(&rsa.PublicKey{N: modulus.SetBit(modulus, 2047, 1), E: 65537})
	return cty.StringVal(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
}

func (e *evaluator) withPortAddress(server cty.Value) cty.Value {
	id, _ := get(server, []string{"network", "0", "port"})
	for _, port := range e.instances {
		address, ok := get(port.value, []string{"fixed_ip", "0", "ip_address"})
		if ok && port.value.GetAttr("id").RawEquals(id) {
			return set(server, []string{"network", "0", "fixed_ip_v4"}, address)
		}
	}
	return server
}
