package act

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/etcdsnapshot"
	"github.com/cdk3s/cdk3s/internal/remote"
)

// This file moves snapshots between the controllers and the machine that the command runs on.

const recordsFolder = "/var/lib/cdk3s"

// DownloadSnapshot writes a saved snapshot to a file, and notes on the controllers that there is such a copy.
func (l *Live) DownloadSnapshot(ctx context.Context, name, file string) error {
	err := fmt.Errorf("no controller lists %s as a saved snapshot; give it another name", name)
	for _, folder := range l.readSnapshotFolders(ctx, l.serving()) {
		if _, hasIt := folder.files[name]; hasIt && err != nil {
			err = l.download(ctx, folder, name, file)
		}
	}
	if err != nil {
		return fmt.Errorf("the snapshot is saved, but not downloaded: %w", err)
	}
	const note = `umask 077 && echo "$1" >"$2.new" && mv "$2.new" "$2"`
	for _, n := range l.serving() {
		now := time.Now().UTC().Format(time.RFC3339)
		if _, err := l.program(ctx, n, "", "sh", "-c", note, "sh", now, recordsFolder+"/downloaded"); err != nil {
			l.board.Printf("warning: the download was not noted, so status may not know of it: %v", err)
		}
	}
	return ctx.Err()
}

// download gives the file its name only once it has proved readable. Only its owner may read it.
func (l *Live) download(ctx context.Context, from snapshotFolder, name, file string) error {
	// A kill leaves this file behind, so it has the ending that init's .gitignore lists.
	incoming, err := os.CreateTemp(filepath.Dir(file), ".cdk3s-*.snapshot")
	if err != nil {
		return err
	}
	defer os.Remove(incoming.Name())
	if err := errors.Join(l.sender(ctx, from, name)(incoming), incoming.Sync(), incoming.Close()); err != nil {
		return about(from.on.Name, err)
	}
	snapshot, err := etcdsnapshot.Open(incoming.Name())
	if err != nil {
		return about(from.on.Name, err)
	}
	snapshot.Close()
	if err := os.Chtimes(incoming.Name(), time.Time{}, from.files[name].time()); err != nil {
		return err
	}
	return os.Rename(incoming.Name(), file)
}

// sender gives a function that writes out a controller's snapshot.
func (l *Live) sender(ctx context.Context, from snapshotFolder, name string) func(io.Writer) error {
	return func(to io.Writer) error {
		return l.stream(ctx, from.on, remote.Streams{Out: to}, "cat", path.Join(from.path, name))
	}
}

// upload puts a file into a folder of a controller, with its time.
func (l *Live) upload(ctx context.Context, file *os.File, to spec.Node, folder, name string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size, modified := strconv.FormatInt(info.Size(), 10), strconv.FormatInt(info.ModTime().Unix(), 10)
	return about(to.Name, l.stream(ctx, to, remote.Streams{In: io.NewSectionReader(file, 0, info.Size())},
		"sh", "-c", receiveSnapshot, "sh", folder, name, size, modified))
}
