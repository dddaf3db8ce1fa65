package k3scluster

import (
	"fmt"

	"github.com/hashicorp/terraform-cdk-go/cdktf"
	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// ChartValues turns a Go map into the text for spec.Chart.Values. The map may
// hold CDKTF tokens. Each stays one value of its type, whatever it resolves to.
func ChartValues(values map[string]any) (text string, err error) {
	// The encoder panics at a value that YAML cannot hold, such as a function.
	defer func() {
		if failure := recover(); failure != nil {
			text, err = "", fmt.Errorf("cannot write the chart's values: %v", failure)
		}
	}()
	var root yaml.Node
	if err := root.Encode(withTokensAsJSON(values)); err != nil {
		return "", fmt.Errorf("cannot write the chart's values: %w", err)
	}
	quoteTokens(&root)
	written, err := yaml.Marshal(&root)
	return string(written), err
}

// jsonTag marks a token that resolves to JSON, which is YAML as it stands.
const jsonTag = "!json"

// withTokensAsJSON replaces the tokens that are not text.
func withTokensAsJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		replaced := make(map[string]any, len(value))
		for key, item := range value {
			replaced[key] = withTokensAsJSON(item)
		}
		return replaced
	case []any:
		replaced := make([]any, len(value))
		for i, item := range value {
			replaced[i] = withTokensAsJSON(item)
		}
		return replaced
	case cdktf.IResolvable, float64, *float64, *[]*string, *[]*float64, *map[string]*string:
		if *cdktf.Token_IsUnresolved(value) {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: jsonTag, Value: *cdktf.Fn_Jsonencode(value)}
		}
	}
	return value
}

// quoteTokens puts text with tokens in double quotes, where JSON's escapes hold.
func quoteTokens(node *yaml.Node) {
	for _, child := range node.Content {
		quoteTokens(child)
	}
	switch {
	case node.Tag == jsonTag:
		node.Tag, node.Style = "", 0
	case tf.HasToken(node.Value):
		node.Style = yaml.DoubleQuotedStyle
		node.Value = tf.ReplaceTokens(node.Value, func(token string) string {
			const quotes = "/^.|.$/"
			return *cdktf.Fn_Replace(cdktf.Fn_Jsonencode(cdktf.Fn_Tostring(token)), new(quotes), new(""))
		})
	}
}
