package binding

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// AsString returns a reference to the string at p.
func (p Path) AsString() *string {
	if head, rest := p.split(); len(rest) == 0 {
		return p.element.target.GetStringAttribute(&head)
	}
	return cdktf.Token_AsString(p.AsAny(), nil)
}

// AsNumber returns a reference to the number at p.
func (p Path) AsNumber() *float64 {
	if head, rest := p.split(); len(rest) == 0 {
		return p.element.target.GetNumberAttribute(&head)
	}
	return cdktf.Token_AsNumber(p.AsAny())
}

// AsStringList returns a reference to the list of strings at p.
func (p Path) AsStringList() *[]*string { return cdktf.Token_AsList(p.AsAny(), nil) }

// AsNumberList returns a reference to the list of numbers at p.
func (p Path) AsNumberList() *[]*float64 { return cdktf.Token_AsNumberList(p.AsAny()) }

// AsStringMap returns a reference to the map of strings at p.
func (p Path) AsStringMap() *map[string]*string { return cdktf.Token_AsStringMap(p.AsAny(), nil) }

// AsNumberMap returns a reference to the map of numbers at p.
func (p Path) AsNumberMap() *map[string]*float64 { return cdktf.Token_AsNumberMap(p.AsAny(), nil) }

// AsBooleanMap returns a reference to the map of booleans at p.
func (p Path) AsBooleanMap() *map[string]*bool { return cdktf.Token_AsBooleanMap(p.AsAny(), nil) }

// AsAny returns a reference to the value at p, whatever its type.
func (p Path) AsAny() cdktf.IResolvable {
	head, rest := p.split()
	value := p.element.target.InterpolationForAttribute(&head)
	for _, s := range rest {
		if s.kind == toListStep {
			value = cdktf.Token_AsAny(cdktf.Fn_Tolist(value))
		} else {
			value = cdktf.Token_AsAny(cdktf.Fn_LookupNested(value, &[]any{s.operand()}))
		}
	}
	return value
}

// split spells the leading steps as one traversal, which CDKTF can carry across
// stacks, and returns those that need an expression around it.
func (p Path) split() (head string, rest []step) {
	var b strings.Builder
	for i, s := range p.steps {
		switch {
		case s.kind == toListStep || s.isToken():
			return b.String(), p.steps[i:]
		case s.kind == keyStep:
			b.WriteString("[" + quote(s.name) + "]")
		case s.kind != attributeStep:
			fmt.Fprintf(&b, "[%d]", int(s.index))
		case i > 0:
			b.WriteString("." + s.name)
		default:
			b.WriteString(s.name)
		}
	}
	return b.String(), nil
}

// isToken reports whether only Terraform knows the key or index. CDKTF encodes a
// number token as a huge negative number.
func (s step) isToken() bool {
	return s.index < -1e200 || s.kind == keyStep && strings.Contains(s.name, "${TfToken[")
}

func (s step) operand() any {
	switch {
	case s.kind == keyStep && !s.isToken():
		return cdktf.Token_AsAny(quote(s.name))
	case s.kind == keyStep || s.kind == attributeStep:
		return s.name
	default:
		return s.index
	}
}

// quote spells a string in HCL. "{" is escaped so that neither CDKTF nor Terraform sees a template.
func quote(s string) string {
	return strings.NewReplacer("{", `\u007b`, "}", `\u007d`).Replace(strconv.Quote(s))
}
