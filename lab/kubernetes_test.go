package lab

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// kubeNode is the part of a Node that the scenarios look at.
type kubeNode struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Unschedulable bool
		Taints        []struct{ Key, Value, Effect string }
	}
	Status struct {
		Conditions []struct{ Type, Status string }
		NodeInfo   struct{ KubeletVersion string }
		Capacity   struct{ Pods string }
	}
}

func (n kubeNode) isReady() bool {
	return slices.Contains(n.Status.Conditions, struct{ Type, Status string }{"Ready", "True"})
}

// taints leaves out those that Kubernetes sets by itself.
func (n kubeNode) taints() []string {
	var taints []string
	for _, taint := range n.Spec.Taints {
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			taints = append(taints, taint.Key+"="+taint.Value+":"+taint.Effect)
		}
	}
	return slices.Sorted(slices.Values(taints))
}

func (c *cluster) kubectlCommand(args ...string) []string {
	// As in the k3s stand-in, these start it in less CPU time.
	return append([]string{
		"GOMAXPROCS=1", "LC_ALL=fr_FR.UTF-8", "kubectl", "--kubeconfig", c.Path("kubeconfig"), "--request-timeout=10s",
	}, args...)
}

// kubectl uses the kubeconfig output, with full TLS checks. It tries again
// while a VIP is on its way to another controller.
func (c *cluster) kubectl(args ...string) (stdout string) {
	c.t.Helper()
	c.Eventually(time.Minute, func() error {
		result := c.Run(c.kubectlCommand(args...)...)
		stdout = result.Stdout
		if result.Code != 0 {
			return fmt.Errorf("kubectl %s: %s", strings.Join(args, " "), result.Output)
		}
		return nil
	})
	return stdout
}

// mayGet takes a kubeconfig's file. Only the API's own refusal is a no.
func (c *cluster) mayGet(kubeconfig string, args ...string) (isAllowed bool) {
	c.t.Helper()
	c.Eventually(time.Minute, func() error {
		result := c.Run(c.kubectlCommand(append([]string{"--kubeconfig", c.Path(kubeconfig), "get"}, args...)...)...)
		if isAllowed = result.Code == 0; isAllowed || refusedByAPI.MatchString(result.Output) {
			return nil
		}
		return fmt.Errorf("kubectl get: %s", result.Output)
	})
	return isAllowed
}

var refusedByAPI = regexp.MustCompile(`Forbidden|You must be logged in`)

func (c *cluster) create(manifest string) {
	c.t.Helper()
	c.kubectl("apply", "--validate=false", "-f", c.Write("manifest.yaml", manifest))
}

// nodes gives the Nodes by their names in the description.
func (c *cluster) nodes() map[string]kubeNode {
	c.t.Helper()
	var list struct{ Items []kubeNode }
	c.Check(json.Unmarshal([]byte(c.kubectl("get", "nodes", "-o", "json")), &list))
	nodes := map[string]kubeNode{}
	for _, node := range list.Items {
		nodes[strings.TrimPrefix(node.Metadata.Name, c.name()+"-")] = node
	}
	return nodes
}

// members lists etcd's members as a controller sees them.
func (c *cluster) members(controller string) []string {
	c.t.Helper()
	var rows []struct {
		Node    string
		Learner bool
	}
	c.Check(json.Unmarshal([]byte(c.on(controller, "/usr/local/bin/k3s lab-members")), &rows))
	var members []string
	for _, row := range rows {
		name := strings.TrimPrefix(row.Node, c.name()+"-")
		if row.Learner {
			name += " (learner)"
		}
		members = append(members, name)
	}
	return slices.Sorted(slices.Values(members))
}

func (c *cluster) leaveKeepsake() {
	c.t.Helper()
	c.create("{apiVersion: v1, kind: Secret, metadata: {name: keepsake}, stringData: {note: written first}}")
}

func (c *cluster) expectKeepsake() {
	c.t.Helper()
	c.expect("the keepsake",
		c.kubectl("get", "secret", "keepsake", "-o", "go-template={{.data.note | base64decode}}"), "written first")
}

