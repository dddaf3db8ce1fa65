# The tests of plans edit this text. It has every setting that a guard depends on.
name: home
k3s:
  version: v1.36.4+k3s1
  settings: {}
proxmox: {provider: telmate, hosts: [pve], template: 9000, bridge: vmbr0}
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1}
ssh:
  user: ubuntu
  privateKeyFile: ~/.ssh/nodes
  bastion: {host: jump.example.org, privateKeyFile: ~/.ssh/jump, hostKey: ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBMnwXu18Z4qB/PrG71QcMjvw53fTkL/i788oNUr5iQLnFrdu5EGgmMDuj4dz305jikkiC0udUU5iG6knzelBbbg=}
controllers: {count: 1, firstAddress: 192.0.2.11, firstVMID: 2011, cores: 2, memoryMiB: 4096}
workers:
  app: {count: 1, firstAddress: 192.0.2.21, firstVMID: 2021, cores: 4, diskGiB: 30, dataDisks: [{sizeGiB: 100}]}
operations: {}
