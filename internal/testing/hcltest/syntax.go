package hcltest

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// remembering makes a parser read each text once. Parsing is most of the work,
// and hcl's own JSON expressions parse their templates at every use.
func remembering[T any](read func(string) (T, error)) func(string) (T, error) {
	var results sync.Map
	return func(text string) (T, error) {
		if result, ok := results.Load(text); ok {
			return result.(T), nil
		}
		result, err := read(text)
		if err == nil {
			results.Store(text, result)
		}
		return result, err
	}
}

var parseTemplate = remembering(func(text string) (hclsyntax.Expression, error) {
	if !strings.Contains(text, "${") && !strings.Contains(text, "%{") {
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text)}, nil
	}
	template, problems := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil, problems
	}
	return template, nil
})

// parsed is an expression with its references.
type parsed struct {
	hcl.Expression
	references []hcl.Traversal
}

var parseSource = remembering(func(text string) (parsed, error) {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return parsed{}, err
	}
	expression, err := expressionOf(value)
	if err != nil {
		return parsed{}, err
	}
	return parsed{expression, expression.Variables()}, nil
})

// expressionOf follows Terraform's JSON syntax: each string, even a key, is a template.
func expressionOf(value any) (hclsyntax.Expression, error) {
	switch value := value.(type) {
	case string:
		return parseTemplate(value)
	case bool:
		return &hclsyntax.LiteralValueExpr{Val: cty.BoolVal(value)}, nil
	case float64:
		return &hclsyntax.LiteralValueExpr{Val: cty.NumberFloatVal(value)}, nil
	case []any:
		tuple := &hclsyntax.TupleConsExpr{}
		for _, element := range value {
			expression, err := expressionOf(element)
			if err != nil {
				return nil, err
			}
			tuple.Exprs = append(tuple.Exprs, expression)
		}
		return tuple, nil
	case map[string]any:
		object := &hclsyntax.ObjectConsExpr{}
		for _, name := range sortedKeys(value) {
			key, err := parseTemplate(name)
			if err != nil {
				return nil, err
			}
			expression, err := expressionOf(value[name])
			if err != nil {
				return nil, err
			}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: expression})
		}
		return object, nil
	}
	return &hclsyntax.LiteralValueExpr{Val: cty.NullVal(cty.DynamicPseudoType)}, nil
}
