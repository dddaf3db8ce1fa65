package lab

import (
	"testing"

	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// A link is a scenario in a chain. It may take over the cluster of the link before it.
type link struct {
	name string
	// needs is an edit that is applied before the scenario runs: to the cluster
	// of the link before, or else to the base description. Without it, the
	// scenario gets an empty site and deploys for itself.
	needs string
	run   func(c *cluster)
}

// chains take turns in no fixed order, so they should be about equally long.
var chains = map[string][]link{
	"rollout": {
		{"TestResume", "", testResume},
		{"TestReconfigure", labelledWorkers, testReconfigure},
		{"TestResize", workerWithDisk, testResize},
		{"TestHardware", "", testHardware},
		{"TestFailedAddons", "controllers: {count: 1}", testFailedAddons},
		{"TestPoolSubnet", "controllers: {count: 1}", testPoolSubnet},
	},
	"grow": {
		{"TestGrow", "{network: {vip: 192.0.2.10}, workers: {app: {count: 1, firstAddress: 192.0.2.20, labels: {tier: app}}}}", testGrow},
		{"TestReplaceController", highlyAvailable, testReplaceController},
		{"TestAddons", "", testAddons},
		{"TestBastion", "", testBastion},
	},
	"repair": {
		{"TestDeadNode", highlyAvailable, testDeadNode},
		{"TestDestroy", highlyAvailable, testDestroy},
		{"TestAirGap", "", testAirGap},
		{"TestSecrets", "", testSecrets},
		{"TestLimitedKubeconfig", "{controllers: {count: 1}, workers: {app: {count: 1, firstAddress: 192.0.2.20}}}", testLimitedKubeconfig},
		{"TestOS", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testOS},
		{"TestHostKeys", asLeft, testHostKeys},
	},
	"hands": {
		{"TestWrongUser", "", testWrongUser},
		{"TestSecondCluster", aloneWithVIP, testSecondCluster},
		{"TestDiskSizes", aloneWithVIP, testDiskSizes},
		{"TestDataDisks", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testDataDisks},
		{"TestStranger", twoWorkers, testStranger},
		{"TestKillUpgrade", twoWorkers, testKillUpgrade},
	},
	"kills": {
		{"TestKillPrepare", "", testKillPrepare},
		{"TestPlanGuards", "controllers: {count: 3}", testPlanGuards},
		{"TestProtection", protected, testProtection},
		{"TestDeadHost", "controllers: {count: 3}", testDeadHost},
		{"TestCutOffDestroy", "controllers: {count: 3}", testCutOffDestroy},
		{"TestPlatform", "", testPlatform},
	},
	"command": {
		{"TestCommandDeploy", "", testCommandDeploy},
		{"TestCommandUpgrade", asLeft, testCommandUpgrade},
		{"TestMaintenance", asLeft, testMaintenance},
		{"TestCommandRepairs", "", testCommandRepairs},
		{"TestCommandReplace", asLeft, testCommandReplace},
	},
	"leaks": {
		{"TestRotateTokens", "{controllers: {count: 3}, workers: {app: {count: 1, firstAddress: 192.0.2.20}}}", testRotateTokens},
		{"TestRotateKey", asLeft, testRotateKey},
		{"TestEncryptedState", "", testEncryptedState},
	},
	"takeover": {
		{"TestTakeover", "", testTakeover("638515a")},
		{"TestShrink", "{controllers: {count: 3}, workers: {app: {count: 3, firstAddress: 192.0.2.20}}}", testShrink},
		{"TestUnsafeEdit", shrunk, testUnsafeEdit},
		{"TestRemovePool", shrunk, testRemovePool},
		{"TestDeployHA", "", testDeployHA},
	},
	"upgrade": {
		{"TestUpgrade", "{controllers: {count: 3}, workers: {app: {count: 3, firstAddress: 192.0.2.20}}}", testUpgrade},
		{"TestRestore", "", testRestore},
		{"TestOwnNetwork", "", testOwnNetwork},
		{"TestLoadBalancerRange", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testLoadBalancerRange},
	},
}

const (
	// asLeft is for a link that cannot do without the one before it.
	asLeft          = "{}"
	labelledWorkers = `{controllers: {count: 3}, workers: {app: {count: 2, firstAddress: 192.0.2.20,
  labels: {tier: app, zone: a}, taints: ["dedicated=app:NoSchedule", "spot:PreferNoSchedule"],
  nodes: {app1: {dataDisks: [{sizeGiB: 1, mount: /srv/data}]}}}}}`
	workerWithDisk = `{controllers: {count: 3}, workers: {app: {count: 2, firstAddress: 192.0.2.20,
  nodes: {app1: {dataDisks: [{sizeGiB: 1, mount: /srv/data}]}}}}}`
	highlyAvailable = `{network: {vip: 192.0.2.10}, controllers: {count: 3},
  workers: {app: {count: 2, firstAddress: 192.0.2.20, labels: {tier: app}}, batch: null}}`
	aloneWithVIP = "{network: {vip: 192.0.2.10}, proxmox: {storage: local-zfs}}"
	protected    = "{controllers: {count: 3}, proxmox: {protectControllers: true}}"
	twoWorkers   = "workers: {app: {count: 2, firstAddress: 192.0.2.20}}"
	shrunk       = "workers: {app: {count: 3, omit: [app2], firstAddress: 192.0.2.20, dataDisks: [{sizeGiB: 1, mount: /srv/data}]}}"
)

func TestChains(t *testing.T) {
	t.Parallel()
	for name, links := range chains {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			takeTurn(t)
			onProviders(t, func(t *testing.T, provider string) { runChain(t, provider, links) })
		})
	}
}

// runChain hands a cluster on only from a link that ran and passed.
func runChain(t *testing.T, provider string, links []link) {
	var c *cluster
	owner := &relay{}
	for i, l := range links {
		handedOn := false
		t.Run(l.name, func(t *testing.T) {
			owner.TB = t
			defer func() {
				if !handedOn {
					owner.cleanUp()
				}
			}()
			switch {
			case c != nil:
				c.inherit(l.needs)
			case l.needs == asLeft:
				t.Skip("it goes on from the link before, which did not run or failed")
			default:
				c = newCluster(owner, site.New(owner, twoHosts()), provider)
				c.build(l.needs)
			}
			l.run(c)
			handedOn = !t.Failed() && i+1 < len(links) && links[i+1].needs != ""
		})
		if !handedOn {
			// A link that -run passes over leaves the cluster of the one before.
			c, owner.TB = nil, t
			owner.cleanUp()
		}
	}
}

func (c *cluster) build(needs string) {
	c.t.Helper()
	if needs != "" {
		c.step("a new cluster")
		c.edit("%s", needs)
		c.deploy()
	}
}

func (c *cluster) inherit(needs string) {
	c.t.Helper()
	c.step("the cluster of the scenario before")
	c.kubectl("delete", "pods", "--all", "--force")
	before := c.describe()
	if c.edit("%s", needs); c.describe() != before {
		c.apply()
	}
}

// relay reports to the scenario that is running, and keeps the clean-ups, so
// that a site outlives the scenario that made it.
type relay struct {
	testing.TB
	cleanups []func()
}

func (r *relay) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *relay) cleanUp() {
	cleanups := r.cleanups
	r.cleanups = nil
	// Deferred, they run last first, and also after one of them has failed.
	for _, cleanup := range cleanups {
		defer cleanup()
	}
}
