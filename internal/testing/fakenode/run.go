package fakenode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// Result is what a step did.
type Result struct {
	// Status is the exit status, or -1 for a step that was killed, as one is that would never end.
	Status int
	// Output holds both stdout and stderr.
	Output string
	// Changes name, sorted, each file that differs afterwards; each such object,
	// as "node/NAME", "configmap/NAME" or "member/NAME"; and each call that acts
	// on something else, as in "systemctl stop", "mkfs" or "drain NAME".
	Changes []string
}

const uploadFile = Home + "/.ssh/cdk3s-values"

// Upload leaves values for the next step, as Terraform does with secrets.
func (n *Node) Upload(values map[string]string) {
	n.t.Helper()
	n.UploadAs("", values)
}

// UploadAs is Upload with an ending for the file's name.
func (n *Node) UploadAs(ending string, values map[string]string) {
	n.t.Helper()
	n.Write(uploadFile+ending, scripts.Encode(n.valuesInside(values)))
}

// Run runs a step to its end.
func (n *Node) Run(step scripts.Step, values map[string]string) Result {
	n.t.Helper()
	script := step.Script(n.valuesInside(values))
	if n.Rewrite != nil {
		script = n.Rewrite(script)
	}
	if n.counter != nil {
		script = n.withKillPoints(script)
	}
	n.must(Check(script))

	before := n.contents()
	n.actions = nil
	result := n.shell(prelude + n.inside(script))
	after := n.contents()
	result.Changes = n.actions
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		if before[name] != after[name] {
			result.Changes = append(result.Changes, name)
		}
	}
	slices.Sort(result.Changes)
	result.Changes = slices.Compact(result.Changes)
	return result
}

// contents describes all that a step can change, but for its locks and its upload.
func (n *Node) contents() map[string]string {
	contents := n.Cluster.contents()
	_ = fs.WalkDir(n.root.FS(), ".", func(file string, entry fs.DirEntry, _ error) error {
		if file == "run" || file == "usr/bin" {
			return fs.SkipDir
		}
		if !entry.IsDir() && !strings.HasPrefix("/"+file, uploadFile) {
			content, err := n.root.ReadFile(file)
			contents["/"+file] = fmt.Sprint(string(content), err)
		}
		return nil
	})
	return contents
}

// Only root can make a block device, so a disk is a plain file.
const prelude = `test() { if [ "$1" = -b ]; then [ -f "$2" ]; else [ "$@" ]; fi; }
`

// stubScript sends its call to the test on descriptor 3, and runs the reply from
// 4. The one line in the pipe of 5 and 6 keeps the stubs of a pipeline apart.
const stubScript = `#!/bin/sh
input=
case "$* " in *"f - "* | *"K - "*) while IFS= read -r line || [ -n "$line" ]; do input="$input$line
"; done ;; esac
read -r _ <&5 || exit 99
printf '%s\0' "$#" "${0##*/}" "${KUBECONFIG-}" "${K3S_CONFIG_FILE-}" "${http_proxy-}" "$input" "$@" >&3
IFS= read -r reply <&4 || exit 99
echo >&6
eval "$reply"
`

// patience is how long a step may run on the node's clock before it counts as endless.
const patience = 20 * time.Minute

func (n *Node) shell(script string) Result {
	n.t.Helper()
	calls, callsEnd := n.pipe()
	repliesEnd, replies := n.pipe()
	take, give := n.pipe()
	defer calls.Close()
	_, err := give.WriteString("\n")
	n.must(err)

	ctx, kill := context.WithCancel(n.t.Context())
	defer kill()
	var output strings.Builder
	command := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	command.Dir = n.inside(Home)
	command.Env = []string{"PATH=" + n.inside("/usr/bin"), "HOME=" + command.Dir, "SUDO_USER=debian", "LC_ALL=C"}
	command.Stdout, command.Stderr = &output, &output
	command.ExtraFiles = []*os.File{callsEnd, repliesEnd, take, give}
	confine(command)
	n.must(errors.Join(command.Start(), callsEnd.Close(), repliesEnd.Close(), take.Close(), give.Close()))

	deadline := n.now.Add(patience)
	for reader := bufio.NewReader(calls); ; {
		c, err := n.readCall(reader)
		if err != nil {
			break
		}
		if n.now.After(deadline) || n.isDueForKill() {
			kill()
			continue
		}
		_, _ = io.WriteString(replies, n.answer(c).script()) // A stub may have been killed.
	}
	n.must(replies.Close())
	_ = command.Wait() // The status says it all.
	return Result{Status: command.ProcessState.ExitCode(), Output: n.outside(output.String())}
}

func (n *Node) pipe() (reader, writer *os.File) {
	n.t.Helper()
	reader, writer, err := os.Pipe()
	n.must(err)
	return reader, writer
}

// call is one run of a stub. Its paths are those of the node.
type call struct {
	name, kubeconfig, configFile, proxy, stdin string
	args                                       []string
}

func (c call) String() string { return c.name + " " + strings.Join(c.args, " ") }

func (c call) last() string { return c.args[len(c.args)-1] }

func (c call) has(arg string) bool { return slices.Contains(c.args, arg) }

// flag returns the value of "NAME VALUE" or "NAME=VALUE".
func (c call) flag(name string) string {
	for i, arg := range c.args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(c.args) {
			return c.args[i+1]
		}
	}
	return ""
}

func (n *Node) readCall(reader *bufio.Reader) (call, error) {
	var fields []string
	for count := 0; len(fields) < 6+count; count, _ = strconv.Atoi(fields[0]) {
		field, err := reader.ReadString(0)
		if err != nil {
			return call{}, err
		}
		fields = append(fields, n.outside(field[:len(field)-1]))
	}
	return call{
		name: fields[1], kubeconfig: fields[2], configFile: fields[3], proxy: fields[4],
		stdin: fields[5], args: fields[6:],
	}, nil
}

type reply struct {
	status         int
	stdout, stderr string
}

func printed(format string, args ...any) reply { return reply{stdout: fmt.Sprintf(format, args...)} }

func failed(status int, format string, args ...any) reply {
	return reply{status: status, stderr: fmt.Sprintf(format+"\n", args...)}
}

var quoter = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `'`, `'\''`)

func (r reply) script() string {
	return fmt.Sprintf("printf %%b '%s'; printf %%b '%s' >&2; exit %d\n",
		quoter.Replace(r.stdout), quoter.Replace(r.stderr), r.status)
}

// unknown fails the test, which must not go on with a guess.
func (n *Node) unknown(c call) reply {
	n.t.Errorf("the fake node has no model of: %s", c)
	return reply{status: 99}
}

func (n *Node) act(action string) reply {
	n.actions = append(n.actions, action)
	return reply{}
}
