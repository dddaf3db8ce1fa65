package operate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/operate/progress"
)

type values = map[string]string

// script gives a step about a node, with the cluster's ID and further values.
func (c *Cluster) script(step scripts.Step, about spec.Node, id string, more values) string {
	all := (&node.Cluster{Cluster: c.Cluster, Nodes: c.Nodes}).Standalone(node.RoleOf(about))
	maps.Copy(all, values{"node": about.Name, "hostname": about.Hostname, "address": about.Address, "cluster": id})
	maps.Copy(all, more)
	return step.Script(all)
}

// saidLine is what a script's say prints: the hostname, the step and the text.
var saidLine = regexp.MustCompile(`^([\w.-]+): ([a-z-]+): (.+)$`)

const failedMark = "FAILED: "

// transcript takes a step's output. It shows what the script says, and keeps all for a failure.
type transcript struct {
	board *progress.Board
	lines []string
	rest  string
}

func (t *transcript) Write(output []byte) (int, error) {
	lines := strings.Split(t.rest+string(output), "\n")
	for _, line := range lines[:len(lines)-1] {
		t.add(line)
	}
	t.rest = lines[len(lines)-1]
	return len(output), nil
}

func (t *transcript) add(line string) {
	t.lines = append(t.lines, line)
	said := saidLine.FindStringSubmatch(line)
	if t.board != nil && said != nil && !strings.HasPrefix(said[3], failedMark) && !strings.HasSuffix(line, ":") {
		t.board.Say(said[1], said[2]+": "+said[3])
	}
}

func (t *transcript) text() string { return strings.Join(append(t.lines, t.rest), "\n") }

// failure gives the first failure that a script names, if any, and the lines of other programs that led to it.
func (t *transcript) failure() (hostname, cause string, evidence []string) {
	for _, line := range t.lines {
		said := saidLine.FindStringSubmatch(line)
		switch {
		case said == nil:
			evidence = append(evidence, line)
		case strings.HasPrefix(said[3], failedMark):
			return said[1], strings.TrimPrefix(said[3], failedMark), last(evidence, shownLines)
		case strings.HasSuffix(line, ":"):
			evidence = nil // The journal follows.
		}
	}
	return "", "", last(evidence, shownLines)
}

const shownLines = 12

func last(lines []string, count int) []string { return lines[max(len(lines)-count, 0):] }

func indented(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n    " + strings.Join(lines, "\n    ")
}

// run runs a script on a node, and gives its output.
func (c *Cluster) run(ctx context.Context, on spec.Node, board *progress.Board, script string) (string, error) {
	output := &transcript{board: board}
	err := runScript(ctx, c.Description.SSH, c.hostKeys, on.Address, output, script)
	if err == nil || ctx.Err() != nil {
		return output.text(), err
	}
	_, cause, evidence := output.failure()
	if _, hasExited := errors.AsType[*ssh.ExitError](err); hasExited {
		err = errors.New(inOwnCommands(cmp.Or(cause, "the step on "+on.Name+" ended without saying why")))
	}
	if len(evidence) > 0 && board != nil {
		board.Printf("%s", strings.TrimPrefix(indented(evidence), "\n"))
	}
	return output.text(), err
}

func join(names []string) string { return strings.Join(names, ", ") }
