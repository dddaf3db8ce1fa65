terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

variable "url" {}
variable "sha256" {}

resource "proxmox_download_file" "image" {
  node_name          = "pve"
  datastore_id       = "local"
  content_type       = "import"
  url                = var.url
  checksum           = var.sha256
  checksum_algorithm = "sha256"
  overwrite          = false
}

# No initialization block, so no cloud-init drive.
resource "proxmox_virtual_environment_vm" "vm" {
  name      = "vm"
  node_name = "pve"
  disk {
    interface   = "scsi0"
    import_from = proxmox_download_file.image.id
    size        = 10
  }
  network_device {}
  serial_device {}
}
