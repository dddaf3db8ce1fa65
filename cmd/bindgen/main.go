// Bindgen writes lean CDKTF bindings in Go for a Terraform provider.
//
//	bindgen --source hashicorp/tls --version 4.3.0 --out gen/tls --only tls_private_key
//
// asks Terraform for the provider's schema and writes the packages gen/tls/provider
// and gen/tls/privatekey. With --schema FILE it needs neither Terraform nor a network.
// The manual is docs/bindings.md.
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
