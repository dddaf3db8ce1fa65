// Schemacheck holds a cdk.tf.json against the committed schemas. It is built in
// the root module, on which the lab's does not depend.
package main

import (
	"log"
	"os"

	"github.com/cdk3s/cdk3s/internal/testing/schematest"
)

func main() {
	stack, err := os.ReadFile(os.Args[1])
	if err == nil {
		err = schematest.Check(stack)
	}
	if err != nil {
		log.Fatal(err)
	}
}
