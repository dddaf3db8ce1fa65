package tfrun

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Event is a line of the program's machine-readable output.
type Event struct {
	Type    string
	Message string `json:"@message"`
	Time    string `json:"@timestamp"`
	Hook    struct {
		Resource struct{ Addr string }
		// Action is create, update or delete, and Output is a provisioner's line.
		Action, Output string
	}
	Diagnostic Diagnostic
}

// The types of events that the command follows.
const (
	Started  = "apply_start"
	Ended    = "apply_complete"
	Printed  = "provision_progress"
	reported = "diagnostic"
)

// Diagnostic is an error or a warning. Its address may be empty.
type Diagnostic struct{ Severity, Summary, Detail, Address string }

func (d Diagnostic) String() string { return strings.TrimSuffix(d.Summary+": "+d.Detail, ": ") }

// Failure has the errors that ended a plan or an apply.
type Failure struct{ Errors []Diagnostic }

func (f *Failure) Error() string {
	lines := make([]string, len(f.Errors))
	for i, diagnostic := range f.Errors {
		lines[i] = diagnostic.String()
	}
	return strings.Join(lines, "\n")
}

// stream gets a line in each write.
type stream struct {
	log     io.Writer
	tell    func(Event)
	failure Failure
}

func (s *stream) Write(line []byte) (int, error) {
	var event Event
	if json.Unmarshal(line, &event) != nil {
		event.Message = strings.TrimSpace(string(line))
	}
	// A full disk must not end an apply by closing its pipe.
	_, _ = fmt.Fprintln(s.log, strings.TrimSpace(strings.Join([]string{event.Time, event.Message, event.Diagnostic.Address, event.Diagnostic.Detail}, " ")))
	if event.Type == reported && event.Diagnostic.Severity == "error" {
		s.failure.Errors = append(s.failure.Errors, event.Diagnostic)
	}
	if s.tell != nil {
		s.tell(event)
	}
	return len(line), nil
}

func (t *Terraform) follow(ctx context.Context, tell func(Event), call func(*stream) error) error {
	// The library would go on writing to the stream, and a later call prints the state.
	defer t.exec.SetStdout(nil)
	events := &stream{log: t.log, tell: tell}
	switch err := call(events); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(events.failure.Errors) > 0:
		return &events.failure
	default:
		return err
	}
}
