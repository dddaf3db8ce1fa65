# A server and an agent, as people build them without cdk3s. The module's source
# is a provider's folder.

resource "random_password" "cluster_token" {
  length  = 40
  special = false
}

locals {
  nodes = {
    "the server" = { name = "lab-Master", host = "pve1", template = 9001, address = "192.0.2.30", memory = 3072, role = "server" }
    first        = { name = "lab-agent-0.example.org", host = "pve2", template = 9002, address = "192.0.2.17", memory = 1024, role = "agent" }
  }
}

module "vms" {
  source = "./vms"
  nodes  = local.nodes
}

resource "terraform_data" "install" {
  for_each   = local.nodes
  depends_on = [module.vms]

  connection {
    host        = each.value.address
    user        = "admin"
    private_key = file("~/.ssh/id_ed25519")
    timeout     = "1m"
  }
  provisioner "file" {
    source      = "install.sh"
    destination = "install.sh"
  }
  provisioner "remote-exec" {
    inline = ["sudo sh install.sh ${each.value.role} ${each.value.address} ${nonsensitive(random_password.cluster_token.result)}"]
  }
}
