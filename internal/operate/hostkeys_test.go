package operate

import (
	"io"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cdk3s/cdk3s/internal/testing/fakessh"
	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

func TestAHostWithAnotherKeyGetsNoLogin(t *testing.T) {
	logins := 0
	server := fakessh.Serve(t, fakessh.Hosts{Run: func(fakessh.Command) (string, int) { logins++; return "", 0 }})
	another, _ := fakessh.NewKey(t)
	own, _ := ssh.NewPublicKey(server.Key.Public())
	other, _ := ssh.NewPublicKey(another.Public())
	for _, c := range []struct {
		node, bastion ssh.PublicKey
		want          string
	}{
		{other, own, "it shows another SSH host key"},
		{own, other, "shows another key than ssh.bastion.hostKey"},
		{own, own, "<nil>"},
	} {
		settings := throughBastion(server)
		settings.TimeoutSeconds, settings.Bastion.HostKey = 300, string(ssh.MarshalAuthorizedKey(c.bastion))
		expectText(t, "the login", runScript(t.Context(), settings, hostKeys{loopback: string(ssh.MarshalAuthorizedKey(c.node))}, loopback, io.Discard, ""), c.want)
	}
	expectText(t, "the logins", logins, "1")
}

func TestAKeyIsCheckedOnceItWasSeenInUse(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"after a checked login": {func(*scene) {}, "its key"},
		"before one":            {func(s *scene) { delete(s.state.instances, s.instance("known", "app1")) }, ""},
		"after a failed one":    {func(s *scene) { s.state.instances[s.instance("known", "app1")] = tfstate.Instance{Status: "tainted"} }, ""},
		"skipped all along":     {func(s *scene) { s.store(s.phase("contacts"), `{"input": {"value": {"app1": ""}}}`) }, ""},
	} {
		s := newScene(t)
		s.store(s.hostKeyAddress("app1"), `{"public_key_openssh": "its key"}`)
		s.store(s.instance("contact", "app1"), `{"id": "a"}`)
		s.store(s.phase("contacts"), `{"input": {"value": {"app1": "a"}}}`)
		s.store(s.instance("known", "app1"), "{}")
		c.arrange(s)
		s.trust(s.state)
		expectText(t, name, s.hostKeys[s.app().Address], c.want)
	}
}

func TestWhatAnotherKeyMeansToAPlanAndTheStatus(t *testing.T) {
	s := newScene(t)
	s.nodes[0].facts, s.nodes[0].silence, s.nodes[0].isOther = nil, errOtherHostKey, true
	const distrust = "does not have the SSH host key of controller"
	expectText(t, "the status", s.status(time.Now()).Problems, distrust)
	r := s.findRepairs(t.Context(), nil)
	expectText(t, "the notes", r.notes, distrust)
	expectText(t, "the steps", r.steps, "")
	twinOf(s, "controller")
	expectText(t, "a twin, which can hold no data", s.findRepairs(t.Context(), nil).twins, "VM 500")
}
