// Package tf writes Terraform's language. Literal text, an expression and a
// template are three types, and nothing here takes a plain string in their
// place, so the compiler catches a missing escape.
package tf

import "strconv"

// Expr is an expression without ${}, such as local.nodes["app1"].
type Expr string

// Template is a string as Terraform's JSON holds it: ${} in it is evaluated.
type Template string

// Address names a resource, such as terraform_data.k3s_pins. Unlike an Expr,
// it stays bare in JSON, as depends_on wants it.
type Address string

// Number is a whole number.
type Number int

// Bool is true or false.
type Bool bool

// Operand is what can stand in an expression.
type Operand interface{ Expr() Expr }

// String is what can stand in a template.
type String interface {
	Value
	Template() Template
}

// Expr returns the expression itself.
func (e Expr) Expr() Expr { return e }

// Template gives the expression's value.
func (e Expr) Template() Template { return "${" + Template(e) + "}" }

// MarshalText writes the template into JSON.
func (e Expr) MarshalText() ([]byte, error) { return []byte(e.Template()), nil }

// Template returns the template itself.
func (t Template) Template() Template { return t }

// Expr refers to the resource.
func (a Address) Expr() Expr { return Expr(a) }

// Template spells the address out, for a message.
func (a Address) Template() Template { return Text(a).Template() }

// Expr gives the number's literal.
func (n Number) Expr() Expr { return Expr(strconv.Itoa(int(n))) }

// Template gives the number's digits.
func (n Number) Template() Template { return Template(n.Expr()) }

// Expr gives the literal.
func (b Bool) Expr() Expr { return Expr(strconv.FormatBool(bool(b))) }
