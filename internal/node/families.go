package node

import (
	"cmp"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// bothFamilies keeps IPv4 first, since the first gives etcd and the API their addresses.
func bothFamilies(v4, v6 string) string { return strings.TrimSuffix(v4+","+v6, ",") }

func (c *Cluster) ipv6() *spec.IPv6 { return cmp.Or(c.Network.IPv6, &spec.IPv6{}) }

// Subnets gives the network's, with a comma before any second family.
func (c *Cluster) Subnets() string { return bothFamilies(c.Network.Subnet, c.ipv6().Subnet) }

// Gateways is like Subnets.
func (c *Cluster) Gateways() string { return bothFamilies(c.Network.Gateway, c.ipv6().Gateway) }

// PodRanges is like Subnets.
func (c *Cluster) PodRanges() string { return bothFamilies(c.K3s.ClusterCIDR, c.ipv6().ClusterCIDR) }

// ServiceRanges is like Subnets.
func (c *Cluster) ServiceRanges() string {
	return bothFamilies(c.K3s.ServiceCIDR, c.ipv6().ServiceCIDR)
}
