package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

type outputFile struct {
	name string
	data []byte
}

// replaceFiles writes every file beside its place before it moves any there,
// so that a full disk or an interrupt leaves no file cut short.
func replaceFiles(files ...outputFile) error {
	drafts := make([]string, len(files))
	for i, file := range files {
		// Terraform does not read a file whose name starts with a dot.
		drafts[i] = filepath.Join(filepath.Dir(file.name), fmt.Sprintf(".%s.%d", filepath.Base(file.name), os.Getpid()))
	}
	defer func() {
		for _, draft := range drafts {
			os.Remove(draft)
		}
	}()
	for i, file := range files {
		err := os.MkdirAll(filepath.Dir(file.name), 0o755)
		if err == nil {
			err = os.WriteFile(drafts[i], file.data, 0o644)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w; name another folder with -o", file.name, errors.Unwrap(err))
		}
	}
	for i, file := range files {
		if err := os.Rename(drafts[i], file.name); err != nil {
			return err
		}
	}
	return nil
}
