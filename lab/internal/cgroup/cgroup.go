// Package cgroup keeps hold of a tree of processes, so that all of it can be ended at once.
package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Root is where the lab mounts the version 2 hierarchy for itself.
const Root = "/sys/fs/cgroup"

// Group is the folder of a version 2 control group.
type Group string

// New makes a group below parent, with a name that starts with prefix.
func New(parent, prefix string) (Group, error) {
	dir, err := os.MkdirTemp(parent, prefix+"-")
	if err != nil {
		return "", err
	}
	return Group(dir), os.Chmod(dir, 0o755)
}

// Start starts cmd as a member of the group.
func (g Group) Start(cmd *exec.Cmd) error {
	dir, err := os.Open(string(g))
	if err != nil {
		return err
	}
	defer dir.Close()
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	return cmd.Start()
}

// Kill sends SIGKILL to every process in the group and below it.
func (g Group) Kill() error {
	return os.WriteFile(filepath.Join(string(g), "cgroup.kill"), []byte("1"), 0o600)
}

// SetFrozen stops the group's processes where they are, or lets them go on.
func (g Group) SetFrozen(frozen bool) error {
	flag := map[bool]string{false: "0", true: "1"}[frozen]
	if err := os.WriteFile(filepath.Join(string(g), "cgroup.freeze"), []byte(flag), 0o600); err != nil {
		return err
	}
	return g.await("frozen " + flag)
}

// Remove kills the group's processes, waits for them and deletes the group.
func (g Group) Remove() error {
	if err := errors.Join(g.Kill(), g.await("populated 0")); err != nil {
		return err
	}
	var dirs []string
	err := filepath.WalkDir(string(g), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	for _, dir := range slices.Backward(dirs) {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}

func (g Group) await(event string) error {
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		events, err := os.ReadFile(filepath.Join(string(g), "cgroup.events"))
		if err != nil || bytes.Contains(events, []byte(event)) {
			return err
		}
	}
	return fmt.Errorf("%s has not reported %q", g, event)
}

// NewBelowSelf makes a group below the one that this process is in, wherever the system mounts version 2.
func NewBelowSelf(prefix string) (Group, error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	_, own, _ := strings.Cut("\n"+string(memberships), "\n0::")
	for _, mount := range []string{Root, Root + "/unified"} {
		if _, err := os.Stat(mount + "/cgroup.controllers"); err == nil {
			return New(filepath.Join(mount, strings.TrimSpace(own)), prefix)
		}
	}
	return "", errors.New("no version 2 control groups are mounted in " + Root)
}
