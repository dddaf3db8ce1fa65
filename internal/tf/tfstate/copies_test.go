package tfstate_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/internal/tf/tfstate"
)

func TestTheNewestDifferentCopiesAreKept(t *testing.T) {
	name := filepath.Join(t.TempDir(), "terraform.k3s.tfstate")
	err := os.WriteFile(name+".backup", nil, 0o600)
	for day, serial := range []int{1, 2, 3, 4, 5, 6, 7, 7, 7} {
		err = errors.Join(err, os.WriteFile(name, fmt.Append(nil, serial), 0o644), tfstate.KeepCopy(name, time.Date(2026, time.March, 1+day, 0, 0, 0, 0, time.UTC)))
	}
	files, globErr := filepath.Glob(name + ".*")
	if err := errors.Join(err, globErr); err != nil || len(files) != 6 || files[0] != name+".20260303T000000Z" || files[5] != name+".backup" {
		t.Fatalf("got %v and %v", files, err)
	}
	if info, err := os.Stat(files[4]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v and %v", info, err)
	}
}
