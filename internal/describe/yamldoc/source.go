package yamldoc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
)

// Source remembers where a decoded file's fields stand.
type Source struct {
	file  string
	lines map[string]int
	// unread are the fields that could not be decoded.
	unread map[string]bool
	// given are those that have a value, even a zero.
	given map[string]bool
}

// Gives tells a field that the file sets to zero from one that it leaves out or empty.
func (s *Source) Gives(field string) bool { return s.given[field] }

// Locate gives problems their file and line, and sorts them by it. A missing
// field gets the line of what should hold it. Problems within a field that
// could not be decoded are dropped, as they follow from that.
func (s *Source) Locate(problems spec.Problems) spec.Problems {
	var located spec.Problems
	for _, problem := range problems {
		follows := false
		if problem.File == "" {
			problem.File, follows = s.file, s.unread[""]
			for field := problem.Field; field != ""; field = parent(field) {
				problem.Line = cmp.Or(problem.Line, s.lines[field])
				follows = follows || s.unread[field]
			}
		}
		if !follows {
			located = append(located, problem)
		}
	}
	slices.SortStableFunc(located, func(a, b spec.Problem) int { return a.Line - b.Line })
	return located
}

func parent(field string) string { return field[:max(strings.LastIndexAny(field, ".["), 0)] }
