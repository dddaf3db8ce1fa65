package fakenode

import (
	"os"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

func TestCheckFindsWhatWouldLeaveTheNode(t *testing.T) {
	for script, want := range map[string]string{
		`rm -f /opt/file`:                   "the path /opt/file",
		`echo 1 >"/opt/sys/$name"`:          "the path /opt/sys/",
		`folder='/opt/etc'`:                 "the path /opt/etc",
		`cat "${file:-/opt/file}"`:          "the path /opt/file",
		`false && x=$(wget -q 2>/dev/null)`: "wget is no",
		`within() { :; }; within 5 insmod`:  "insmod is no",
	} {
		if err := Check(script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

func runText(n *Node, script string) Result {
	n.Rewrite = func(string) string { return script }
	return n.Run(scripts.Hold, nil)
}

func TestAScriptWritesBelowTheNodesRootAndNeverAsRoot(t *testing.T) {
	n := New(t, "node", "192.0.2.11")
	result := runText(n, `echo made >/etc/made; ls -n /etc/made`)
	if strings.Join(result.Changes, " ") != "/etc/made" || n.Read("/etc/made") != "made\n" {
		t.Errorf("got %+v", result)
	}
	if _, err := os.Stat("/etc/made"); err == nil {
		t.Error("the host has the file")
	}
	if fields := strings.Fields(result.Output); len(fields) < 3 || fields[2] == "0" {
		t.Errorf("want an owner other than root: %s", result.Output)
	}
}

func TestAnEndlessStepIsStopped(t *testing.T) {
	if result := runText(New(t, "node", "192.0.2.11"), `while :; do sleep 600; done`); result.Status != -1 {
		t.Errorf("got %+v", result)
	}
}
