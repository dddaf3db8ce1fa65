package scripts_test

import (
	"cmp"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

func TestAWaitingWorkerWatchesTheTurnAhead(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.giveTurn(second, thisRun, "working")
	lists := 0
	s.Before("get configmaps", func() { lists++ })
	s.Before("wait --for=delete", onCall(2, func() { clear(s.Cluster.ConfigMaps) }))
	s.succeeds(scripts.Admit, "draining")
	expect(t, "the turn's holder", s.Cluster.ConfigMaps["cdk3s-change-1"].Data["node"], app)
	expect(t, "the lists: one for its own turn, and one for each try", lists, 4)
}

func TestAWorkerFindsTheTurnWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	for _, slots := range []string{"1", "2"} {
		s := changingWorker(t)
		s.set("parallel", slots)
		watches := 0
		s.Before("kube-system create", onCall(1, func() { s.giveTurn(app, thisRun, "working") }))
		s.Before("wait --for=delete", func() { watches++ })
		s.succeeds(scripts.Admit, "draining")
		expect(t, "the turns, of "+slots, len(s.Cluster.ConfigMaps), 1)
		expect(t, "the watches of its own turn", watches, 0)
	}
}

// Under the earlier apply's name, the next worker would take the turn for a leftover.
func TestAWorkerRenewsTheTurnThatAKilledApplyGotForIt(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.Before("get configmaps", onCall(2, func() { s.giveTurn(app, "killed", "working") }))
	s.succeeds(scripts.Admit, "draining")
	expect(t, "the turn's apply", s.Cluster.ConfigMaps["cdk3s-change-1"].Data["run"], thisRun)
}

func TestASecondSlotNeedsNoWait(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.set("parallel", "2")
	s.giveTurn(second, thisRun, "working")
	s.succeeds(scripts.Admit, "draining")
	expect(t, "the second turn's holder", s.Cluster.ConfigMaps["cdk3s-change-2"].Data["node"], app)
}

func TestAWorkerLetsAFailedOneResumeFirst(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.giveTurn(second, "earlier", "failed")
	s.cordon(second)
	isDone := false
	s.Before("wait --for=delete", onCall(1, func() { s.giveTurn(second, thisRun, "working") }))
	s.Before("wait --for=delete", onCall(4, func() { clear(s.Cluster.ConfigMaps); isDone = true }))
	s.succeeds(scripts.Admit, "draining")
	expect(t, "the other was done first", isDone, true)
}

func (s *scene) turn() string {
	if turn := s.Cluster.ConfigMaps["cdk3s-"+s.values["queue"]+"-1"]; turn != nil {
		return turn.Data["node"] + " " + turn.Data["run"] + " " + turn.Data["state"]
	}
	return ""
}

// The next node's turn has the same name.
func TestALostAnswerEndsNoOtherTurn(t *testing.T) {
	for step, from := range map[scripts.Step]func(*testing.T) *scene{
		scripts.EndTurn: changingWorker, scripts.Forget: leavingWorker, scripts.Verify: finished,
	} {
		t.Run(string(step), func(t *testing.T) {
			t.Parallel()
			s := from(t)
			s.set("queue", cmp.Or(s.values["queue"], "change"))
			s.giveTurn(s.values["hostname"], thisRun, "working")
			s.Before("get configmaps", onCall(1, func() {
				s.Before("delete", onCall(1, func() { s.giveTurn(second, "command", "held") }))
				s.FailOnce("delete", 1)
			}))
			s.succeeds(step)
			expect(t, "the turn", s.turn(), second+" command held")
		})
	}
}

// Another node gets the turn between this one's list and its write.
func TestALeftoverThatHasChangedIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct{ holder, before string }{
		"its own is not resumed": {app, "patch configmap"},
		"another's is not ended": {second, "get node " + second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := changingWorker(t)
			s.giveTurn(c.holder, "earlier", "failed")
			waited := false
			s.Before(c.before, onCall(1, func() { s.giveTurn(second, thisRun, "working") }))
			s.Before("wait --for=delete", onCall(1, func() {
				waited = s.turn() == second+" "+thisRun+" working"
				clear(s.Cluster.ConfigMaps)
			}))
			s.succeeds(scripts.Admit, "draining")
			expect(t, "it waited for the other's turn", waited, true)
		})
	}
}

func TestVerifyWarnsOfTurnsThatItCannotList(t *testing.T) {
	t.Parallel()
	s := finished(t)
	s.Fail("get configmaps", 1)
	s.succeeds(scripts.Verify, "WARNING: a killed apply may have left a turn")
}

func TestACommandFindsTheTurnWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.Before("kube-system create", func() { s.giveTurn(app, thisRun, "held") })
	s.succeeds(scripts.TakeTurn)
}

func TestAFailedListEndsNoWaitForACommand(t *testing.T) {
	t.Parallel()
	s := leavingWorker(t)
	s.set("queue", "change")
	s.giveTurn(second, "command", "held")
	s.set("queue", "leave")
	s.FailOnce("queue in (change)", 1)
	s.succeeds(scripts.Leave, "waiting for a cdk3s restart")
}

func TestACommandEndsEachLeftoverBeforeItsTurn(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.giveTurn(second, "earlier", "failed")
	s.Cluster.ConfigMaps["cdk3s-change-2"] = s.Cluster.ConfigMaps["cdk3s-change-1"]
	delete(s.Cluster.ConfigMaps, "cdk3s-change-1")
	s.FailOnce("delete --raw", 1)
	s.succeeds(scripts.TakeTurn)
	expect(t, "the turns", len(s.Cluster.ConfigMaps), 1)
}

func TestARaceThatWasLostLongAgoEndsNoWait(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.set("turn-timeout", "1000")
	for _, race := range []int{1, 2} {
		s.Before("kube-system create", onCall(race, func() { s.giveTurn(second, thisRun, "working") }))
		s.Before("wait --for=delete", onCall(5*race, func() { clear(s.Cluster.ConfigMaps) }))
	}
	s.succeeds(scripts.Admit, "draining")
}

func TestTheNextApplyIsTheLatest(t *testing.T) {
	t.Parallel()
	s := changingWorker(t)
	s.succeeds(scripts.Admit, "draining")
	s.set("run", "later")
	s.succeeds(scripts.Admit, "draining")
	expect(t, "the turn", s.turn(), app+" later working")
}

// beginLaterApply takes away the link that names this one.
func (s *scene) beginLaterApply() {
	s.Remove("/run/cdk3s-" + s.values["queue"] + ".apply")
}