// expectCluster checks that the cluster has its data and just these nodes, all
// Ready and schedulable, and that its controllers are etcd's voters.
func (c *cluster) expectCluster(nodes ...string) {
	c.t.Helper()
	c.expectKeepsake()
	var got []string
	for name, node := range c.nodes() {
		if !node.isReady() {
			name += " (not Ready)"
		}
		if node.Spec.Unschedulable {
			name += " (cordoned)"
		}
		got = append(got, name)
	}
	nodes = slices.Sorted(slices.Values(nodes))
	c.expect("the Nodes", slices.Sorted(slices.Values(got)), nodes)
	controllers := slices.DeleteFunc(nodes, func(name string) bool { return !strings.HasPrefix(name, "controller") })
	c.expect("etcd's members", c.members(controllers[0]), controllers)
}

// expectWhole is expectCluster, with an empty plan.
func (c *cluster) expectWhole(nodes ...string) {
	c.t.Helper()
	c.expectCluster(nodes...)
	c.expectEmptyPlan()
}

func (c *cluster) expectVersions(want map[string]string) {
	c.t.Helper()
	got := map[string]string{}
	for name, node := range c.nodes() {
		got[name] = node.Status.NodeInfo.KubeletVersion
	}
	c.expect("the versions", got, want)
}

// runPods puts a pod, named as its node, on each of these nodes.
func (c *cluster) runPods(nodes ...string) {
	c.t.Helper()
	var manifest strings.Builder
	for _, node := range nodes {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, "+
			"spec: {nodeName: %[2]s, containers: [{name: app, image: app}]}}\n", node, c.hostname(node))
	}
	c.create(manifest.String())
	c.kubectl("wait", "--for=condition=Ready", "pod", "-l", "app in ("+strings.Join(nodes, ",")+")")
}

func (c *cluster) pods() []string {
	c.t.Helper()
	return strings.Fields(c.kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.name}"))
}

// protectPod forbids the eviction of a node's pod.
func (c *cluster) protectPod(node string) {
	c.t.Helper()
	c.create(fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s}, "+
		"spec: {minAvailable: 1, selector: {matchLabels: {app: %[1]s}}}}", node))
}

// outage is a time in which a node's k3s was not up.
type outage struct {
	node     string
	from, to time.Time
}

// outages lists the restarts of k3s on these nodes since a time, oldest first.
func (c *cluster) outages(since time.Time, nodes ...string) []outage {
	c.t.Helper()
	var outages []outage
	for _, node := range nodes {
		var down time.Time
		for line := range strings.Lines(c.on(node, "cat /var/log/k3s-lab/events")) {
			fields := strings.Fields(line)
			at, err := time.Parse(time.RFC3339Nano, fields[0])
			c.Check(err)
			switch {
			case at.Before(since):
			case fields[1] != "ready" && down.IsZero():
				down = at
			case fields[1] == "ready" && !down.IsZero():
				outages, down = append(outages, outage{node, down, at}), time.Time{}
			}
		}
		if !down.IsZero() {
			outages = append(outages, outage{node, down, time.Now()})
		}
	}
	slices.SortFunc(outages, func(a, b outage) int { return a.from.Compare(b.from) })
	return outages
}

// restarted lists the nodes whose k3s restarted, in that order.
func (c *cluster) restarted(since time.Time, nodes ...string) []string {
	c.t.Helper()
	var order []string
	for _, o := range c.outages(since, nodes...) {
		order = append(order, o.node)
	}
	return order
}

// mostDown gives the greatest number of these nodes that were down together.
func (c *cluster) mostDown(since time.Time, nodes ...string) int {
	c.t.Helper()
	outages, most := c.outages(since, nodes...), 0
	for i, latest := range outages {
		down := 0
		for _, earlier := range outages[:i+1] {
			if earlier.to.After(latest.from) {
				down++
			}
		}
		most = max(most, down)
	}
	return most
}
