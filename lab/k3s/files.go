package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// writeFile leaves a private file that is whole even if the machine is killed.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// writeIfChanged keeps the time of a file that holds the content already.
func writeIfChanged(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	return writeFile(path, content)
}

func writeJSON[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(path, content)
}

// readOrCreate returns a one-line file's content, which is initial the first time.
func readOrCreate(path, initial string) (string, error) {
	content, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return initial, writeFile(path, []byte(initial+"\n"))
	}
	return strings.TrimSpace(string(content)), err
}
