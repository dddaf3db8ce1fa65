package binding

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// argument is a field of a generated struct, as its `tf` tag describes it.
type argument struct {
	index    int
	goName   string
	name     string
	required bool
	block    bool
	nullable bool // a member of an object type, which Terraform wants stated even when unset
	min, max int  // bounds on the number of items; 0 is none
}

// layout is a generated struct: its tagged arguments, and untagged meta-arguments.
type layout struct {
	arguments []argument
	byName    map[string]argument
	meta      []reflect.StructField
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{byName: map[string]argument{}}
	for i := range t.NumField() {
		field := t.Field(i)
		if tag, ok := field.Tag.Lookup("tf"); ok {
			a := parseTag(tag)
			a.index, a.goName = i, field.Name
			l.arguments = append(l.arguments, a)
			l.byName[a.name] = a
		} else if field.IsExported() {
			l.meta = append(l.meta, field)
		}
	}
	layouts.Store(t, l)
	return l
}

func parseTag(tag string) argument {
	name, options, _ := strings.Cut(tag, ",")
	a := argument{name: name}
	for option := range strings.SplitSeq(options, ",") {
		key, value, _ := strings.Cut(option, "=")
		switch key {
		case "required":
			a.required = true
		case "block":
			a.block = true
		case "null":
			a.nullable = true
		case "min":
			a.min, _ = strconv.Atoi(value)
		case "max":
			a.max, _ = strconv.Atoi(value)
		}
	}
	return a
}

// clone copies arguments deeply, so that a caller may reuse its values.
// Expressions and CDKTF's objects keep their identity; meta-arguments are left out.
func clone(v reflect.Value) reflect.Value {
	if v.IsZero() {
		return v
	}
	switch v.Kind() {
	case reflect.Interface:
		if reflect.Indirect(v.Elem()).Kind() == reflect.Struct {
			return v
		}
		return clone(v.Elem())
	case reflect.Pointer:
		if _, ok := expressionOf(v); ok {
			return v
		}
		out := reflect.New(v.Type().Elem())
		out.Elem().Set(clone(v.Elem()))
		return out
	case reflect.Slice:
		out := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			out.Index(i).Set(clone(v.Index(i)))
		}
		return out
	case reflect.Map:
		out := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			out.SetMapIndex(key, clone(item))
		}
		return out
	case reflect.Struct:
		arguments := layoutOf(v.Type()).arguments
		if len(arguments) == 0 {
			return v
		}
		out := reflect.New(v.Type()).Elem()
		for _, a := range arguments {
			out.Field(a.index).Set(clone(v.Field(a.index)))
		}
		return out
	default:
		return v
	}
}
