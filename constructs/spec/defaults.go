package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
)

const (
	defaultDownloadURL = "https://github.com/k3s-io/k3s/releases/download"
	defaultUser        = "ubuntu"
	defaultKeyFile     = "~/.ssh/id_ed25519"
	defaultSSHPort     = 22
	defaultTimeout     = 300
	defaultCores       = 2
	defaultMemoryMiB   = 2048
	defaultDiskGiB     = 20
	defaultFilesystem  = "ext4"
)

// withDefaults copies whatever it changes behind a pointer, slice or map.
func withDefaults(c Cluster) Cluster {
	c.K3s.ClusterCIDR = cmp.Or(c.K3s.ClusterCIDR, k3sflags.DefaultClusterCIDR)
	c.K3s.ServiceCIDR = cmp.Or(c.K3s.ServiceCIDR, k3sflags.DefaultServiceCIDR)
	c.K3s.Download.URL = strings.TrimRight(cmp.Or(c.K3s.Download.URL, defaultDownloadURL), "/")
	c.K3s.Download.SHA256 = maps.Clone(c.K3s.Download.SHA256)
	for file, sum := range c.K3s.Download.SHA256 {
		c.K3s.Download.SHA256[file] = strings.ToLower(sum)
	}
	if c.K3s.SecretsEncryption == nil {
		c.K3s.SecretsEncryption = new(c.Adopted == nil)
	}
	if c.Network.LoadBalancerRange != "" && !slices.Contains(c.K3s.Disable, "servicelb") {
		c.K3s.Disable = append(slices.Clone(c.K3s.Disable), "servicelb")
	}
	c.SSH = sshDefaults(c.SSH)
	c.Operations.ParallelWorkers = cmp.Or(c.Operations.ParallelWorkers, 1)
	c.Operations.DrainTimeoutSeconds = cmp.Or(c.Operations.DrainTimeoutSeconds, defaultTimeout)
	c.Operations.ReadyTimeoutSeconds = cmp.Or(c.Operations.ReadyTimeoutSeconds, defaultTimeout)
	if c.Backups.S3 != nil {
		s3 := *c.Backups.S3
		s3.AccessKeyVariable = cmp.Or(s3.AccessKeyVariable, "s3_access_key")
		s3.SecretKeyVariable = cmp.Or(s3.SecretKeyVariable, "s3_secret_key")
		c.Backups.S3 = &s3
	}
	return c
}

func sshDefaults(ssh SSH) SSH {
	ssh.User = cmp.Or(ssh.User, defaultUser)
	ssh.Port = cmp.Or(ssh.Port, defaultSSHPort)
	ssh.TimeoutSeconds = cmp.Or(ssh.TimeoutSeconds, defaultTimeout)
	ssh.PublicKeys = slices.Clone(ssh.PublicKeys)
	for i, key := range ssh.PublicKeys {
		ssh.PublicKeys[i] = strings.TrimSpace(key)
	}
	if len(ssh.PublicKeys) == 0 {
		ssh.PrivateKeyFile = cmp.Or(ssh.PrivateKeyFile, defaultKeyFile)
	}
	if ssh.Bastion != nil {
		bastion := *ssh.Bastion
		bastion.Port = cmp.Or(bastion.Port, defaultSSHPort)
		bastion.User = cmp.Or(bastion.User, ssh.User)
		bastion.PrivateKeyFile = cmp.Or(bastion.PrivateKeyFile, ssh.PrivateKeyFile)
		ssh.Bastion = &bastion
	}
	return ssh
}
