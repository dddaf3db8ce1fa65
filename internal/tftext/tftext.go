// Package tftext keeps users' text from being read as a Terraform template.
package tftext

import (
	"regexp"
	"strings"
)

var (
	token   = regexp.MustCompile(`[$#&]\{TfToken\[[^\]]+\]\}`)
	escaper = strings.NewReplacer("${", "$${", "%{", "%%{")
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
	var template strings.Builder
	end := 0
	for _, at := range token.FindAllStringIndex(text, -1) {
		before := escaper.Replace(text[end:at[0]])
		// A dollar sign before a reference would escape it.
		bare := strings.TrimRight(before, "$")
		if dollars := before[len(bare):]; dollars != "" {
			before = bare + `${"` + dollars + `"}`
		}
		template.WriteString(before + text[at[0]:at[1]])
		end = at[1]
	}
	return template.String() + escaper.Replace(text[end:])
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
