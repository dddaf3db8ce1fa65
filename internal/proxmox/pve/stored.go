package pve

// StoredVM has the attributes by which either provider's state knows a VM.
type StoredVM struct {
	ID, Name      string
	Network       []struct{ Macaddr string }
	NetworkDevice []struct {
		MACAddress string `json:"mac_address"`
	} `json:"network_device"`
}

// MACAddress is that of its first card, if the state has one.
func (vm StoredVM) MACAddress() string {
	switch {
	case len(vm.NetworkDevice) > 0:
		return vm.NetworkDevice[0].MACAddress
	case len(vm.Network) > 0:
		return vm.Network[0].Macaddr
	}
	return ""
}
