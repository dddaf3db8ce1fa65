// Package lazyjsii keeps jsii from unpacking its runtime while the program
// starts, where a full or missing temporary folder would be a panic.
//
// It must import nothing but os. Go then runs it before any package that needs
// os/exec, as jsii does: of the packages that are ready, the first by its
// import path goes first.
package lazyjsii

import "os"

// jsii unpacks nothing if this names a command, and runs it only on demand.
const variable = "JSII_RUNTIME"

var held = os.Getenv(variable) == "" && os.Setenv(variable, "exit 1") == nil

// Release restores the environment. Call jsii.Close after it, so that jsii
// starts afresh when it is first needed.
func Release() {
	if held {
		_ = os.Unsetenv(variable) // It was just set.
	}
}
