// Package etcdsnapshot reads a snapshot that k3s has saved, with no etcd running.
//
// A snapshot is etcd's bbolt database followed by its SHA-256, and may be zipped. The database has
// each revision of each key, the oldest first.
package etcdsnapshot

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"go.etcd.io/bbolt"
)

// ErrUnreadable is the error for a file that etcd would not restore.
var ErrUnreadable = errors.New("it is no snapshot of etcd, or it is damaged or cut short")

// Snapshot is a file that has been read through.
type Snapshot struct {
	// File is a copy that is not zipped.
	File *os.File
	// Time is the last renewal of a kubelet's lease, which is seconds before the snapshot. It may be zero.
	Time time.Time
	// Version is the newest k3s release of any Node. It may be nil.
	Version *version.Version

	// values has each key that is not deleted. Only Nodes and leases keep their values.
	values map[string][]byte
	// db stays open, since closing it closes File.
	db *bbolt.DB
}

const (
	nodesKey  = "/registry/minions/"
	leasesKey = "/registry/leases/kube-node-lease/"
)

// Open checks a file as etcd does before a restore, and reads it.
func Open(name string) (*Snapshot, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file)
}

// Receive is Open for a snapshot that send writes.
func Receive(send func(io.Writer) error) (*Snapshot, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := send(file); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return read(file)
}

// namelessFile ends with the process, so that a kill leaves no copy of the cluster's data behind.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "cdk3s-snapshot-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func read(file *os.File) (*Snapshot, error) {
	unpacked, err := namelessFile()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{File: unpacked, values: map[string][]byte{}}
	err = unpack(unpacked, file)
	if err == nil {
		err = checkSum(unpacked)
	}
	if err == nil {
		err = s.readKeys()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.readNodes()
	return s, nil
}

// Close frees the copy's room. It does nothing for nil.
func (s *Snapshot) Close() {
	switch {
	case s == nil:
	case s.db != nil:
		s.db.Close()
	default:
		s.File.Close()
	}
}

// OpensWith takes the SHA-256 of a server token, in hex. k3s keeps the cluster's secrets under a key
// that has the start of that hash, and restores a snapshot with no other token.
func (s *Snapshot) OpensWith(tokenHash string) bool {
	_, has := s.values[fmt.Sprintf("/bootstrap/%.12s", tokenHash)]
	return has
}

// Names lists the objects of a resource, such as namespaces. Those in a namespace come as namespace/name.
func (s *Snapshot) Names(resource string) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if name, isOfResource := strings.CutPrefix(key, "/registry/"+resource+"/"); isOfResource {
			names = append(names, name)
		}
	}
	return names
}

// unpack goes by the content, since a user may have given the file any name.
func unpack(to io.Writer, from *os.File) error {
	start := make([]byte, 2)
	if _, err := from.ReadAt(start, 0); err != nil || string(start) != "PK" {
		_, err := io.Copy(to, from)
		return err
	}
	info, err := from.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(from, info.Size())
	if err != nil {
		return ErrUnreadable
	}
	if len(archive.File) != 1 {
		return ErrUnreadable
	}
	content, err := archive.File[0].Open()
	if err == nil {
		_, err = io.Copy(to, content)
	}
	if err != nil {
		return fmt.Errorf("cannot unzip it: %w", err)
	}
	return nil
}

func checkSum(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() <= sha256.Size {
		return ErrUnreadable
	}
	hash, content := sha256.New(), io.NewSectionReader(file, 0, info.Size())
	if _, err := io.CopyN(hash, content, info.Size()-sha256.Size); err != nil {
		return err
	}
	if sum, err := io.ReadAll(content); err != nil || !bytes.Equal(sum, hash.Sum(nil)) {
		return ErrUnreadable
	}
	return nil
}

func (s *Snapshot) readKeys() (err error) {
	defer func() {
		// bbolt panics on a page that makes no sense.
		if recover() != nil {
			err = ErrUnreadable
		}
	}()
	s.db, err = bbolt.Open("", 0, &bbolt.Options{
		ReadOnly: true, OpenFile: func(string, int, os.FileMode) (*os.File, error) { return s.File, nil },
	})
	if err != nil {
		return ErrUnreadable
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		revisions := tx.Bucket([]byte("key"))
		if revisions == nil {
			return ErrUnreadable
		}
		return revisions.ForEach(func(revision, keyValue []byte) error {
			s.addRevision(revision, keyValue)
			return nil
		})
	})
}

// addRevision takes an entry of etcd's bucket "key". A revision has 17 bytes, and a deletion one more.
func (s *Snapshot) addRevision(revision, keyValue []byte) {
	const revisionBytes, keyField, valueField = 17, 1, 5
	key := string(field(keyValue, keyField))
	switch {
	case len(revision) > revisionBytes:
		delete(s.values, key)
	case strings.HasPrefix(key, nodesKey) || strings.HasPrefix(key, leasesKey):
		s.values[key] = bytes.Clone(field(keyValue, valueField))
	default:
		s.values[key] = nil
	}
}

// readNodes knows the fields by their numbers in Kubernetes' generated.proto files.
func (s *Snapshot) readNodes() {
	const (
		raw                              = 2
		status, nodeInfo, kubeletVersion = 3, 7, 7
		spec, renewTime, seconds         = 2, 4, 1
	)
	for key, value := range s.values {
		object := field(bytes.TrimPrefix(value, []byte("k8s\x00")), raw)
		switch {
		case strings.HasPrefix(key, nodesKey):
			found, err := version.NewVersion(string(field(object, status, nodeInfo, kubeletVersion)))
			if err == nil && (s.Version == nil || found.GreaterThan(s.Version)) {
				s.Version = found
			}
		case strings.HasPrefix(key, leasesKey):
			renewed := number(field(object, spec, renewTime, seconds))
			if renewed > max(s.Time.Unix(), 0) {
				s.Time = time.Unix(renewed, 0).UTC()
			}
		}
	}
}
