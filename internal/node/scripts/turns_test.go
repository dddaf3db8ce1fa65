package scripts_test

import (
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
