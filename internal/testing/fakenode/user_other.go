//go:build !unix

package fakenode

import (
	"os"
	"os/exec"
)

// New skips the test on these systems, so the following only have to compile.

func confine(*exec.Cmd) {}

func handOver(*os.Root, string) error { return nil }

func withoutForks(write func()) { write() }
