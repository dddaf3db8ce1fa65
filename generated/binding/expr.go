package binding

import (
	"errors"
	"reflect"
	"sync"

	"github.com/aws/jsii-runtime-go"
	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// expression is what a pointer from Expr or Dynamic stands for.
type expression struct {
	value   any           // the expression, or the collection of a dynamic block
	content reflect.Value // valid for a dynamic block only
}

// expressions maps pointers to expressions. Like CDKTF's tokens, entries last as long as the process.
var expressions sync.Map

// Expr passes an expression where a field wants a *T. The value is a token, a
// reference or a template such as "${var.on}":
//
//	FullClone: binding.Expr[bool](variable.BooleanValue())
//
// The pointer itself stands for the expression: give it to a generated field or setter,
// and never read or copy what it points to.
func Expr[T any](value any) *T {
	if value == nil {
		panic(errors.New("binding.Expr: the expression is nil"))
	}
	// Where CDKTF has a token of the type, that is the better stand-in: it survives a copy.
	var token any
	switch any((*T)(nil)).(type) {
	case *string:
		token = cdktf.Token_AsString(value, nil)
	case *float64:
		token = cdktf.Token_AsNumber(value)
	case *[]*string:
		token = cdktf.Token_AsList(value, nil)
	default:
		return standIn[T](expression{value: value})
	}
	return token.(*T)
}

// Dynamic repeats a block for each item of an iterator, as Terraform's dynamic block does:
//
//	Network: binding.Dynamic(bridges, &vmqemu.VmQemuNetwork{Bridge: bridges.GetString(name), …})
//
// As with [Expr], only the pointer has a meaning.
func Dynamic[T any](items cdktf.TerraformIterator, content *T) *[]*T {
	if items == nil || content == nil {
		panic(errors.New("binding.Dynamic: needs both an iterator and a block"))
	}
	// CDKTF hides an iterator's collection from Go, but gives a for expression that equals it.
	collection := items.ForExpressionForMap(jsii.String("key"), jsii.String("val"))
	return standIn[[]*T](expression{value: collection, content: clone(reflect.ValueOf(content))})
}

func (e expression) dynamicBlock(content any) map[string]any {
	// CDKTF's iterators call their item "each".
	return map[string]any{"for_each": e.value, "iterator": "each", "content": content}
}

func standIn[T any](e expression) *T {
	// The padding gives even an empty struct an address of its own.
	holder := new(struct {
		value T
		_     byte
	})
	expressions.Store(&holder.value, e)
	return &holder.value
}

func expressionOf(v reflect.Value) (expression, bool) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.Kind() == reflect.Pointer {
		if e, ok := expressions.Load(v.Interface()); ok {
			return e.(expression), true
		}
	}
	return expression{}, false
}
