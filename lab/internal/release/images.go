package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
)

// imageArchive is a tarball that names one image and holds no layer.
// Writes to a bytes.Buffer cannot fail.
func imageArchive(stamp Stamp) []byte {
	manifest := fmt.Appendf(nil, `[{"RepoTags":["lab/%s:%s"],"Layers":[]}]`, stamp.Arch, stamp.Version)
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	_ = archive.WriteHeader(&tar.Header{Name: "manifest.json", Mode: 0o644, Size: int64(len(manifest))})
	_, _ = archive.Write(manifest)
	_ = archive.Close()
	return out.Bytes()
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return out.Bytes()
}

// zstdFrame stores up to 128 KiB as one uncompressed block (RFC 8878).
func zstdFrame(content []byte) []byte {
	const window128KiB, lastRawBlock = 0x38, 1
	block := len(content)<<3 | lastRawBlock
	header := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, window128KiB, byte(block), byte(block >> 8), byte(block >> 16)}
	return slices.Concat(header, content)
}
