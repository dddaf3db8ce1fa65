package bindgen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write puts files under dir, and removes the packages that an earlier run wrote there
// for the same provider. It writes nothing if a file that it did not write is in the way.
func Write(dir string, files []File, p Provider) error {
	stale, err := earlierFiles(dir, p)
	if err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(dir, f.Path)
		if _, err := os.Lstat(path); err == nil && !stale[path] {
			return fmt.Errorf("%s was not generated from %s; move it, or choose another --out", path, p.Source)
		}
		delete(stale, path)
	}
	for _, f := range files {
		path := filepath.Join(dir, f.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.Source, 0o644); err != nil {
			return err
		}
	}
	for path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(path)) // fails, as it should, if the user keeps files there
	}
	return nil
}

func earlierFiles(dir string, p Provider) (map[string]bool, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	earlier := map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name(), entry.Name()+".go")
		if source, err := os.ReadFile(path); err == nil && bytes.HasPrefix(source, []byte(header(p))) {
			earlier[path] = true
		}
	}
	return earlier, nil
}
