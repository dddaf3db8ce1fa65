// Package skim marks a rendering of a stack that needs none of its resources'
// arguments. Those are most of what a rendering costs.
package skim

// jsii serves one call at a time, so the mark needs no lock.
var active bool

// Do runs render under the mark.
func Do(render func()) {
	earlier := active
	active = true
	defer func() { active = earlier }()
	render()
}

// Active reports whether arguments may be left out.
func Active() bool { return active }
