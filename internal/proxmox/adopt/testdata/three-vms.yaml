# Written by cdk3s adopt. The name cannot change after the first apply.
name: k3s

k3s:
  # The release that runs now. Upgrade in a later apply.
  version: v1.36.4+k3s1

network:
  subnet: 192.168.122.0/24
  gateway: 192.168.122.1

ssh:
  user: ubuntu
  # Terraform logs in with the SSH agent, unless you add privateKeyFile.
  publicKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPI8AC95B/GJNf0bE42oW7PHW/R2V+XadXyDiXVkRd5P admin@example.org

controllers:
  count: 1
  firstAddress: 192.168.122.50
  memoryMiB: 1024
  # Terraform changes nothing about a VM that has adoptedFrom.
  nodes:
    controller: {vmid: 102, adoptedFrom: proxmox_vm_qemu.controller}

workers:
  worker:
    count: 2
    firstAddress: 192.168.122.51
    memoryMiB: 1024
    nodes:
      worker1: {vmid: 100, adoptedFrom: proxmox_vm_qemu.worker1}
      worker2: {vmid: 101, adoptedFrom: proxmox_vm_qemu.worker2}

# The cluster keeps its own token and CAs.
adopted: {}

# Where and from what new VMs are made.
proxmox:
  provider: telmate
  hosts: [pve]
  template: 9000
