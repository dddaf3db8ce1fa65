terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox", version = "3.0.2-rc07" }
  }
}

variable "nodes" {}

resource "proxmox_vm_qemu" "node" {
  count           = length(var.nodes)
  name            = values(var.nodes)[count.index].name
  target_node     = values(var.nodes)[count.index].host
  clone_id        = values(var.nodes)[count.index].template
  memory          = values(var.nodes)[count.index].memory
  ipconfig0       = "ip=${values(var.nodes)[count.index].address}/24,gw=192.0.2.1"
  ciuser          = "admin"
  sshkeys         = file("~/.ssh/id_ed25519.pub")
  scsihw          = "virtio-scsi-pci"
  clone_wait      = 0
  additional_wait = 0
  cpu {
    cores   = 2
    sockets = 2
  }
  serial { id = 0 }
  disks {
    ide {
      ide2 {
        cloudinit { storage = "local-lvm" }
      }
    }
    scsi {
      scsi0 {
        disk {
          storage = "local-lvm"
          size    = "12G"
        }
      }
    }
  }
  network {
    id     = 0
    model  = "virtio"
    bridge = "vmbr0"
  }
}
