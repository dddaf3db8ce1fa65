//go:build unix

package fakenode

import (
	"os"
	"os/exec"
	"path"
	"syscall"
)

const nobody = 65534

// confine keeps the command from writing to the host's system folders, and its children from outliving a kill.
func confine(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

// handOver gives a file and its folders to the user that the scripts run as.
func handOver(root *os.Root, file string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for ; file != "."; file = path.Dir(file) {
		if err := root.Lchown(file, nobody, nobody); err != nil {
			return err
		}
	}
	return root.Lchown(".", nobody, nobody)
}

// withoutForks runs write while no process starts. A child that inherited the
// open file would make it too busy to run.
func withoutForks(write func()) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	write()
}
