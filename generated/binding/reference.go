package binding

import (
	"fmt"
	"math"

	"github.com/hashicorp/terraform-cdk-go/cdktf"
)

// OutputReference refers to a whole block, list or map. Through it, a pointer to
// any generated reference is a [cdktf.IResolvable].
type OutputReference struct{ at Path }

// Reference returns a reference to the whole value at p.
func (p Path) Reference() OutputReference { return OutputReference{p} }

// Fqn returns the reference as a string token.
func (r *OutputReference) Fqn() *string { return r.at.AsString() }

// ToString returns the reference as a string token.
func (r *OutputReference) ToString() *string { return r.Fqn() }

// Resolve is called by CDKTF during synthesis.
func (r *OutputReference) Resolve(cdktf.IResolveContext) any { return r.at.AsAny() }

// CreationStack is empty: a reference records no stack trace.
func (r *OutputReference) CreationStack() *[]*string { return &[]*string{} }

// List refers to a list or set whose items are referred to by T.
type List[T any] struct {
	OutputReference
	item func(Path) T
}

// ListOf returns a reference to the list at p.
func ListOf[T any](p Path, item func(Path) T) *List[T] { return &List[T]{p.Reference(), item} }

// Get refers to one item. The index may be a token, such as count.index.
func (l *List[T]) Get(index *float64) T {
	if index == nil {
		panic(fmt.Errorf("%s: the index is nil", l.at.element.label))
	}
	s := step{kind: indexStep, index: *index}
	if !s.isToken() && (s.index < 0 || s.index != math.Trunc(s.index)) {
		panic(fmt.Errorf("%s: got index %v; use a whole number from 0", l.at.element.label, s.index))
	}
	return l.item(l.at.then(s))
}

// AllWithMapKey iterates over a list of objects, keyed by the attribute of that name.
func (l *List[T]) AllWithMapKey(attribute *string) cdktf.DynamicListTerraformIterator {
	return cdktf.TerraformIterator_FromComplexList(l.at.AsAny(), attribute)
}

// Map refers to a map whose values are referred to by T.
type Map[T any] struct {
	OutputReference
	item func(Path) T
}

// MapOf returns a reference to the map at p.
func MapOf[T any](p Path, item func(Path) T) *Map[T] { return &Map[T]{p.Reference(), item} }

// Get refers to one value. The key may be a token.
func (m *Map[T]) Get(key *string) T {
	if key == nil {
		panic(fmt.Errorf("%s: the key is nil", m.at.element.label))
	}
	return m.item(m.at.then(step{kind: keyStep, name: *key}))
}

// Lookup is [Map.Get] under the name that CDKTF gives it on maps of plain values.
func (m *Map[T]) Lookup(key *string) T { return m.Get(key) }
