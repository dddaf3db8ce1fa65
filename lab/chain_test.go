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

// A chain is the life of one cluster.
type chain struct {
	name  string
	links []link
}

// chains start in this order: the longest first, so that none ends long after the rest.
var chains = []chain{
	{"grow", []link{
		{"TestGrow", workerAndVIP, testGrow},
		{"TestDeadNode", highlyAvailable, testDeadNode},
	}},
	{"rollout", []link{
		{"TestResume", "", testResume},
		{"TestReconfigure", labelledWorkers, testReconfigure},
		{"TestResize", workerWithDisk, testResize},
	}},
	{"takeover", []link{
		{"TestTakeover", "", testTakeoverOfFirstRelease},
		{"TestUpgrade", threeOfEach, testUpgrade},
		{"TestShrink", threeOfEach, testShrink},
		{"TestUnsafeEdit", shrunk, testUnsafeEdit},
		{"TestRemovePool", shrunk, testRemovePool},
	}},
	{"rebuild", []link{
		{"TestDeployHA", "", testDeployHA},
		{"TestReplaceController", twoPools, testReplaceController},
		{"TestDestroy", twoPools, testDestroy},
	}},
	{"vip", []link{
		{"TestGrowWithVIP", "controllers: {count: 1}", testGrowWithVIP},
		{"TestSavedSnapshot", "controllers: {count: 3}", testSavedSnapshot},
		{"TestRestoreCommand", threeWorkerAndVIP, testRestoreCommand},
		{"TestRestoreWithoutQuorum", threeWorkerAndVIP, testRestoreWithoutQuorum},
	}},
	{"command", []link{
		{"TestCommandDeploy", "", testCommandDeploy},
		{"TestCommandUpgrade", asLeft, testCommandUpgrade},
		{"TestMaintenance", asLeft, testMaintenance},
	}},
	{"repairs", []link{
		{"TestCommandRepairs", "", testCommandRepairs},
		{"TestCommandReplace", asLeft, testCommandReplace},
	}},
	{"kills", []link{
		{"TestKillPrepare", "", testKillPrepare},
		{"TestPlanGuards", "controllers: {count: 3}", testPlanGuards},
		{"TestProtection", protected, testProtection},
		{"TestDeadHost", "controllers: {count: 3}", testDeadHost},
		{"TestCutOffDestroy", "controllers: {count: 3}", testCutOffDestroy},
	}},
	{"hands", []link{
		{"TestWrongUser", "", testWrongUser},
		{"TestSecondCluster", aloneWithVIP, testSecondCluster},
		{"TestDiskSizes", aloneWithVIP, testDiskSizes},
		{"TestDataDisks", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testDataDisks},
		{"TestDisksByHand", oneOfEach, testDisksByHand},
		{"TestOldState", twoWorkers, testOldState},
		{"TestStranger", twoWorkers, testStranger},
		{"TestKillUpgrade", twoWorkers, testKillUpgrade},
	}},
	{"rollback", []link{{"TestOnlyController", oneOfEach, testOnlyController}}},
	{"leaks", []link{
		{"TestRotateTokens", threeAndWorker, testRotateTokens},
		{"TestRotateKey", asLeft, testRotateKey},
	}},
	{"proof", []link{
		{"TestCommandProof", "", testCommandProof},
		{"TestDrift", oneOfEach, testDrift},
		{"TestExistingMachine", "controllers: {count: 1}", testExistingMachine},
	}},
	{"failover", []link{{"TestFailover", "", testFailover}}},
	{"restore", []link{{"TestRestore", "", testRestore}}},
	{"access", []link{
		{"TestSecrets", "", testSecrets},
		{"TestLimitedKubeconfig", oneOfEach, testLimitedKubeconfig},
		{"TestOS", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testOS},
		{"TestHostKeys", asLeft, testHostKeys},
	}},
	{"hardware", []link{
		{"TestHardware", "", testHardware},
		{"TestFailedAddons", "controllers: {count: 1}", testFailedAddons},
		{"TestRestartsInPlan", "controllers: {count: 1}", testRestartsInPlan},
		{"TestPoolSubnet", "controllers: {count: 1}", testPoolSubnet},
	}},
	{"network", []link{
		{"TestOwnNetwork", "", testOwnNetwork},
		{"TestLoadBalancerRange", "workers: {app: {count: 1, firstAddress: 192.0.2.20}}", testLoadBalancerRange},
	}},
	{"update", []link{{"TestUpdateFromSecondRelease", "", testTakeoverOfSecondRelease}}},
	{"platform", []link{{"TestPlatform", "", testPlatform}}},
	{"bastion", []link{{"TestBastion", "", testBastion}}},
	{"addons", []link{{"TestAddons", "", testAddons}}},
	{"certificates", []link{{"TestCertificates", twoAndWorker, testCertificates}}},
	{"airgap", []link{{"TestAirGap", "", testAirGap}}},
	{"encryption", []link{{"TestEncryptedState", "", testEncryptedState}}},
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
  workers: {app: {count: 2, firstAddress: 192.0.2.20, labels: {tier: app}}}}`
	twoPools = `{network: {vip: 192.0.2.10},
  controllers: {count: 3, taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]},
  workers: {app: {count: 2, omit: [app1], firstAddress: 192.0.2.20, labels: {tier: app}},
    storage: {count: 1, firstAddress: 192.0.2.40, labels: {node-role.kubernetes.io/storage: "true"},
      taints: ["dedicated=storage:NoSchedule"]}}}`
	workerAndVIP = `{network: {vip: 192.0.2.10},
  workers: {app: {count: 1, firstAddress: 192.0.2.20, labels: {tier: app}}}}`
	threeWorkerAndVIP = `{network: {vip: 192.0.2.10}, controllers: {count: 3},
  workers: {app: {count: 1, firstAddress: 192.0.2.20}}}`
	oneOfEach      = "{controllers: {count: 1}, workers: {app: {count: 1, firstAddress: 192.0.2.20}}}"
	twoAndWorker   = "{controllers: {count: 2}, workers: {app: {count: 1, firstAddress: 192.0.2.20}}}"
	threeAndWorker = "{controllers: {count: 3}, workers: {app: {count: 1, firstAddress: 192.0.2.20}}}"
	threeOfEach    = "{controllers: {count: 3}, workers: {app: {count: 3, firstAddress: 192.0.2.20}}}"
	aloneWithVIP   = "{network: {vip: 192.0.2.10}, proxmox: {storage: local-zfs}}"
	protected      = "{controllers: {count: 3}, proxmox: {protectControllers: true}}"
	twoWorkers     = "workers: {app: {count: 2, firstAddress: 192.0.2.20}}"
	shrunk         = "workers: {app: {count: 3, omit: [app2], firstAddress: 192.0.2.20}}"
)

func TestChains(t *testing.T) {
	t.Parallel()
	for place, chain := range chains {
		t.Run(chain.name, func(t *testing.T) {
			queueAt(t, place)
			onProviders(t, func(t *testing.T, provider string) { runChain(t, provider, chain.links) })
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
	c.edit("%s", needs)
	if c.describe() != before {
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
