// Command settingsdoc writes the description's JSON Schema and its reference
// page. Both come from the types that the description decodes into, and from
// their doc comments.
//
//	settingsdoc SCHEMA.json SETTINGS.md
package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/cdk3s/cdk3s/stacks"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: settingsdoc SCHEMA.json SETTINGS.md")
		os.Exit(2)
	}
	schema, reference, err := generate()
	if err == nil {
		err = errors.Join(os.WriteFile(os.Args[1], schema, 0o644), os.WriteFile(os.Args[2], reference, 0o644))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "settingsdoc:", err)
		os.Exit(1)
	}
}

func generate() (schema, reference []byte, err error) {
	sections, err := describe(reflect.TypeFor[stacks.Description]())
	if err != nil {
		return nil, nil, err
	}
	schema, err = renderSchema(sections)
	return schema, renderReference(sections), err
}
