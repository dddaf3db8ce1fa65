package operate

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

const (
	// glanceTimeout is how long a node may take to let us in, before it counts as silent.
	glanceTimeout = 4 * time.Second
	// readTimeout ends a step that only reads.
	readTimeout = 20 * time.Second
	atOnce      = 64
)

// facts are what the step inspect prints, by their names. A node that is silent has none.
type facts map[string]string

func parseFacts(output string) facts {
	found := facts{}
	for line := range strings.Lines(output) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[name] = text
	}
	return found
}

func (f facts) is(name string) bool { return f[name] == "true" }

func (f facts) lists(name, word string) bool {
	return slices.ContainsFunc(strings.Fields(f[name]), func(listed string) bool { return strings.EqualFold(listed, word) })
}

// isBlank is true of a machine that k3s never ran on.
func (f facts) isBlank() bool { return f != nil && !f.is("installed") && !f.is("datastore") }

// manifests has the checksum of each add-on's file on a controller.
func (f facts) manifests() map[string]string {
	sums := map[string]string{}
	for pair := range slices.Chunk(strings.Fields(f["manifests-kept"]), 2) {
		sums[strings.TrimSuffix(pair[len(pair)-1], ".yaml")] = pair[0]
	}
	return sums
}

func (f facts) snapshot() (name string, taken time.Time) {
	seconds, name, _ := strings.Cut(f["snapshot"], " ")
	if since, err := strconv.ParseFloat(seconds, 64); err == nil {
		taken = time.Unix(int64(since), 0).UTC()
	}
	return name, taken
}

func (f facts) certificateExpiry() time.Time {
	text, _ := base64.StdEncoding.DecodeString(f["certificate"])
	if block, _ := pem.Decode(text); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate.NotAfter
		}
	}
	return time.Time{}
}

// inspect asks the nodes side by side. For each it gives the facts, or why there are none.
func (c *Cluster) inspect(ctx context.Context, id string, nodes []spec.Node) (map[string]facts, map[string]error) {
	return c.gather(ctx, id, nodes, fully)
}

// depth says how much a survey asks of the nodes.
type depth bool

const fully, briefly depth = false, true

// stepFor needs no record of a worker to know it for ours, once the login has checked its host key.
func (c *Cluster) stepFor(n spec.Node, how depth) scripts.Step {
	if how == briefly && !n.IsController() && c.hostKeys[n.Address] != "" {
		return scripts.Glimpse
	}
	return scripts.Inspect
}

func (c *Cluster) gather(ctx context.Context, id string, nodes []spec.Node, how depth) (map[string]facts, map[string]error) {
	found, silent := map[string]facts{}, map[string]error{}
	if len(nodes) == 0 {
		return found, silent
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// They share one login to the bastion, which would turn so many away.
	way, wayErr := newRoute(ctx, c.Description.SSH, c.hostKeys, glanceTimeout)
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, n := range nodes {
		group.Go(func() error {
			output, err := "", wayErr
			if err == nil {
				output, err = way.glance(ctx, n.Address, c.script(c.stepFor(n, how), n, id, values{"vip": c.Description.Network.VIP}))
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				found[n.Name] = parseFacts(output)
			} else {
				silent[n.Name] = err
			}
			return nil
		})
	}
	_ = group.Wait()
	return found, silent
}
