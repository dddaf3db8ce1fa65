package operate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// isOutdated reports whether a node's VM was made from another template or image
// than a new one would be. Nobody knows that of an adopted VM.
func isOutdated(c *Cluster, state *stored, n spec.Node) bool {
	if n.AdoptedFrom != "" || !state.has(c.vmAddress(n.Name)) {
		return false
	}
	vm := attributes[storedVM](state, c.vmAddress(n.Name))
	switch {
	case c.Proxmox == nil:
		return hasEarlierImage(c, state, vm)
	case n.Image != nil:
		return len(vm.Disk) == 0 || !isDownloadOf(state, vm.Disk[0].ImportFrom, n.Image)
	}
	var clone []struct {
		VMID int `json:"vm_id"`
	}
	if json.Unmarshal(vm.Clone, &clone) == nil && len(clone) > 0 {
		return clone[0].VMID != n.Template
	}
	return vm.CloneID != n.Template
}

// isDownloadOf goes by the file's name or, where that lacks the checksum, by the download that the state holds.
func isDownloadOf(state *stored, file string, image *spec.Image) bool {
	if len(image.SHA256) > 8 && strings.Contains(file, "-"+strings.ToLower(image.SHA256[:8])+".") {
		return true
	}
	for address := range state.instances {
		if strings.HasPrefix(address, downloadType+".") {
			if download := attributes[struct{ ID, Checksum string }](state, address); download.ID == file {
				return strings.EqualFold(download.Checksum, image.SHA256)
			}
		}
	}
	return false
}

const downloadType = "proxmox_download_file"

// hasEarlierImage is for OpenStack, where a name stands for the image that the last apply found.
func hasEarlierImage(c *Cluster, state *stored, vm storedVM) bool {
	made := []string{vm.ImageID}
	for _, device := range vm.BlockDevice {
		made = append(made, device.UUID)
	}
	if c.Image == "" || slices.Contains(made, c.Image) {
		return false
	}
	for _, resource := range state.Resources {
		var found struct{ ID, Name string }
		if resource.Type == "openstack_images_image_v2" && resource.Name == c.Prefix+"k3s" && len(resource.Instances) > 0 &&
			json.Unmarshal(resource.Instances[0].Attributes, &found) == nil {
			return found.Name != c.Image || !slices.Contains(made, found.ID)
		}
	}
	return true
}
