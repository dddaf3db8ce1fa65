terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox", version = "3.0.2-rc07" }
  }
}

variable "cores" { default = 2 }
variable "data_gib" { default = 1 }

resource "proxmox_vm_qemu" "vm" {
  name                      = "vm"
  target_node               = "pve2"
  pool                      = "k3s"
  tags                      = "lab"
  clone_id                  = 9002
  clone_wait                = 0
  additional_wait           = 0
  automatic_reboot          = false
  automatic_reboot_severity = "warning"
  scsihw                    = "virtio-scsi-pci"
  memory                    = 1024
  ciuser                    = "admin"
  sshkeys                   = file("~/.ssh/id_ed25519.pub")
  ipconfig0                 = "ip=192.0.2.11/24,gw=192.0.2.1"
  cpu { cores = var.cores }
  serial { id = 0 }
  disk {
    slot    = "ide2"
    type    = "cloudinit"
    storage = "local-lvm"
  }
  disk {
    slot    = "scsi0"
    storage = "local-zfs"
    size    = "20G"
    format  = "raw"
  }
  disk {
    slot    = "scsi1"
    storage = "local-zfs"
    size    = "${var.data_gib}G"
    format  = "raw"
  }
  network {
    id     = 0
    model  = "virtio"
    bridge = "vmbr0"
  }
  lifecycle { ignore_changes = [target_node, startup_shutdown] }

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
