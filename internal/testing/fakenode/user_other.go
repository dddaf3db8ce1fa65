//go:build !unix

package fakenode

import (
	"os"
	"os/exec"
)

// New skips the test on these systems, so the following only have to compile.

func dropRoot(*exec.Cmd) {}

func handOver(*os.Root, string) error { return nil }

func withoutForks(write func()) { write() }
