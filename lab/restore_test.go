package lab

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/release"
)

const snapshotsFolder = "/var/lib/rancher/k3s/server/db/snapshots/"

// useBucket sends snapshots to a new bucket that has a private CA.
func (c *cluster) useBucket() (bucket *release.Bucket, keys map[string]string) {
	c.t.Helper()
	const accessKey, secretKey = "ACCESSKEYOFTHESNAPSHOTBUCKET0001", "secret/key+of/the/snapshot/bucket"
	bucket = release.NewBucket("snapshots", accessKey, secretKey)
	endpoint, authority := c.servePrivately(9000, bucket)
	c.edit("backups: {s3: {bucket: snapshots, folder: lab, endpoint: %q, ca: %q}}", endpoint, authority)
	c.Site = c.WithEnv("TF_VAR_s3_access_key="+accessKey, "TF_VAR_s3_secret_key="+secretKey)
	return bucket, map[string]string{"the access key": accessKey, "the secret key": secretKey}
}

// saveSnapshot returns the name of a new snapshot, which no schedule prunes.
func (c *cluster) saveSnapshot(prefix string) string {
	c.t.Helper()
	return c.on("controller",
		"k3s etcd-snapshot save --name "+prefix+" >&2 && cd "+snapshotsFolder+" && ls "+prefix+"-*")
}

func isOurs(key string) bool { return !strings.Contains(key, "-neighbour-") }

// expectRetention waits until the schedule has made more snapshots than it may
// keep, and holds just the newest, on the controller and in the bucket.
func (c *cluster) expectRetention(bucket *release.Bucket, keep int) {
	c.t.Helper()
	seen := map[string]bool{}
	c.Eventually(time.Minute, func() error {
		var uploaded []string
		for _, key := range bucket.Keys() {
			c.expect("a snapshot's folder", path.Dir(key), "lab")
			if isOurs(key) && !strings.Contains(key, "bucket-check") {
				seen[key], uploaded = true, append(uploaded, path.Base(key))
			}
		}
		if len(seen) <= keep || len(uploaded) != keep {
			return fmt.Errorf("the bucket holds %v of %d snapshots", uploaded, len(seen))
		}
		local := strings.Fields(c.on("controller", "ls -I 'bucket-check*' "+snapshotsFolder))
		if !slices.Equal(local, uploaded) {
			return fmt.Errorf("the controller holds %v, and the bucket %v", local, uploaded)
		}
		return nil
	})
}

func (c *cluster) writeNote(text string) {
	c.t.Helper()
	c.create(configMap("note", text))
}

func (c *cluster) expectNote(text string) {
	c.t.Helper()
	c.expect("the note", c.kubectl("get", "configmap", "note", "-o", "jsonpath={.data.text}"), text)
}

func testRestore(c *cluster) {
	bucket, keys := c.useBucket()
	c.edit(`
k3s: {settings: {etcd-snapshot-compress: true}}
backups: {schedule: "@every 5s", retention: 2}
workers: {app: {count: 2, firstAddress: 192.0.2.20}}
addons: {old: {manifest: %q}}`, configMap("old", "removed after the snapshot"))

	c.step("snapshots come on schedule, prune none of a neighbour's, and hold no Secret in the clear")
	var neighbours []string
	for _, prefix := range []string{"bucket-check", "etcd-snapshot", "scheduled-k3s-00000000"} {
		for i := range 6 {
			neighbours = append(neighbours, fmt.Sprintf("lab/%s-neighbour-%d", prefix, i))
			bucket.Put(neighbours[len(neighbours)-1], []byte("a snapshot"))
		}
	}
	printed := c.deploy()
	c.expectRetention(bucket, 2)
	c.expect("the neighbour's snapshots", slices.DeleteFunc(bucket.Keys(), isOurs), neighbours)
	c.writeNote("before the snapshot")
	snapshot := c.saveSnapshot("early")
	c.on("controller",
		"cd /root && python3 -m zipfile -e "+snapshotsFolder+snapshot+" . && grep -q 'before the snapshot' early-* && "+
			"grep -q secrets/default/keepsake early-* && ! grep -q 'written first' early-*")

	c.step("a live cluster refuses a restore, and changes after its snapshot")
	since := time.Now()
	c.writeNote("after the snapshot")
	c.trying("backups: {restore: "+snapshot+"}", func() {
		c.expectText(c.fails("plan"), "would restore a snapshot while a controller still holds the cluster")
	})
	c.edit("{workers: {app: {count: 3, omit: [app2]}}, addons: null}")
	printed += c.apply()
	c.expect("restarts", c.restarted(since, "controller", "app1"), "[]")
	c.expectNote("after the snapshot")

	c.step("a restore that fails starts no cluster, nor does taking its line out")
	c.Check(c.Proxmox.Delete("k3s-controller"))
	c.expectText(c.fails("plan"), "set backups.restore and operations.abandon: true")
	since = time.Now()
	c.edit("{backups: {schedule: null, restore: mistyped}, operations: {abandon: true}, controllers: {count: 2}}")
	failure := c.fails("apply")
	printed += failure
	c.expectText(failure, "bootstrap: FAILED: k3s could not restore mistyped")
	c.edit("backups: {restore: null}")
	c.expectText(c.fails("apply"), "This plan would start an empty cluster")
	c.on("controller", "! systemctl is-active k3s")

	c.step("a restore from the bucket brings back the data, with today's nodes and add-ons")
	c.edit("backups: {restore: %s}", snapshot)
	printed += c.apply()
	c.expectNote("before the snapshot")
	c.expectCluster("controller", "controller2", "app1", "app3")
	c.expectGone("default", "configmap/old")
	c.expectVMsUntouched(since, "app1", "app3")
	c.expect("workers that dropped what they knew",
		slices.Sorted(slices.Values(c.restarted(since, "app1", "app3"))), "[app1 app3]")
	c.expectNoSecret("Terraform's output", printed, keys)
	c.expectNoSecret("the JSON", c.Read(c.stackFile()), keys)
	c.expectNoSecret("the state", c.Read(c.stateFile()), keys)

	c.step("it runs once, whether its line stays or goes")
	since = time.Now()
	c.writeNote("after the restore")
	for _, edit := range []string{
		"{operations: {abandon: null}, controllers: {labels: {restored: once}}}", "backups: {restore: null}",
	} {
		c.edit("%s", edit)
		c.apply()
		c.expectNote("after the restore")
	}
	c.expect("restarts", c.restarted(since, "controller", "controller2", "app1", "app3"), "[]")
}

// expectSameSnapshot expects that file on each controller, with one content and one time, and for root alone.
func (c *cluster) expectSameSnapshot(name string, controllers ...string) {
	c.t.Helper()
	describe := "cd " + snapshotsFolder + " && sha256sum " + name + " && stat -c '%Y %U %a' " + name
	for _, controller := range controllers[1:] {
		c.expect("the snapshot on "+controller, c.on(controller, describe), c.on(controllers[0], describe))
	}
}

func testSavedSnapshot(c *cluster) {
	c.step("a snapshot that only one controller has is data to Terraform")
	name := c.saveSnapshot("by-hand")
	c.expectText(c.fails("apply", c.replace("controller")), "its VM would take along the saved snapshot "+name)

	c.step("the command passes it on before the rebuild, and gives it to the new VM")
	c.cdk3s("replace", "controller", "--yes")
	c.expectSameSnapshot(name, threeControllers...)

	c.step("the next save reaches every controller")
	next := strings.TrimSpace(c.Must(c.call("snapshot", "save")...).Stdout)
	c.expectSameSnapshot(next, threeControllers...)
}
