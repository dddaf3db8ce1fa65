package scripts

import (
	"io/fs"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func allSteps(t *testing.T) []Step {
	t.Helper()
	paths, err := fs.Glob(files, "steps/*.sh")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no steps: %v", err)
	}
	steps := make([]Step, len(paths))
	for i, path := range paths {
		steps[i] = Step(strings.TrimSuffix(strings.TrimPrefix(path, "steps/"), ".sh"))
	}
	return steps
}

func shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh to read the scripts")
	}
	command := exec.Command("sh", args...)
	command.Stdin = strings.NewReader(script)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestEveryStepIsValidShellWithoutItsComments(t *testing.T) {
	for _, step := range allSteps(t) {
		t.Run(string(step), func(t *testing.T) { shell(t, step.Script(nil), "-n") })
	}
}

// The shell would find this out only on a node, and only on that path.
func TestEveryStepSourcesTheFunctionsThatItCalls(t *testing.T) {
	definition := regexp.MustCompile(`(?m)^([a-z]+_[a-z_]+)\(\)`)
	calls := map[string]*regexp.Regexp{}
	for _, step := range allSteps(t) {
		for _, match := range definition.FindAllStringSubmatch(step.Script(nil), -1) {
			calls[match[1]] = regexp.MustCompile(`(?m)(^|[\s(])` + match[1] + `($|[\s;)])`)
		}
	}
	for _, step := range allSteps(t) {
		script := step.Script(nil)
		for name, call := range calls {
			if call.MatchString(script) && !strings.Contains(script, "\n"+name+"()") {
				t.Errorf("%s calls %s, but sources no file that has it", step, name)
			}
		}
	}
}

func TestValuesStayText(t *testing.T) {
	const text = "a'b\"c $(echo ran) `echo ran` ${HOME}\nsecond line\n"
	script := Hold.Script(map[string]string{"text": text, "text-too": "other"})
	values, _, _ := strings.Cut(script, "set -eu")
	reader := regexp.MustCompile(`(?m)^value\(\).*$`).FindString(script)
	if got := shell(t, values+reader+"\nvalue text"); got != text {
		t.Errorf("got %q, want %q", got, text)
	}
}
