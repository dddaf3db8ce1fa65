package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/internal/describe/yamldoc"
)

// section is a struct of the description, and the paths at which it stands.
type section struct {
	reflect.Type
	paths    []string
	settings []setting
}

type setting struct {
	yamldoc.Field
	// doc is the field's comment, with its key in place of its Go name.
	doc string
}

type describer struct {
	sections []*section
	// comments are by package path, then by Type.Field.
	comments map[string]map[string]string
}

// describe lists the structs within a type, outer ones first.
func describe(root reflect.Type) ([]*section, error) {
	d := describer{comments: map[string]map[string]string{}}
	err := d.visit(root, "")
	return d.sections, err
}

func (d *describer) visit(t reflect.Type, path string) error {
	switch t.Kind() {
	case reflect.Pointer:
		return d.visit(t.Elem(), path)
	case reflect.Slice:
		return d.visit(t.Elem(), path+"[]")
	case reflect.Map:
		return d.visit(t.Elem(), path+".<name>")
	case reflect.Struct:
		return d.visitStruct(t, path)
	}
	return nil
}

func (d *describer) visitStruct(t reflect.Type, path string) error {
	own := sectionOf(d.sections, t)
	if own == nil {
		own = &section{Type: t}
		d.sections = append(d.sections, own)
	}
	own.paths = append(own.paths, path)
	own.settings = nil
	for _, field := range yamldoc.Fields(t) {
		doc, err := d.comment(field)
		if err != nil {
			return err
		}
		own.settings = append(own.settings, setting{field, doc})
		if err := d.visit(field.Type, strings.TrimPrefix(path+"."+field.Key, ".")); err != nil {
			return err
		}
	}
	return nil
}

func sectionOf(sections []*section, t reflect.Type) *section {
	if i := slices.IndexFunc(sections, func(s *section) bool { return s.Type == t }); i >= 0 {
		return sections[i]
	}
	return nil
}

func (d *describer) comment(field yamldoc.Field) (string, error) {
	path := field.Owner.PkgPath()
	if d.comments[path] == nil {
		comments, err := readComments(path)
		if err != nil {
			return "", err
		}
		d.comments[path] = comments
	}
	name := field.Owner.Name() + "." + field.Name
	rest, found := strings.CutPrefix(d.comments[path][name], field.Name+" ")
	if !found {
		return "", fmt.Errorf("%s.%s needs a doc comment that starts with its name", path, name)
	}
	return field.Key + " " + rest, nil
}

func readComments(importPath string) (map[string]string, error) {
	pkg, err := build.Import(importPath, ".", 0)
	if err != nil {
		return nil, err
	}
	comments := map[string]string{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		owner := ""
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = node.Name.Name
			case *ast.Field:
				if node.Doc != nil && len(node.Names) > 0 {
					comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
				}
			}
		}
	}
	return comments, nil
}
