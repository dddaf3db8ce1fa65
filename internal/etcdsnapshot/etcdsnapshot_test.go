package etcdsnapshot_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/testing/fakesnapshot"
)

type revision = fakesnapshot.Revision

func open(t *testing.T, content []byte) (*etcdsnapshot.Snapshot, error) {
	file := filepath.Join(t.TempDir(), "snapshot")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	snapshot, err := etcdsnapshot.Open(file)
	t.Cleanup(snapshot.Close)
	return snapshot, err
}

func zipped(t *testing.T, files ...[]byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i, content := range files {
		file, err := archive.Create(fmt.Sprint(i))
		if err == nil {
			_, err = file.Write(content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestASnapshotTellsWhatItHoldsAtItsEnd(t *testing.T) {
	t.Parallel()
	saved := time.Unix(1790000000, 0).UTC()
	plain := fakesnapshot.Bytes(t,
		revision{Key: "/bootstrap/aaaaaaaaaaaa"}, revision{Key: "/bootstrap/bbbbbbbbbbbb"},
		revision{Key: "/bootstrap/aaaaaaaaaaaa", IsDeleted: true},
		revision{Key: "/registry/namespaces/shop"}, revision{Key: "/registry/namespaces/gone"},
		revision{Key: "/registry/namespaces/gone", IsDeleted: true}, revision{Key: "/registry/namespacesets/other"},
		fakesnapshot.Node("controller", "v1.35.4+k3s1"), fakesnapshot.Node("controller", "v1.36.4+k3s1"),
		fakesnapshot.Node("app1", "v1.35.4+k3s1"),
		fakesnapshot.Lease("controller", saved), fakesnapshot.Lease("app1", saved.Add(-time.Hour)),
	)
	for form, content := range map[string][]byte{"plain": plain, "zipped": zipped(t, plain)} {
		s, err := open(t, content)
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		copied, _ := io.ReadAll(io.NewSectionReader(s.File, 0, math.MaxInt64))
		got := fmt.Sprint(s.OpensWith("aaaaaaaaaaaa00"), s.OpensWith("bbbbbbbbbbbb00"), s.OpensWith(""),
			s.Names("namespaces"), s.Version, s.Time.Equal(saved), bytes.Equal(copied, plain))
		if want := "false true false [shop] 1.36.4+k3s1 true true"; got != want {
			t.Errorf("%s: got %s, want %s", form, got, want)
		}
	}
}

func TestWhatEtcdWouldNotRestoreIsRefused(t *testing.T) {
	t.Parallel()
	whole := fakesnapshot.Bytes(t, revision{Key: "/registry/namespaces/shop"})
	flipped, nonsense := bytes.Clone(whole), bytes.Clone(whole[:len(whole)-32])
	flipped[len(flipped)-40] ^= 1
	// Its first two pages still say where the others are.
	clear(nonsense[2*os.Getpagesize():])
	for name, content := range map[string][]byte{
		"empty": nil, "text": []byte("not a snapshot"), "cut short": whole[:len(whole)/2], "a flipped bit": flipped,
		"no checksum": whole[:len(whole)-32], "no database": fakesnapshot.WithSum(slices.Repeat([]byte("x"), 1<<15)),
		"zeroed pages": fakesnapshot.WithSum(nonsense),
		"half a zip":   zipped(t, whole)[:100], "a zip of two": zipped(t, whole, whole),
	} {
		if _, err := open(t, content); !errors.Is(err, etcdsnapshot.ErrUnreadable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// A snapshot holds the whole cluster, and a killed command cleans nothing up.
func TestNoCopyOfASnapshotHasAName(t *testing.T) {
	content, temporary := fakesnapshot.Bytes(t, revision{Key: "/registry/namespaces/shop"}), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	expectNoFile := func(when string, err error) {
		if left, readErr := os.ReadDir(temporary); len(left) > 0 || err != nil || readErr != nil {
			t.Errorf("%s: the temporary folder has %v; errors: %v, %v", when, left, err, readErr)
		}
	}
	_, err := open(t, content)
	expectNoFile("while a file is open", err)
	received, err := etcdsnapshot.Receive(func(to io.Writer) error {
		_, err := to.Write(content)
		expectNoFile("while one arrives", err)
		return err
	})
	t.Cleanup(received.Close)
	expectNoFile("once it has arrived", err)
}
