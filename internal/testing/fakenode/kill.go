package fakenode

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// killPoint is a stub that does nothing. A step can be killed at the call of any stub.
const killPoint = "kill-point"

// writers are the host's programs that change files.
var writers = strings.Fields("chmod cp install ln mv rm touch")

// workingFile matches the path of a file that a step writes anew before it reads it.
var workingFile = regexp.MustCompile(`\.(new|log)$|/\.cdk3s-new$|` +
	`^/var/lib/cdk3s/(downloads/checksums|downloads/.*\.part|environment|command|keys\.dropped|keys\.revoked)$`)

// A Counter counts the changes that steps make to a node and its cluster. To empty a file is one change, and
// to write it another. Working files do not count.
type Counter struct {
	Changes int
	// KillAt, if set, kills the step that has made that change. Its status is then -1.
	KillAt int

	lasting map[string]string
	service service
}

// CountChanges counts from now until a kill.
func (n *Node) CountChanges() *Counter {
	n.counter = &Counter{lasting: n.Lasting(), service: n.service}
	return n.counter
}

// Lasting describes the cluster's objects, and each file but the working ones with its mode.
func (n *Node) Lasting() map[string]string {
	lasting := map[string]string{}
	for name, content := range n.contents() {
		if !strings.HasPrefix(name, "/") {
			lasting[name] = content
		} else if info, err := n.root.Lstat(name[1:]); err == nil && !workingFile.MatchString(name) {
			lasting[name] = info.Mode().String() + " " + n.outside(content)
		}
	}
	return lasting
}

func (n *Node) isDueForKill() bool {
	c := n.counter
	if c == nil {
		return false
	}
	now := n.Lasting()
	if maps.Equal(now, c.lasting) && n.service == c.service {
		return false
	}
	c.Changes, c.lasting, c.service = c.Changes+1, now, n.service
	if c.Changes == c.KillAt {
		n.counter = nil
	}
	return c.Changes == c.KillAt
}

// withKillPoints calls killPoint before each change of a file, and again once a redirection has emptied it.
func (n *Node) withKillPoints(script string) string {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	n.must(err)
	var changes []*syntax.Stmt
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok && changesAFile(statement) {
			changes = append(changes, statement)
		}
		return true
	})
	for _, statement := range changes {
		if redirections := statement.Redirs; len(redirections) > 0 {
			statement.Cmd = afterKillPoint(afterKillPoint(statement.Cmd, nil), redirections)
			statement.Redirs = nil
		} else {
			statement.Cmd = afterKillPoint(statement.Cmd, nil)
		}
	}
	var text strings.Builder
	n.must(syntax.NewPrinter().Print(&text, file))
	return text.String()
}

func changesAFile(statement *syntax.Stmt) bool {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 &&
		slices.Contains(writers, call.Args[0].Lit()) {
		return true
	}
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) && r.N == nil && r.Word.Lit() != "/dev/null"
	})
}

func afterKillPoint(command syntax.Command, redirections []*syntax.Redirect) syntax.Command {
	point := &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: killPoint}}}}}
	return &syntax.Block{Stmts: []*syntax.Stmt{{Cmd: point}, {Cmd: command, Redirs: redirections}}}
}
