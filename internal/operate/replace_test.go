package operate

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/operate/progress"
)

func (s *scene) losesVM(name string) {
	n := s.named(name)
	delete(s.state.instances, s.vmAddress(name))
	n.isStored, n.vm, n.facts, n.kube = false, nil, nil, nil
}

func (s *scene) getsVM(name, id string, template int) {
	s.store(s.vmAddress(name), fmt.Sprintf(`{"id": %q, "clone": [{"vm_id": %d}]}`, id, template))
}

func TestTheGateOfAReplacement(t *testing.T) {
	s := newScene(t)
	s.app().vm.Status, s.app().facts = "stopped", nil
	expectText(t, "a healthy node", s.gate(s.nodes[0].Node), "controller was not rebuilt, because app1 is stopped")
	if err := s.gate(s.app().Node); err != nil {
		t.Errorf("the one that is down: %v", err)
	}
	s.losesVM("app1")
	if err := s.gate(s.nodes[0].Node); err != nil {
		t.Errorf("beside a node that is yet to be made: %v", err)
	}
	s.byKind["Namespace"] = map[string]*object{"kube-system": parse(`{"metadata": {"annotations": {"cdk3s.io/replacing": "stamp app1=old"}}}`)}
	expectText(t, "beside one that a replace has deleted", s.gate(s.nodes[0].Node), "because app1 has no VM; run: cdk3s apply")
	s.apiErr, s.nodes[0].kube = errors.New("no API"), nil
	expectText(t, "with no Nodes to read", s.gate(s.nodes[0].Node), "was not rebuilt: no API")
}

// Each case has a run on controller2 and app1 that was cut off, and then another.
func TestAReplacementGoesOnWhereItStopped(t *testing.T) {
	const earlier, current = 8000, 9000
	named, outdated := Selection{Names: []string{"controller2", "app1"}}, Selection{Outdated: true}
	one := Selection{Names: []string{"controller2"}}
	rebuilt := func(s *scene) { s.getsVM("controller2", "new", current) }
	unjoined := func(s *scene) { rebuilt(s); s.nodes[1].facts, s.nodes[1].kube = facts{}, nil }
	gone := func(s *scene) { s.losesVM("controller2") }
	for name, c := range map[string]struct {
		first, second Selection
		left          func(*scene)
		later         time.Duration
		want          string
	}{
		"before any work":               {named, named, func(*scene) {}, 0, "controller2 app1"},
		"after the first node":          {named, named, rebuilt, time.Hour, "app1"},
		"after both":                    {named, named, func(s *scene) { rebuilt(s); s.getsVM("app1", "new", current) }, 0, ""},
		"with its VM deleted":           {named, named, gone, 0, "controller2 app1"},
		"before it has joined":          {named, named, unjoined, 0, "controller2 app1"},
		"outdated, VM deleted":          {outdated, outdated, gone, 0, "controller2 app1"},
		"outdated, not joined":          {outdated, outdated, unjoined, 0, "controller2 app1"},
		"outdated once more":            {outdated, outdated, func(s *scene) { s.getsVM("controller2", "new", earlier) }, 0, "controller2 app1"},
		"stopped since it was finished": {named, named, func(s *scene) { rebuilt(s); s.nodes[1].vm.Status, s.nodes[1].facts = "stopped", nil }, 0, "app1"},
		"with its MAC address kept": {named, named, func(s *scene) {
			s.getsVM("controller2", "a", current)
			s.store(s.hostKeyAddress("controller2"), `{"id": "new"}`)
		}, 0, "app1"},
		"one node, asked for again": {one, one, rebuilt, 0, "controller2"},
		"another choice":            {outdated, named, rebuilt, 0, "controller2 app1"},
		"the same one, days later":  {named, named, rebuilt, 48 * time.Hour, "controller2 app1"},
	} {
		s, now := newScene(t), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
		run := func(selection Selection, note string, at time.Time) *Replacement {
			r := &Replacement{work: &Work{Cluster: s.Cluster, board: progress.New(io.Discard), replacing: note}}
			r.nodes, _ = r.work.choose(selection, func(n spec.Node) bool { return isOutdated(s.Cluster, s.state, n) })
			r.goOn(s.survey, selection, at)
			return r
		}
		s.getsVM("controller2", "a", earlier)
		s.getsVM("app1", "b", earlier)
		note := run(c.first, "", now).machines
		c.left(s)
		if got := strings.Join(node.Names(run(c.second, note, now.Add(c.later)).nodes), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheRepairOfOneNodeKeepsTheNoteOfALongerRun(t *testing.T) {
	s, now := newScene(t), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for age, writes := range map[time.Duration]bool{time.Hour: false, 48 * time.Hour: true} {
		r := &Replacement{work: &Work{replacing: Selection{Pool: "app"}.stamp(now.Add(-age)) + " app1=old"}, nodes: []spec.Node{s.app().Node}}
		if r.goOn(s.survey, Selection{Names: []string{"app1"}}, now); (r.machines != "") != writes {
			t.Errorf("beside a note that is %s old: got the note %q", age, r.machines)
		}
	}
}
