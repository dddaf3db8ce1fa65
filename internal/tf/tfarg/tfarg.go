// Package tfarg turns a description's values into the arguments of typed
// bindings. An empty value leaves its argument out, and users' text stays text.
package tfarg

import (
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/internal/tf"
)

// Text is an argument with a user's text.
func Text(s string) *string {
	if s == "" {
		return nil
	}
	return String(tf.Text(s))
}

// String is an argument with a template or an expression.
func String(s tf.String) *string { return new(string(s.Template())) }

// Texts is an argument with a list of a user's texts.
func Texts(list []string) *[]*string {
	if len(list) == 0 {
		return nil
	}
	arguments := make([]*string, len(list))
	for i, s := range list {
		arguments[i] = Text(s)
	}
	return &arguments
}

// Number is an argument with n.
func Number(n int) *float64 {
	if n == 0 {
		return nil
	}
	return new(float64(n))
}

// Operand is a user's text, which may hold tokens, for use inside an expression.
func Operand(s string) tf.Expr {
	if tf.HasToken(s) {
		return tf.Expr(*cdktf.Fn_Tostring(Text(s)))
	}
	return tf.Text(s).Expr()
}

// DependsOn is the argument of that name.
func DependsOn(resources []cdktf.TerraformResource) *[]cdktf.ITerraformDependable {
	if len(resources) == 0 {
		return nil
	}
	entries := make([]cdktf.ITerraformDependable, len(resources))
	for i, resource := range resources {
		entries[i] = resource
	}
	return &entries
}

// ProviderArguments reads a provider's JSON, so that any binding of it will do.
func ProviderArguments(provider cdktf.TerraformProvider) map[string]any {
	root, _ := provider.ToTerraform().(map[string]any)
	providers, _ := root["provider"].(map[string]any)
	blocks, _ := providers[*provider.TerraformResourceType()].([]any)
	if len(blocks) == 0 {
		return nil
	}
	arguments, _ := blocks[0].(map[string]any)
	return arguments
}

// DefaultProvider returns the stack's provider of that name that has no alias,
// or nil.
func DefaultProvider(stack cdktf.TerraformStack, name string) cdktf.TerraformProvider {
	for _, provider := range *stack.AllProviders() {
		if *provider.TerraformResourceType() == name && provider.Alias() == nil {
			return provider
		}
	}
	return nil
}
