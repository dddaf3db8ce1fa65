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

// killer counts the states that the node and its cluster go through.
type killer struct {
	left     int
	contents map[string]string
	service  service
}

// workingFile matches the path of a file that a step writes anew before it reads it.
var workingFile = regexp.MustCompile(`\.(new|log)$|/\.cdk3s-new$|` +
	`^/var/lib/cdk3s/(downloads/checksums|downloads/.*\.part|environment|command|keys\.dropped|keys\.revoked)$`)

// KillAfter kills the step that makes that many changes, counted from now and over several steps. To empty a
// file is one change, and to write it another. Working files do not count. The step's status is then -1.
func (n *Node) KillAfter(changes int) {
	n.killer = &killer{left: changes, contents: n.lastingContents(), service: n.service}
}

func (n *Node) lastingContents() map[string]string {
	contents := n.contents()
	maps.DeleteFunc(contents, func(name, _ string) bool { return workingFile.MatchString(name) })
	return contents
}

// Files gives the content of each file but the working ones, by its path.
func (n *Node) Files() map[string]string {
	files := map[string]string{}
	for name, content := range n.lastingContents() {
		if strings.HasPrefix(name, "/") {
			files[name] = n.outside(content)
		}
	}
	return files
}

// isDueForKill is true once.
func (n *Node) isDueForKill() bool {
	k := n.killer
	if k == nil {
		return false
	}
	if now := n.lastingContents(); !maps.Equal(now, k.contents) || n.service != k.service {
		k.left, k.contents, k.service = k.left-1, now, n.service
	}
	if k.left == 0 {
		n.killer = nil
	}
	return k.left == 0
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
