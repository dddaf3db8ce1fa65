package tf

import "encoding/json"

// Value is what an argument or a local holds.
type Value interface{ isValue() }

// List is a list of values.
type List[V Value] []V

// Map holds values by their keys, which are literal text.
type Map[V Value] map[string]V

// Object is a Map whose values differ in type.
type Object = Map[Value]

func (Text) isValue()     {}
func (Expr) isValue()     {}
func (Template) isValue() {}
func (Address) isValue()  {}
func (Number) isValue()   {}
func (Bool) isValue()     {}
func (List[V]) isValue()  {}
func (Map[V]) isValue()   {}

// MarshalJSON escapes the keys, which Terraform reads as templates too.
func (m Map[V]) MarshalJSON() ([]byte, error) {
	escaped := make(map[Template]V, len(m))
	for key, value := range m {
		escaped[Text(key).Template()] = value
	}
	return json.Marshal(escaped)
}
