package scripts_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/testing/fakenode"
)

var mutate = flag.Bool("mutate", false, "take each refusal out of the scripts in turn, and expect a case to fail")

// refusal is a case in which a step must not go on.
type refusal struct {
	name    string
	step    scripts.Step
	from    func(*testing.T) *scene
	arrange func(*scene)
	// says is a part of the failure. It names the site too, if just one spells
	// it so. Without it, the step must end with status 0.
	says string
	// at has a part of the label of each further site that the case depends on.
	at []string
	// changes has the starts of all changes that may come before the refusal.
	changes []string
}

var refusals = slices.Concat(nodeRefusals, controllerRefusals, workerRefusals, diskRefusals, killRefusals,
	serviceRefusals, commandRefusals, sshRefusals, rotationRefusals, osRefusals, networkRefusals, addonRefusals,
	consentRefusals, restoreRefusals, existingRefusals, reportedDiskRefusals)

func (r refusal) try(t *testing.T, rewrite func(string) string) error {
	s := r.from(t)
	s.Rewrite = rewrite
	r.arrange(s)
	result := s.run(r.step)

	var problems []error
	_, failure, failed := strings.Cut(result.Output, ": FAILED: ")
	if r.says == "" && (result.Status != 0 || failed) {
		problems = append(problems, fmt.Errorf("got status %d, want 0 and no failure", result.Status))
	}
	if r.says != "" &&
		(result.Status != 1 || !strings.Contains(failure, r.says) || strings.Contains(failure, ": FAILED: ")) {
		problems = append(problems, fmt.Errorf("got status %d, want 1 and one failure with %q", result.Status, r.says))
	}
	if s.Has(fakenode.Home + "/.ssh/cdk3s-values") {
		problems = append(problems, errors.New("it left the upload"))
	}
	for _, change := range result.Changes {
		if !slices.ContainsFunc(r.changes, func(start string) bool { return strings.HasPrefix(change, start) }) {
			problems = append(problems, fmt.Errorf("it changed %s", change))
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("%w\n%s", errors.Join(problems...), result.Output)
	}
	return nil
}

func TestRefusals(t *testing.T) {
	for _, r := range refusals {
		t.Run(string(r.step)+"/"+r.name, func(t *testing.T) {
			t.Parallel()
			if err := r.try(t, nil); err != nil {
				t.Error(err)
			}
		})
	}
}

// site is a line that fails, ends a step early or calls a check.
type site struct {
	// label is the line, after its function or else its file.
	label string
	block scripts.Block
	line  int
}

var siteWord = regexp.MustCompile(
	`(^|[\s(])(?:fail|refuse|fail_to_drain|exit 0|(?:require|check)_[a-z_]+)($|[\s)])`,
)

func sitesOf(step scripts.Step) []site {
	var sites []site
	for _, block := range step.Blocks() {
		lines := strings.Split(strings.TrimSuffix(block.Text, "\n"), "\n")
		scope := block.File
		if len(lines) > 1 {
			scope = cmp.Or(block.Function, scope)
		}
		for i, line := range lines {
			if siteWord.MatchString(line) && step.Has(block) {
				sites = append(sites, site{scope + ": " + strings.TrimSpace(line), block, i})
			}
		}
	}
	return sites
}

// takeOut puts a command that does nothing in the site's place.
func (s site) takeOut(script string) string {
	lines := strings.Split(s.block.Text, "\n")
	lines[s.line] = siteWord.ReplaceAllString(lines[s.line], "$1:$2")
	return strings.Replace(script, "\n"+s.block.Text, "\n"+strings.Join(lines, "\n"), 1)
}

// casesBySite has every site of every step, also one with no case.
func casesBySite(t *testing.T) map[site][]refusal {
	cases := map[site][]refusal{}
	sites := map[scripts.Step][]site{}
	for _, step := range allSteps(t) {
		sites[step] = sitesOf(step)
		for _, site := range sites[step] {
			cases[site] = nil
		}
	}
	for _, r := range refusals {
		for _, text := range append([]string{r.says}, r.at...) {
			if text == "" {
				continue
			}
			found := slices.DeleteFunc(slices.Clone(sites[r.step]), func(s site) bool {
				return !strings.Contains(s.label, text)
			})
			if len(found) == 1 {
				cases[found[0]] = append(cases[found[0]], r)
			} else if text != r.says {
				t.Errorf("%s/%s: %q is in %d sites, want 1", r.step, r.name, text, len(found))
			}
		}
	}
	return cases
}

func TestEveryRefusalHasACase(t *testing.T) {
	for site, cases := range casesBySite(t) {
		if len(cases) == 0 {
			t.Errorf("no case in refusals is for %s", site.label)
		}
	}
}

func TestEveryRefusalHasACaseThatFailsWithoutIt(t *testing.T) {
	if !*mutate {
		t.Skip("it doubles the time of this package; ask for it with -mutate")
	}
	for site, cases := range casesBySite(t) {
		t.Run(fmt.Sprintf("%s:%s:%d", site.block.File, site.block.Function, site.line), func(t *testing.T) {
			t.Parallel()
			if !slices.ContainsFunc(cases, func(r refusal) bool { return r.try(t, site.takeOut) != nil }) {
				t.Errorf("no case fails without %s", site.label)
			}
		})
	}
}
