package scripts_test

import (
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

const (
	furtherKey, ataKey = "cdk3s.io/further-disks", "cdk3s.io/ata-disks"
	sataName           = "QEMU_HARDDISK_QM00005"
	reporter           = "cdk3s-disks"
)

// atPause makes changes at the service's pauses, by their numbers from 1.
func (s *scene) atPause(changes map[int]func()) {
	pauses := 0
	s.Before("sleep", func() {
		pauses++
		if change := changes[pauses]; change != nil {
			change()
		}
	})
}

func TestANodeKeepsReportingItsDisks(t *testing.T) {
	for name, c := range map[string]struct {
		arrange      func(*scene)
		further, ata string
	}{
		"only the described ones": {arrange: func(s *scene) { s.node(app).Annotations[ataKey] = sataName }},
		"one that was there at the start": {
			arrange: func(s *scene) { s.Attach(byID+"ata-"+sataName, &fakenode.Disk{}) },
			further: "the further disk " + sataName + ";", ata: sataName + " ",
		},
		"one that comes and goes": {
			arrange: func(s *scene) {
				s.atPause(map[int]func(){
					2: func() { s.Attach(scsi+"30", &fakenode.Disk{}) }, 3: func() { s.Remove(scsi + "30") },
				})
			},
			further: "the disk that was scsi30, if it is only detached;",
		},
		"one that the API missed at first": {
			arrange: func(s *scene) { s.Attach(scsi+"2", &fakenode.Disk{}); s.FailOnce("annotate", 1) },
			further: "the further disk scsi2;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := askedWorker(t)
			s.set("data-devices", "", "disk-count", "2")
			c.arrange(s)
			// Only a failure ends the service.
			s.atPause(map[int]func(){4: func() { s.Fail("sleep", 7) }})
			expect(t, "the status", s.run(scripts.ReportDisks).Status, 7)
			expect(t, "the further disks", s.node(app).Annotations[furtherKey], c.further)
			expect(t, "those on IDE or SATA", s.node(app).Annotations[ataKey], c.ata)
		})
	}
}

func TestANodeThatWasSetBackGetsTheReportAgain(t *testing.T) {
	s := askedWorker(t)
	s.Attach(scsi+"2", &fakenode.Disk{})
	s.atPause(map[int]func(){
		1:  func() { delete(s.node(app).Annotations, furtherKey) },
		61: func() { s.Fail("sleep", 7) },
	})
	s.run(scripts.ReportDisks)
	expect(t, "the report", s.node(app).Annotations[furtherKey], "the further disk scsi2;")
}

func TestTheReportingServiceRestartsOnlyForAChange(t *testing.T) {
	s := worker(t)
	s.set("reports-disks", "true", "disk-count", "1", "script/report-disks", "report")
	starts := 0
	s.Before("enable --now "+reporter, func() {
		starts++
		expect(t, "the services that still run", len(s.Units), 0)
	})
	s.succeeds(scripts.Install)
	// It must hold none of the step's secrets.
	s.expectFile(records+"report-disks", "values='"+
		"disk-count MQ==\nhostname azNzLWFwcDE=\nruns-on d29ya2Vy'\nreport\n")
	s.succeeds(scripts.Install)
	expect(t, "the starts", starts, 1)

	s.set("disk-count", "2")
	s.FailOnce("enable --now "+reporter, 137)
	expect(t, "a kill's status", s.run(scripts.Install).Status, 137)
	s.succeeds(scripts.Install)
	expect(t, "the starts", starts, 3)
	expect(t, "the services that run", len(s.Units), 1)
}

// updatedWorker is controller, just before the VM of a worker with a SATA disk is changed.
func updatedWorker(t *testing.T) *scene {
	s := leavingWorker(t)
	s.set("described", "true")
	s.node(app).Annotations[ataKey] = sataName + " "
	return s
}

func TestWhichVMMayBeUpdated(t *testing.T) {
	s := updatedWorker(t)
	s.node(app).Annotations[ataKey] = ""
	s.expectChanges(s.succeeds(scripts.CheckATA))
	s.Stop()
	s.succeeds(scripts.CheckATA, "WARNING: the Kubernetes API does not answer")
}

var reportedDiskRefusals = []refusal{
	{
		name: "a SATA disk", step: scripts.CheckATA, from: updatedWorker, says: "is on IDE or SATA",
		arrange: func(s *scene) { s.FailOnce("get node", 1) },
	},
	{
		name: "a removal", step: scripts.CheckATA, from: updatedWorker, at: []string{"value described"},
		arrange: func(s *scene) { s.set("described", "") },
	},
	{
		name: "a destroy, also one that was cut off", step: scripts.CheckATA, from: updatedWorker,
		arrange: func(s *scene) { s.Write(records+"teardown", "2026-02-01T12:00:00Z\n") },
	},
	{
		name: "a dead node has reported a disk", step: scripts.Leave, from: leavingWorker,
		says: "would take along the further disk scsi5, the further disk vda.", arrange: func(s *scene) {
			s.node(app).Annotations[dataKey] = "2026-02-01T13:00:00Z the further disk scsi5"
			s.node(app).Annotations[furtherKey] = "the further disk scsi5;the further disk vda;"
		},
	},
}
