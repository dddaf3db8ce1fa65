package bindgen

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"bindgen": func() { os.Exit(Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) },
	})
}

func TestCommand(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), RequireExplicitExec: true, RequireUniqueNames: true,
	})
}

func TestSchemaAsWindowsSavesIt(t *testing.T) {
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8 with a mark": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
	} {
		text, err := encode(read(t, "testdata/forms/schema.json"))
		if err != nil {
			t.Fatal(err)
		}
		schema, err := ReadSchema(strings.NewReader(text), Provider{Source: "example/forms"})
		if err != nil || schema.ResourceSchemas["forms_widget"] == nil {
			t.Errorf("%s: got %v, %v", name, schema, err)
		}
	}
}
