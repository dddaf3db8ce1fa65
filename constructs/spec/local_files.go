package spec

import (
	"strings"
	"unicode/utf8"

	"github.com/cdk3s/cdk3s/internal/describe/usertext"
	"github.com/cdk3s/cdk3s/internal/tf"
)

func (c *checker) readFile(field, file string, limitMiB int64) (text string, ok bool) {
	if !c.Expect(!tf.HasToken(file) && !strings.Contains(file, "://"), field, file, "the path of a local file") {
		return "", false
	}
	data, err := usertext.ReadFile(file, limitMiB)
	text, quoted := string(data), usertext.Quote(file)
	switch {
	case err != nil:
		c.Errorf(field, "cannot read %s: %v; name a file with the text", quoted, err)
	case usertext.LooksLikeToken(text):
		c.Errorf(field, "%s holds text that CDKTF would take for one of its tokens; remove that text", quoted)
	default:
		return text, true
	}
	return text, false
}

func isUTF8Text(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// unixText undoes how Windows saves a file.
func unixText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}
