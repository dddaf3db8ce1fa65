package operate_test

import (
	"os"
	"testing"
)

// brokenPipe raises SIGPIPE at each write, as a connection does that its peer has closed.
func brokenPipe(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	t.Cleanup(func() { writer.Close() })
	return writer
}

func TestALostConnectionInterruptsNothing(t *testing.T) {
	connection := brokenPipe(t)
	restart{
		args: list{"app2"}, duringSteps: func() { _, _ = connection.WriteString("late") },
		did: whole("app2", app2, controller), says: "Nodes restarted: 1.",
	}.run(t)
}

func TestLogsEndQuietlyWhenTheirReaderLeaves(t *testing.T) {
	restart{command: "logs", args: list{"app1", "--follow"}, stdout: brokenPipe(t)}.run(t)
}
