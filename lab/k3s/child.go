package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// child is etcd or kube-apiserver. Its output goes to a file, to keep the journal short.
type child struct {
	process *os.Process
	logPath string
	exited  chan struct{}
	stopped atomic.Bool
}

// startChild calls fail, with the end of the log, when the child exits unasked.
func startChild(name string, args []string, fail context.CancelCauseFunc) (*child, error) {
	logFile, err := openLog(name+".log", os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd := exec.Command(filepath.Join(toolsDir, name), args...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	// Many guests share few cores, so trade memory for less garbage collection, and spare idle threads.
	cmd.Env = []string{"GOGC=400", "GOMEMLIMIT=768MiB", "GOMAXPROCS=1"}
	// The units have KillMode=process, which spares children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{process: cmd.Process, logPath: logFile.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		if !c.stopped.Load() {
			fail(fmt.Errorf("%s exited: %s: %s", name, cmd.ProcessState, c.complaint()))
		}
		close(c.exited)
	}()
	return c, nil
}

func (c *child) output() string {
	content, _ := os.ReadFile(c.logPath)
	return strings.TrimSpace(string(content))
}

func (c *child) complaint() string {
	output := c.output()
	if strings.HasPrefix(output, "flag provided but not defined") {
		first, _, _ := strings.Cut(output, "\n")
		return first
	}
	return output[strings.LastIndex(output, "\n")+1:]
}

func (c *child) stop(grace time.Duration) {
	c.stopped.Store(true)
	_ = c.process.Signal(syscall.SIGTERM)
	select {
	case <-c.exited:
	case <-time.After(grace):
		_ = c.process.Kill()
		<-c.exited
	}
}
