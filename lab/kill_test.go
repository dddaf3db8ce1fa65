package lab

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// saveTime is ample for Terraform to write a finished step to its local state.
// It writes the unfinished ones of that resource with it.
const saveTime = time.Second

// start synthesizes, and runs a subcommand in the background.
func (c *cluster) start(subcommand string) *site.Process {
	c.t.Helper()
	c.synth()
	return c.Start(c.command(subcommand)...)
}

// startUntilTwoArePrepared is for when controller3 does not answer.
func (c *cluster) startUntilTwoArePrepared() *site.Process {
	c.t.Helper()
	apply := c.start("apply")
	apply.WaitFor(`k3s_prepare["controller"]: Creation complete`)
	apply.WaitFor(`k3s_prepare["controller2"]: Creation complete`)
	time.Sleep(saveTime)
	return apply
}

func testKillPrepare(c *cluster) {
	c.step("a first deploy is killed while one controller is slow")
	c.edit("controllers: {count: 3}")
	c.Check(c.Proxmox.Silence("k3s-controller3", true))
	c.startUntilTwoArePrepared().Kill()
	c.Check(c.Proxmox.Silence("k3s-controller3", false))
	c.applyAgain()
	c.leaveKeepsake()
	c.expect("the VMs", len(c.Proxmox.VMs()), 3)
	c.expectCluster(threeControllers...)

	c.step("so is a new setting, by a closed terminal")
	since := time.Now()
	c.edit("k3s: {settings: {kubelet-arg: [max-pods=99]}}")
	c.on("controller3", "systemctl stop ssh")
	c.startUntilTwoArePrepared().HangUp()
	c.on("controller3", "systemctl start ssh")
	c.applyAgain()
	for _, node := range threeControllers {
		c.on(node, "grep -q max-pods=99 /etc/rancher/k3s/config.yaml.d/50-cdk3s.yaml")
	}
	c.expect("restarts", slices.Sorted(slices.Values(c.restarted(since, threeControllers...))), threeControllers)
	c.expect("the most controllers down", c.mostDown(since, threeControllers...), 1)
	c.expectWhole(threeControllers...)
}

var workerDone = regexp.MustCompile(`k3s_worker\["\w+"\]: Creation complete`)

// killUpgrade stops an upgrade of app1 and app2 between the two, and finishes it.
func (c *cluster) killUpgrade(version string) {
	c.t.Helper()
	since := time.Now()
	c.edit("k3s: {version: %s}", version)
	apply := c.start("apply")
	apply.WaitUntil("a worker was done", workerDone.MatchString)
	time.Sleep(saveTime / 4)
	c.expect("the workers that were done", len(workerDone.FindAllString(apply.Kill().Output, -1)), 1)
	c.applyAgain()
	c.expectVersions(map[string]string{"controller": version, "app1": version, "app2": version})
	c.expect("the most workers down", c.mostDown(since, "app1", "app2"), 1)
	c.expectWhole("controller", "app1", "app2")
}

func testKillUpgrade(c *cluster) {
	c.step("the bucket's key is mistyped")
	bucket, _ := c.useBucket()
	corrected := c.Site
	c.Site = c.WithEnv("TF_VAR_s3_secret_key=mistyped")
	c.apply()
	c.Site = corrected

	c.step("it is corrected in an upgrade, which is killed after the first worker")
	c.killUpgrade(patchVersion)
	c.expectText(strings.Join(bucket.Keys(), " "), "before-upgrade-from-v1.36.4-k3s1")

	c.step("OpenTofu's state lags instead")
	c.moveToOpenTofu()
	c.killUpgrade(nextVersion)
}

// killDestroy stops a destroy once it has marked the controllers, and before any VM goes.
func (c *cluster) killDestroy() {
	c.t.Helper()
	for _, call := range []string{"stop", "shutdown", "delete"} {
		defer c.Proxmox.Fail(pve.Fault{Call: call})()
	}
	destroy := c.start("destroy")
	destroy.WaitUntil("the teardown", regexp.MustCompile(`k3s_teardown\[.*Destruction complete`).MatchString)
	destroy.Kill()
	c.on("controller", "test -e /var/lib/cdk3s/teardown")
}

func testKillDestroy(c *cluster) {
	c.step("after a killed destroy, a controller is rebuilt")
	c.killDestroy()
	c.on("controller3", "touch /old")
	if rebuild := c.Run(c.command("apply", c.replace("controller3"))...); rebuild.Code != 0 {
		c.follow(rebuild.Output)
		c.apply(c.replace("controller3"))
	}
	c.on("controller3", "test ! -e /old")
	c.expectCluster(threeControllers...)

	c.step("after another, three become one")
	c.killDestroy()
	c.edit("controllers: {count: 1}")
	c.applyAgain()
	c.expectCluster("controller")

	c.step("after a third, a destroy finishes")
	c.killDestroy()
	if again := c.Run(c.command("destroy")...); again.Code != 0 {
		c.expectText(again.Output, "set operations.abandon: true and destroy again")
		c.edit("operations: {abandon: true}")
		c.destroy()
	}
	c.expect("the state", c.state("list"), "")
	c.expect("the VMs that are left", len(c.Proxmox.VMs()), 0)
}
