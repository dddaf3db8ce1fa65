package operate

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheStageThatIsAhead(t *testing.T) {
	for stages, want := range map[string]int{
		"start-a start-a start-a":                   0,
		"start-a prepare-b start-a":                 1,
		"reencrypt_finished-a prepare-b":            1,
		"prepare-b prepare-b rotate-c":              2,
		"rotate-c reencrypt_active-c":               1,
		"rotate-c reencrypt_finished-d rotate-c":    1,
		"reencrypt_finished-d reencrypt_finished-d": 0,
	} {
		var parsed []stage
		for text := range strings.FieldsSeq(stages) {
			parsed = append(parsed, stage(text))
		}
		if got := leader(parsed); got != want {
			t.Errorf("%s: got %d, want %d", stages, got, want)
		}
	}
}

func TestAnUnfinishedRotationIsFound(t *testing.T) {
	keeping := func(tokens string) func(*scene) {
		return func(s *scene) {
			s.store(s.phase("rotation"), fmt.Sprintf(`{"triggers_replace": {"value": %q}}`, tokens))
		}
	}
	showing := func(stage string) func(*scene) {
		return func(s *scene) { s.nodes[1].kube.Metadata.Annotations["k3s.io/encryption-config-hash"] = stage }
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"never one":        {keeping("{}"), ""},
		"finished tokens":  {keeping(`{"server": "a"}`), ""},
		"unfinished ones":  {keeping(`{"server": "a", "unfinished": true}`), Tokens},
		"a key's stage":    {showing("prepare-a"), EncryptionKey},
		"its end":          {showing("reencrypt_finished-a"), ""},
		"the last restart": {func(s *scene) { s.nodes[2].facts["encryption"] = "rotate-a" }, EncryptionKey},
	} {
		s := newScene(t)
		c.arrange(s)
		expectText(t, name, s.unfinishedRotation(), c.want)
	}
}

func TestEachRotationKeepsTheEarlierServerTokens(t *testing.T) {
	second := rotatedTokens{}.next()
	third := second.next()
	fourth := third.next()
	expectText(t, "after one", second.Earlier, "")
	expectText(t, "after three", fourth.Earlier, fmt.Sprint([]string{third.Server, second.Server}))
	if fourth.Server == third.Server || fourth.Agent == third.Agent || fourth.Agent == fourth.Server {
		t.Errorf("a token is used twice: %v, then %v", third, fourth)
	}
}

func TestARotationWaitsForTheNodesThatItRestarts(t *testing.T) {
	for want, arrange := range map[string]func(*scene){
		"controller2 is in operations.skip": func(s *scene) { s.nodes[1].Skipped = true },
		"controller3 does not run k3s":      func(s *scene) { delete(s.nodes[2].facts, "active") },
		"does not encrypt its Secrets":      func(s *scene) { s.app().facts = nil },
	} {
		s := newScene(t)
		arrange(s)
		expectText(t, "the refusal", s.mayRotateKey(false), want)
	}
}
