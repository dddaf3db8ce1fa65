// Package suggest finds the word that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agext/levenshtein"
)

// longestWord bounds the work spent on text that cannot be a typo of a name.
const longestWord = 128

// Nearest returns the known word that is most like word, ignoring case, or ""
// if none is close. Of equally close words it returns the first.
func Nearest(word string, known []string) string {
	if word == "" || len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	nearest, least := "", 0
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.Distance(word, lower, nil)
		allowed := max(2, len(lower)/3)
		if len(word) >= 3 && len(lower) >= 3 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			// A word that lacks its unit or prefix, such as memory for memoryMiB.
			distance = min(distance, allowed)
		}
		if distance <= allowed && distance < max(len(word), len(lower)) && (nearest == "" || distance < least) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// longestList is how many words a remedy spells out.
const longestList = 12

// Remedy ends a message about an unknown word: it names the nearest known
// one, or else lists them.
func Remedy(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "use " + Choices(known)
}

// Choices lists the known words, or the first of many.
func Choices(known []string) string {
	if len(known) > longestList {
		return "one of " + strings.Join(known[:longestList], ", ") + " and so on"
	}
	return "one of " + strings.Join(known, ", ")
}
