//go:build unix

package fakenode

import (
	"os"
	"os/exec"
	"path"
	"syscall"
)

const nobody = 65534

// dropRoot makes sure that the command cannot write to the host's system folders.
func dropRoot(command *exec.Cmd) {
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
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
