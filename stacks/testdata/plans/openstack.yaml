# The tests of plans edit this text. It has every setting that a guard depends on.
name: home
k3s:
  version: v1.36.4+k3s1
openstack:
  image: ubuntu-24.04
  flavor: m1.medium
  network: private
  bootVolume: true
  volumeType: ssd
  controllerPolicy: anti-affinity
  sshFrom: [192.0.2.5/32]
network: {subnet: 192.0.2.0/24, gateway: 192.0.2.1}
ssh: {user: ubuntu, privateKeyFile: ~/.ssh/nodes}
controllers: {count: 1, firstAddress: 192.0.2.11, diskGiB: 20}
workers:
  app: {count: 1, firstAddress: 192.0.2.21, diskGiB: 30, dataDisks: [{sizeGiB: 100, storage: hdd}]}
operations: {}
