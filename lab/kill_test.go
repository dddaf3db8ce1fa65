package lab

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// saveTime is ample for Terraform to write a finished step to its local state.
// It writes the unfinished ones of that resource with it.
const saveTime = 500 * time.Millisecond

// startApply synthesizes, and applies in the background.
func (c *cluster) startApply() *site.Process {
	c.t.Helper()
	c.synth()
	return c.Start(c.command("apply")...)
}

// kill spares the moments in which Terraform has emptied its state to write it anew. A rerun is then
// refused until the backup is put back, which the soak does.
func (c *cluster) kill(command *site.Process) site.Result {
	return command.KillOnce(func() bool { return json.Valid([]byte(c.Read(c.stateFile()))) })
}

// startUntilTwoHaveEnded is for when controller3 does not answer.
func (c *cluster) startUntilTwoHaveEnded(phase string) *site.Process {
	c.t.Helper()
	apply := c.startApply()
	apply.WaitFor(phase + `["controller"]: Creation complete`)
	apply.WaitFor(phase + `["controller2"]: Creation complete`)
	time.Sleep(saveTime)
	return apply
}

func testKillPrepare(c *cluster) {
	c.step("a first deploy is killed while one controller is slow")
	c.edit("%s", protected)
	c.Check(c.Proxmox.Silence("k3s-controller3", true))
	c.kill(c.startUntilTwoHaveEnded("k3s_contact"))
	c.Check(c.Proxmox.Silence("k3s-controller3", false))
	c.applyAgain()
	c.leaveKeepsake()
	c.expect("the VMs", len(c.Proxmox.VMs()), 3)
	c.expectCluster(threeControllers...)

	c.step("so is a new setting, by a closed terminal")
	since := time.Now()
	c.edit("k3s: {settings: {kubelet-arg: [max-pods=99]}}")
	c.on("controller3", "systemctl stop ssh")
	c.startUntilTwoHaveEnded("k3s_prepare").HangUp()
	c.on("controller3", "systemctl start ssh")
	c.applyAgain()
	for _, node := range threeControllers {
		c.on(node, "grep -q max-pods=99 /etc/rancher/k3s/config.yaml.d/50-cdk3s.yaml")
	}
	c.expect("restarts", slices.Sorted(slices.Values(c.restarted(since, threeControllers...))), threeControllers)
	c.expect("the most controllers down", c.mostDown(since, threeControllers...), 1)
	c.expectCluster(threeControllers...)
}

var workerDone = regexp.MustCompile(`k3s_worker\["\w+"\]: Creation complete`)

// killUpgrade stops an upgrade of app1 and app2 between the two, and finishes it.
func (c *cluster) killUpgrade(version string) {
	c.t.Helper()
	since := time.Now()
	c.edit("k3s: {version: %s}", version)
	apply := c.startApply()
	apply.WaitUntil("a worker was done", workerDone.MatchString)
	time.Sleep(saveTime)
	c.expect("the workers that were done", len(workerDone.FindAllString(c.kill(apply).Output, -1)), 1)
	c.applyAgain()
	c.expectVersions(map[string]string{"controller": version, "app1": version, "app2": version})
	c.expect("the most workers down", c.mostDown(since, "app1", "app2"), 1)
	c.expectCluster("controller", "app1", "app2")
}

func testKillUpgrade(c *cluster) {
	c.step("the bucket's key is mistyped")
	bucket, _ := c.useBucket()
	corrected := c.Site
	c.Site = c.WithEnv("TF_VAR_s3_secret_key=mistyped")
	c.expectText(c.fails("apply"), "snapshot: FAILED: the snapshot was not saved, or not uploaded")
	c.Site = corrected

	c.step("it is corrected in an upgrade, which is killed after the first worker")
	c.killUpgrade(patchVersion)
	c.expectText(strings.Join(bucket.Keys(), " "), "before-upgrade-from-v1.36.4-k3s1", "bucket-check")
	c.expect("snapshot list has the bucket's",
		regexp.MustCompile(`(?m) bucket +[\d.]+ +before-upgrade-from`).MatchString(c.cdk3s("snapshot", "list")), true)

	c.step("OpenTofu's state lags instead")
	c.moveToOpenTofu()
	c.killUpgrade(nextVersion)
}

// cutOffDestroy ends a destroy once it has marked the controllers. A kill at that
// moment gives the same, unless it leaves the state file empty.
func (c *cluster) cutOffDestroy() {
	c.t.Helper()
	c.Must(c.command("destroy", "-target=terraform_data.k3s_teardown")...)
	c.on("controller", "test -e /var/lib/cdk3s/teardown")
}

func testCutOffDestroy(c *cluster) {
	c.step("a rebuild does not pass for a part of that destroy")
	since := time.Now()
	c.cutOffDestroy()
	c.follow(c.fails("apply", c.replace("controller3")))
	c.expectVMsUntouched(since, threeControllers...)

	c.step("nor does a scale-in, with a state that has not heard of the destroy")
	state := c.Read(c.stateFile())
	c.cutOffDestroy()
	c.Write(c.stateFile(), state)
	c.edit("controllers: {count: 1}")
	c.apply()
	c.expectCluster("controller")

	c.step("a second destroy finishes, or says how to")
	c.cutOffDestroy()
	if again := c.Run(c.command("destroy")...); again.Code != 0 {
		c.expectText(again.Output, "set operations.abandon: true and destroy again")
		c.edit("operations: {abandon: true}")
		c.destroy()
	}
	c.expect("the state", c.state("list"), "")
	c.expect("the VMs that are left", len(c.Proxmox.VMs()), 0)
}
