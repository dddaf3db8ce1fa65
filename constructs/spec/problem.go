package spec

import (
	"fmt"
	"slices"
	"strings"
)

// Problem is one mistake in a description, or one unwise choice.
type Problem struct {
	// File and Line are set when the description came from YAML.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Field is the path of YAML keys, such as workers.app.taints[0].
	Field string `json:"field"`
	// Message gives the value, what is wrong with it, and the remedy.
	Message string `json:"message"`
	// Warning is set when the description works all the same.
	Warning bool `json:"warning"`
}

// String gives the problem on one line, as compilers do.
func (p Problem) String() string {
	var parts []string
	switch {
	case p.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", p.File, p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	}
	if p.Warning {
		parts = append(parts, "warning")
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems is all that is wrong with a description. As an error it has one
// line for each.
type Problems []Problem

// Errorf adds a mistake.
func (ps *Problems) Errorf(field, format string, args ...any) {
	*ps = append(*ps, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (ps *Problems) Warnf(field, format string, args ...any) {
	*ps = append(*ps, Problem{Field: field, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Err returns the problems if any is more than a warning, and otherwise nil.
func (ps Problems) Err() error {
	if slices.ContainsFunc(ps, func(p Problem) bool { return !p.Warning }) {
		return ps
	}
	return nil
}

// Error gives one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
