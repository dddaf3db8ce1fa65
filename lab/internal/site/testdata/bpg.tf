terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

variable "cores" { default = 2 }
variable "data_gib" { default = 1 }

resource "proxmox_virtual_environment_vm" "vm" {
  name                = "vm"
  node_name           = "pve2"
  pool_id             = "k3s"
  tags                = ["lab"]
  reboot_after_update = false
  clone {
    vm_id     = 9000
    node_name = "pve1"
  }
  agent { enabled = false }
  cpu { cores = var.cores }
  memory { dedicated = 1024 }
  disk {
    interface    = "scsi0"
    datastore_id = "local-zfs"
    size         = 20
  }
  disk {
    interface    = "scsi1"
    datastore_id = "local-zfs"
    size         = var.data_gib
  }
  network_device { bridge = "vmbr0" }
  initialization {
    ip_config {
      ipv4 {
        address = "192.0.2.11/24"
        gateway = "192.0.2.1"
      }
    }
    user_account {
      username = "admin"
      keys     = [trimspace(file("~/.ssh/id_ed25519.pub"))]
    }
  }
  lifecycle { ignore_changes = [node_name] }

  connection {
    host        = "192.0.2.11"
    user        = "admin"
    private_key = file("~/.ssh/id_ed25519")
    timeout     = "1m"
  }
  provisioner "remote-exec" {
    inline = ["set -e", "cloud-init status --wait", "hostname | sudo tee /etc/provisioned"]
  }
}
