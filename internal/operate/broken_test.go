package operate

import (
	"errors"
	"testing"
)

func TestWhatAnApplyDoesNotSucceedBeside(t *testing.T) {
	noneReady := func(s *scene) {
		for _, n := range s.nodes {
			n.kube.Status.Conditions = nil
		}
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		skipped []string
		trouble string
	}{
		"a healthy cluster":        {arrange: func(*scene) {}},
		"a silent node":            {arrange: func(s *scene) { s.app().facts = nil }, trouble: "cdk3s replace app1"},
		"one in operations.skip":   {arrange: func(s *scene) { s.app().facts, s.app().Skipped = nil, true }},
		"one on a dead host":       {arrange: func(s *scene) { s.app().facts = nil }, skipped: []string{"app1"}},
		"a wiped controller":       {arrange: func(s *scene) { s.nodes[1].facts = facts{"name": "k3s-controller2"} }, trouble: "controller2 has lost its data"},
		"a Node that is not Ready": {arrange: func(s *scene) { s.app().kube.Status.Conditions = nil }, trouble: "app1 is not Ready"},
		"another machine":          {arrange: func(s *scene) { s.app().isOther = true }, trouble: "app1 is not the machine"},
		"no API":                   {arrange: func(s *scene) { s.apiErr = errors.New("no API") }, trouble: "no API"},
		"no Ready node at all":     {arrange: noneReady, trouble: "controller is not Ready"},
		"the same by a setting": {arrange: func(s *scene) {
			noneReady(s)
			s.Description.K3s.Settings = map[string][]string{"flannel-backend": {"none"}}
		}},
		"the user's CNI is missing": {arrange: func(s *scene) { noneReady(s); s.Description.Network.CNI = "none" }},
	} {
		s := newScene(t)
		c.arrange(s)
		expectText(t, name, s.troubles(s.notReady(c.skipped)), c.trouble)
	}
}

func TestATwinThatStaysOffFailsNoApply(t *testing.T) {
	s := newScene(t)
	twinOf(s, "app1")
	expectText(t, "troubles", s.troubles([]string{"app1"}), "")
}

func TestAnApplyWaitsOnlyForANodeThatRunsK3s(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    bool
	}{
		"it runs, and is not Ready": {func(s *scene) { s.app().kube.Status.Conditions = nil }, true},
		"it is Ready":               {func(*scene) {}, false},
		"it is silent":              {func(s *scene) { s.app().kube.Status.Conditions, s.app().facts = nil, nil }, false},
		"the user's CNI is missing": {func(s *scene) { s.app().kube.Status.Conditions, s.Description.Network.CNI = nil, "none" }, false},
	} {
		s := newScene(t)
		c.arrange(s)
		if got := s.mayRecover([]string{"app1"}); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
