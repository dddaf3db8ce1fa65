// Package tfstate reads the state of Terraform's local backend.
package tfstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

var (
	// ErrDamaged is for a file that no apply can start from.
	ErrDamaged = errors.New("is not a Terraform state, or is cut short")
	// ErrEncrypted is for a state that only OpenTofu, with its key, can read.
	ErrEncrypted = errors.New("is encrypted")
)

// State is what cdk3s needs of a state.
type State struct {
	Outputs   map[string]struct{ Value json.RawMessage }
	Resources []struct{}
}

// IsEmpty reports whether an apply would start from nothing.
func (s State) IsEmpty() bool { return len(s.Outputs) == 0 && len(s.Resources) == 0 }

// Read takes a file that is absent or has no bytes for an empty state, as
// Terraform does.
func Read(name string) (State, error) {
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	var file struct {
		State
		Version    int
		Encryption string `json:"encryption_version"`
	}
	// The decoder's own words could quote a secret.
	switch err := json.Unmarshal(data, &file); {
	case file.Encryption != "":
		return State{}, fmt.Errorf("%s %w", name, ErrEncrypted)
	case err != nil || file.Version == 0:
		return State{}, fmt.Errorf("%s %w", name, ErrDamaged)
	}
	return file.State, nil
}
