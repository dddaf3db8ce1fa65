package guest

import "github.com/cdk3s/cdk3s/lab/internal/netns"

// Network is the running guest's own network. Each boot starts with a new one.
func (g *Guest) Network() *netns.Namespace { return &netns.Namespace{Path: g.path("net")} }
