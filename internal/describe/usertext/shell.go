package usertext

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@:./-]+$`)

// ShellWord gives text as one word of a POSIX shell, for a command that users
// are told to run.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
