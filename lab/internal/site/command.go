package site

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/cgroup"
)

const (
	// commandTimeout ends a command that hangs, so that its test fails with the output so far.
	// The whole acceptance suite is one command, and takes up to 8 minutes beside other tests.
	commandTimeout = 18 * time.Minute
	// verboseVariable, if set, logs each line that a command prints.
	verboseVariable = "CDK3S_LAB_VERBOSE"
)

// Result is what a command did.
type Result struct {
	// Output holds both streams.
	Stdout, Stderr, Output string
	// Code is the exit status, or -1 after a signal.
	Code int
}

// capture collects a command's output while others read it.
type capture struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

type streams struct{ stdout, stderr, both capture }

func captureOutput(cmd *exec.Cmd, echo io.Writer) *streams {
	out := &streams{}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&out.stdout, &out.both, echo), io.MultiWriter(&out.stderr, &out.both, echo)
	return out
}

func (out *streams) result(cmd *exec.Cmd) Result {
	return Result{
		Stdout: out.stdout.String(), Stderr: out.stderr.String(), Output: out.both.String(),
		Code: cmd.ProcessState.ExitCode(),
	}
}

// Process is a command that runs in the background.
type Process struct {
	site  *Site
	line  string
	cmd   *exec.Cmd
	group cgroup.Group
	out   *streams
	done  chan struct{}
}

// Start starts a command inside the site. The lab's tools and cdk3s come first on its path.
func (s *Site) Start(args ...string) *Process {
	s.t.Helper()
	if args[0] == "cdk3s" || args[0] == "cdktf" {
		s.Check(buildProduct())
	}
	// env looks the program up on the site's path, not on ours.
	p := &Process{site: s, line: strings.Join(args, " "), cmd: exec.Command("env", args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.WaitDelay = s.Dir, s.env, time.Second
	echo := io.Discard
	if os.Getenv(verboseVariable) != "" {
		s.t.Log("$", p.line)
		echo = s.t.Output()
	}
	p.out = captureOutput(p.cmd, echo)
	var err error
	p.group, err = cgroup.New(cgroup.Root, "command")
	s.Check(err)
	s.Check(s.Guests.Network.Do(func() error { return p.group.Start(p.cmd) }))
	timer := time.AfterFunc(commandTimeout, func() {
		s.t.Errorf("%s took more than %s", p.line, commandTimeout)
		_ = p.group.Kill()
	})
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait()
		timer.Stop()
		if err := p.group.Remove(); err != nil {
			s.t.Error(err)
		}
	}()
	s.t.Cleanup(func() { p.Kill() })
	return p
}

// Shell gives the test's own terminal to a shell inside the site, until the user leaves it.
func (s *Site) Shell() {
	s.t.Helper()
	s.Check(buildProduct())
	shell := exec.Command("bash", "--norc", "-i")
	shell.Dir, shell.Env = s.Dir, s.WithEnv("PS1=lab$ ", "TERM="+os.Getenv("TERM")).env
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
	s.Check(s.Guests.Network.Do(shell.Start))
	// Its status is that of the last thing typed.
	_ = shell.Wait()
}

// Wait waits for the command's end.
func (p *Process) Wait() Result {
	<-p.done
	return p.out.result(p.cmd)
}

// WaitFor waits until the command has printed text, and fails the test if it ends first.
func (p *Process) WaitFor(text string) {
	p.site.t.Helper()
	p.WaitUntil("it printed "+text, func(output string) bool { return strings.Contains(output, text) })
}

// WaitUntil is like WaitFor, for any condition. That is given the output so far.
func (p *Process) WaitUntil(what string, holds func(output string) bool) {
	p.site.t.Helper()
	if !p.Reaches(holds) {
		p.site.t.Fatalf("%s ended before %s:\n%s", p.line, what, &p.out.both)
	}
}

// Reaches waits until the condition holds or the command has ended, and reports whether it held.
func (p *Process) Reaches(holds func(output string) bool) bool {
	for ended := false; !holds(p.out.both.String()); {
		if ended {
			return false
		}
		select {
		case <-p.done:
			ended = true
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

// Kill ends the command and all that it started, as a power cut would.
func (p *Process) Kill() Result {
	_ = p.group.Kill() // fails only if the command has ended
	return p.Wait()
}

// KillOnce is Kill, at the first moment at which the condition holds while the command stands still.
func (p *Process) KillOnce(holds func() bool) Result {
	// Both calls fail only if the command has ended.
	for p.group.SetFrozen(true) == nil && !holds() && p.group.SetFrozen(false) == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return p.Kill()
}

// Interrupt presses Ctrl-C and waits for the command's end.
func (p *Process) Interrupt() Result {
	_ = p.cmd.Process.Signal(os.Interrupt) // fails only if the command has ended
	return p.Wait()
}

// HangUp closes the command's terminal and waits for its end.
func (p *Process) HangUp() Result {
	_ = p.cmd.Process.Signal(syscall.SIGHUP) // fails only if the command has ended
	return p.Wait()
}

// Run runs a command inside the site, whatever its exit status.
func (s *Site) Run(args ...string) Result {
	s.t.Helper()
	return s.Start(args...).Wait()
}

// Must runs a command that has to succeed.
func (s *Site) Must(args ...string) Result {
	s.t.Helper()
	return s.succeeded(strings.Join(args, " "), s.Run(args...))
}

func (s *Site) succeeded(what string, result Result) Result {
	s.t.Helper()
	if result.Code != 0 {
		s.t.Fatalf("%s: exit status %d\n%s", what, result.Code, result.Output)
	}
	return result
}
