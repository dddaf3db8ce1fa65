package spec

import (
	"net/netip"
	"strings"

	"github.com/cdk3s/cdk3s/internal/describe"
	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/node/k3sflags"
)

// settingOrigin returns the field that gives a node a k3s setting.
func (c *checker) settingOrigin(node Node, flag string) string {
	pool, field := c.poolOf(node)
	if _, own := pool.Nodes[node.Name].Settings[flag]; own {
		return field + ".nodes." + node.Name + ".settings." + flag
	}
	if _, pooled := pool.Settings[flag]; pooled {
		return field + ".settings." + flag
	}
	return clusterSettings + "." + flag
}

// checkSettingNeeds holds the settings against the nodes that get them.
func (c *checker) checkSettingNeeds() {
	owners := map[string]string{}
	for _, node := range c.nodes {
		owners[node.Address] = node.Name
		for _, nic := range node.ExtraNICs {
			if own, err := netip.ParsePrefix(nic.FirstAddress); err == nil {
				owners[own.Addr().String()] = node.Name
			}
		}
	}
	// The addresses in each field, found once for all the nodes that share it.
	addresses := map[string][]string{}
	for _, node := range c.nodes {
		for _, flag := range describe.SortedKeys(node.Settings) {
			field := c.settingOrigin(node, flag)
			if c.First(field, "needs") {
				for _, value := range node.Settings[flag] {
					c.checkNeed(field, flag, value)
					addresses[field] = append(addresses[field], k3sflags.OwnAddresses(flag, value)...)
				}
			}
			for _, address := range addresses[field] {
				if owner := owners[address]; owner != "" && owner != node.Name && !node.Skipped && c.First(field, "address") {
					c.reportStrangeAddress(field, flag, address, owner, node)
				}
			}
		}
	}
}

func (c *checker) checkNeed(field, flag, value string) {
	if file := k3sflags.File(flag, value); file != "" {
		c.WarnOnce(field, "cdk3s does not put %s on the nodes; the template or image must hold it", usertext.Quote(file))
	}
	if need := k3sflags.Need(flag, value); need != "" {
		c.WarnOnce(field, "this needs %s, which cdk3s does not set up; the template or image must have that", need)
	}
	if k3sflags.JoinsArguments(flag, value) {
		c.WarnOnce(field, "k3s takes %s for one argument, commas and all; for several, write a list", usertext.Quote(value))
	}
}

func (c *checker) reportStrangeAddress(field, flag, address, owner string, node Node) {
	report := c.Warnf
	if k3sflags.Listens(flag) {
		report = c.Errorf
	}
	remedy := "give each node its own, under its pool's nodes.<name>.settings"
	if strings.Contains(field, ".nodes.") {
		remedy = "use that node's own, " + node.Address
	}
	report(field, "%s is the address of %s, but %s gets this setting; %s", address, owner, node.Name, remedy)
}
