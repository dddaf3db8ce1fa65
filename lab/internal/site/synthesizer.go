package site

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

// synthesizer is a running internal/testing/synthesizer, which all sites share.
type synthesizer struct {
	mu      sync.Mutex
	names   io.Writer
	answers *json.Decoder
}

// It ends with the run's process namespace.
var startSynthesizer = sync.OnceValues(func() (*synthesizer, error) {
	if err := buildProduct(); err != nil {
		return nil, err
	}
	cmd := exec.Command(lab.built + "/bin/synthesizer")
	cmd.Env, cmd.Stderr = append(lab.environment(), "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION=20"), os.Stderr
	names, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &synthesizer{names: names, answers: json.NewDecoder(answers)}, cmd.Start()
})

// SynthInGo has a Go program write the stack of cluster.yaml to cdktf.out, in a
// fifth of the time that cdk3s synth takes.
func (s *Site) SynthInGo() {
	s.t.Helper()
	program, err := startSynthesizer()
	s.Check(err)
	program.mu.Lock()
	defer program.mu.Unlock()
	_, err = fmt.Fprintln(program.names, s.Path("cluster.yaml"))
	s.Check(err)
	var failure string
	s.Check(program.answers.Decode(&failure))
	if failure != "" {
		s.t.Fatalf("the synth failed: %s", failure)
	}
}
