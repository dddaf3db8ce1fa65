// Bindgen writes lean CDKTF bindings in Go for a Terraform provider.
//
//	bindgen --source hashicorp/tls --version 4.3.0 --out gen/tls --only tls_private_key
//
// asks Terraform for the provider's schema and writes the packages gen/tls/provider
// and gen/tls/privatekey. With --schema FILE it needs neither Terraform nor a network.
// The manual is docs/bindings.md.
//
// Names that clash in Go are resolved in a fixed way:
//
//	an attribute with a CDKTF method or another attribute  FqnAttribute, NodeAttribute
//	size's helpers with size_input, set_size, reset_size   SizeTfResourceInput, SetTfSize, ResetTfSize
//	a type named like a Go keyword, main or internal       package typeresource, type TypeResource
//	two packages or two types                              the later one gets an a or A
//	a leading digit                                        X3Des
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/cdk3s/cdk3s/internal/tools/bindgen"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := bindgen.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
