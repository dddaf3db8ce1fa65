package operate

import (
	"errors"
	"testing"
	"time"
)

func TestStatus(t *testing.T) {
	now := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	expiring := func(end string) func(*scene) {
		return func(s *scene) {
			s.store("tls_locally_signed_cert.k3s_admin", `{"validity_end_time": "`+end+`T00:00:00Z"}`)
		}
	}
	for name, c := range map[string]struct {
		arrange          func(*scene)
		problem, warning string
	}{
		"healthy":                           {arrange: func(*scene) {}},
		"k3s stopped, its Node still Ready": {arrange: func(s *scene) { delete(s.app().facts, "active") }, problem: "app1 does not run k3s"},
		"silent":                            {arrange: func(s *scene) { s.app().facts, s.app().silence = nil, errors.New("timeout") }, problem: "app1 does not answer (timeout)"},
		"a stopped VM":                      {arrange: func(s *scene) { s.app().vm.Status = "stopped" }, problem: "app1 is stopped"},
		"no VM":                             {arrange: func(s *scene) { s.app().vm = nil }, problem: "app1 has no VM"},
		"a dead host":                       {arrange: func(s *scene) { delete(s.census.Up, "pve2") }, problem: "controller2 is on pve2, which is down"},
		"wiped":                             {arrange: func(s *scene) { s.nodes[1].facts = facts{"name": "k3s-controller2"} }, problem: "controller2 has lost its data"},
		"not Ready":                         {arrange: func(s *scene) { s.app().kube.Status.Conditions = nil }, problem: "app1 is not Ready"},
		"an old version":                    {arrange: func(s *scene) { s.app().kube.Status.NodeInfo.KubeletVersion = "v1" }, problem: "app1 runs v1, not"},
		"a learner":                         {arrange: func(s *scene) { s.members["k3s-controller3"] = "learner" }, problem: "controller3 has no vote"},
		"a stray member":                    {arrange: func(s *scene) { s.members["old"] = "voter" }, problem: "etcd has the member old"},
		"no members":                        {arrange: func(s *scene) { s.members, s.membersUnread = nil, true }, problem: "members cannot be read"},
		"no API":                            {arrange: func(s *scene) { s.via, s.apiErr = nil, errors.New("no API") }, problem: "no API"},
		"no VIP":                            {arrange: func(s *scene) { delete(s.nodes[0].facts, "vip") }, problem: "held by no controller"},
		"two VIPs":                          {arrange: func(s *scene) { s.nodes[1].facts["vip"] = "true" }, problem: "held by controller, controller2"},
		"a manifest that k3s refuses":       {arrange: func(s *scene) { s.byKind["Addon"]["cdk3s-kube-vip"].Spec.Checksum = "" }, problem: "has not applied the add-on kube-vip"},
		"a chart that fails":                {arrange: func(s *scene) { s.withChart(1, `{"status": {"failed": 2}}`) }, problem: "does not install"},
		"an expired certificate":            {arrange: expiring("2026-02-28"), problem: "has expired"},
		"one that expires":                  {arrange: expiring("2026-03-20"), warning: "expires on 2026-03-20"},
		"the quorum on one host":            {arrange: func(s *scene) { s.nodes[1].vm.Node = "pve1" }, warning: "host pve1 holds 2 of the 3"},
		"a VM that nothing holds":           {arrange: func(s *scene) { s.census.Orphans = []string{"VM 305"} }, warning: "VM 305"},
		"a maintenance": {arrange: func(s *scene) {
			s.app().facts, s.app().kube.Metadata.Annotations["cdk3s.io/maintenance"] = nil, "pve1"
		}, warning: "cdk3s maintenance pve1 --end"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.arrange(s)
			status := s.status(now)
			expectText(t, "problems", status.Problems, c.problem)
			expectText(t, "warnings", status.Warnings, c.warning)
			if status.Healthy != (c.problem == "") {
				t.Errorf("got healthy %v", status.Healthy)
			}
		})
	}
}

func TestAnUnreadableListIsNoEmptyCluster(t *testing.T) {
	for _, output := range []string{"", "---\n", "---\n{}", "---\nerror: refused"} {
		if _, err := parseObjects(output); err == nil {
			t.Errorf("%q passed", output)
		}
	}
}

func TestOnlyAWorkerWithACheckedKeyIsAskedBriefly(t *testing.T) {
	s := newScene(t)
	expectText(t, "with no key", s.stepFor(s.app().Node, briefly), "inspect")
	s.hostKeys = hostKeys{s.app().Address: "key", s.nodes[0].Address: "key"}
	expectText(t, "with one", s.stepFor(s.app().Node, briefly), "glimpse")
	expectText(t, "for a plan", s.stepFor(s.app().Node, fully), "inspect")
	expectText(t, "a controller", s.stepFor(s.nodes[0].Node, briefly), "inspect")
}
