package schematest

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// checker collects problems, each under its Terraform address.
type checker []error

func (c *checker) addf(path, format string, args ...any) {
	*c = append(*c, fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...)))
}

func (c *checker) block(path string, value any, schema *tfjson.SchemaBlock) {
	body, ok := value.(object)
	if !ok {
		c.addf(path, "got %#v; want an object", value)
		return
	}
	if schema.Deprecated {
		c.addf(path, "is deprecated")
	}
	dynamic, _ := body["dynamic"].(object)
	for _, name := range sortedKeys(dynamic) {
		if schema.NestedBlocks[name] == nil {
			c.addf(path+".dynamic."+name, "unknown block")
		}
	}
	for _, name := range sortedKeys(body) {
		if schema.Attributes[name] == nil && schema.NestedBlocks[name] == nil && (name != "dynamic" || dynamic == nil) {
			c.addf(path+"."+name, "unknown argument")
		}
	}
	for _, name := range sortedKeys(schema.Attributes) {
		c.attribute(path+"."+name, body[name], schema.Attributes[name])
	}
	for _, name := range sortedKeys(schema.NestedBlocks) {
		nested := schema.NestedBlocks[name]
		count := uint64(c.nested(path+"."+name, body[name], nested.NestingMode, nested.Block))
		if repeated, ok := dynamic[name].(object); ok {
			c.block(path+".dynamic."+name, repeated["content"], nested.Block)
		} else if count < nested.MinItems {
			c.addf(path+"."+name, "got %d blocks; want at least %d", count, nested.MinItems)
		}
		limit := nested.MaxItems
		if nested.NestingMode == tfjson.SchemaNestingModeSingle {
			limit = 1
		}
		if limit > 0 && count > limit {
			c.addf(path+"."+name, "got %d blocks; want at most %d", count, limit)
		}
	}
}

// nested checks each block that value holds and returns their number.
func (c *checker) nested(path string, value any, mode tfjson.SchemaNestingMode, schema *tfjson.SchemaBlock) int {
	if items, ok := value.([]any); ok {
		for i, item := range items {
			c.block(fmt.Sprintf("%s[%d]", path, i), item, schema)
		}
		return len(items)
	}
	if items, ok := value.(object); ok && mode == tfjson.SchemaNestingModeMap {
		for _, key := range sortedKeys(items) {
			c.block(fmt.Sprintf("%s[%q]", path, key), items[key], schema)
		}
		return len(items)
	}
	if value == nil {
		return 0
	}
	c.block(path, value, schema)
	return 1
}

func (c *checker) attribute(path string, value any, schema *tfjson.SchemaAttribute) {
	switch {
	case value == nil:
		if schema.Required {
			c.addf(path, "the required argument is missing")
		}
	case !schema.Required && !schema.Optional:
		c.addf(path, "is read-only")
	case schema.Deprecated:
		c.addf(path, "is deprecated")
	case schema.AttributeNestedType != nil:
		c.nestedAttribute(path, value, schema.AttributeNestedType)
	default:
		if _, err := convert.Convert(c.evaluate(path, value), schema.AttributeType); err != nil {
			c.addf(path, "%v", err)
		}
	}
}

func (c *checker) nestedAttribute(path string, value any, schema *tfjson.SchemaNestedAttributeType) {
	if text, ok := value.(string); ok && c.evaluate(path, text).Type() == cty.DynamicPseudoType {
		return
	}
	wantList := schema.NestingMode == tfjson.SchemaNestingModeList || schema.NestingMode == tfjson.SchemaNestingModeSet
	if _, isList := value.([]any); isList != wantList {
		c.addf(path, "got %#v; want nesting mode %s", value, schema.NestingMode)
		return
	}
	c.nested(path, value, schema.NestingMode, &tfjson.SchemaBlock{Attributes: schema.Attributes})
}

// evaluate gives a JSON value as Terraform sees it before a plan: expressions are unknown.
func (c *checker) evaluate(path string, value any) cty.Value {
	switch v := value.(type) {
	case bool:
		return cty.BoolVal(v)
	case float64:
		return cty.NumberFloatVal(v)
	case string:
		return c.template(path, v)
	case []any:
		items := make([]cty.Value, len(v))
		for i, item := range v {
			items[i] = c.evaluate(path, item)
		}
		return cty.TupleVal(items)
	case object:
		items := map[string]cty.Value{}
		for _, key := range sortedKeys(v) {
			items[key] = c.evaluate(path, v[key])
		}
		return cty.ObjectVal(items)
	default:
		return cty.NullVal(cty.DynamicPseudoType)
	}
}

func (c *checker) template(path, text string) cty.Value {
	expression, problems := hclsyntax.ParseTemplate([]byte(text), "template", hcl.InitialPos)
	if problems.HasErrors() {
		c.addf(path, "%v", problems)
		return cty.DynamicVal
	}
	if value, problems := expression.Value(nil); !problems.HasErrors() {
		return value
	}
	if _, ok := expression.(*hclsyntax.TemplateWrapExpr); ok {
		return cty.DynamicVal
	}
	return cty.UnknownVal(cty.String)
}
