// Package tf keeps users' text from being read as a Terraform template.
package tf

import (
	"regexp"
	"strings"
)

var (
	token   = regexp.MustCompile(`[$#&]\{TfToken\[[^\]]+\]\}`)
	escaper = strings.NewReplacer("${", "$${", "%{", "%%{")
	// Signs that are taken for the start of a template, or that would escape
	// a reference after them.
	signs = regexp.MustCompile(`[$%]+(\{|$)`)
)

// HasToken reports whether text holds a CDKTF token, whose value is not known
// at synth.
func HasToken(text string) bool {
	return strings.Contains(text, "{TfToken[") && token.MatchString(text)
}

// Escape returns the template that gives text. CDKTF tokens in it stay
// references.
func Escape(text string) string {
	if !HasToken(text) {
		return escaper.Replace(text)
	}
	// CDKTF reads $${ as the start of an expression, and would drop the braces
	// of the tokens after it. So the signs become expressions of their own.
	literal := func(part string) string {
		return signs.ReplaceAllStringFunc(part, func(match string) string {
			run := strings.TrimSuffix(match, "{")
			return `${"` + run + `"}` + match[len(run):]
		})
	}
	var template strings.Builder
	end := 0
	for _, at := range token.FindAllStringIndex(text, -1) {
		template.WriteString(literal(text[end:at[0]]) + text[at[0]:at[1]])
		end = at[1]
	}
	return template.String() + literal(text[end:])
}

// EscapeAll escapes each text. The result is never nil.
func EscapeAll(texts []string) []string {
	templates := make([]string, len(texts))
	for i, text := range texts {
		templates[i] = Escape(text)
	}
	return templates
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "${", "$${", "%{", "%%{")

// Quote returns text, which holds no token, as a string literal for use inside
// an expression.
func Quote(text string) string {
	return `"` + quoter.Replace(text) + `"`
}
