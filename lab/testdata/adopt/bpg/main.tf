terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

variable "nodes" {}

# Its network card and its processor are the template's.
resource "proxmox_virtual_environment_vm" "node" {
  for_each  = var.nodes
  name      = each.value.name
  node_name = each.value.host
  clone { vm_id = each.value.template }
  agent { enabled = false }
  memory { dedicated = each.value.memory }
  disk {
    interface = "scsi0"
    size      = 12
  }
  initialization {
    ip_config {
      ipv4 {
        address = try(each.value.dhcp, false) ? "dhcp" : "${each.value.address}/24"
        gateway = try(each.value.dhcp, false) ? null : "192.0.2.1"
      }
    }
    user_account {
      username = "admin"
      keys     = [trimspace(file("~/.ssh/id_ed25519.pub"))]
    }
  }
}
