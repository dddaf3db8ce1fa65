# Three servers with etcd, as people build them without cdk3s. The module's
# source is bpg's folder.

resource "random_password" "cluster_token" {
  length  = 40
  special = false
}

locals {
  nodes = {
    1 = { name = "ha-controller-a", host = "pve1", template = 9001, address = "192.0.2.11", memory = 3072 }
    2 = { name = "ha-controller-b", host = "pve2", template = 9002, address = "192.0.2.12", memory = 3072 }
    3 = { name = "ha-controller-c", host = "pve1", template = 9001, address = "192.0.2.13", memory = 3072, dhcp = true }
  }
}

module "vms" {
  source = "./vms"
  nodes  = local.nodes
}

# The others wait for the first, which starts the cluster.
resource "terraform_data" "install" {
  for_each   = local.nodes
  depends_on = [module.vms]

  connection {
    host        = each.value.address
    user        = "admin"
    private_key = file("~/.ssh/id_ed25519")
    timeout     = "2m"
  }
  provisioner "file" {
    source      = "install.sh"
    destination = "install.sh"
  }
  provisioner "file" {
    content     = each.key == "1" ? "cluster-init: true\n" : "server: https://${local.nodes[1].address}:6443\n"
    destination = "config.yaml"
  }
  provisioner "remote-exec" {
    inline = [
      each.key == "1" ? "true" : "until curl -kfs https://${local.nodes[1].address}:6443/ping; do sleep 1; done",
      "sudo sh install.sh server ${each.value.address} ${nonsensitive(random_password.cluster_token.result)}",
    ]
  }
}
