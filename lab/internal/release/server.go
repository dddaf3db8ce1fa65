// Package release plays the servers that a node fetches from: k3s's releases on
// GitHub, and an S3 bucket for snapshots.
package release

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"
)

var (
	versionFormat = regexp.MustCompile(`^v\d{1,3}\.\d{1,3}\.\d{1,3}(-rc\d{1,3})?\+k3s\d{1,3}$`)
	binaryByArch  = map[string]string{"amd64": "k3s", "arm64": "k3s-arm64", "arm": "k3s-armhf"}
)

// Request is one line of a Server's log.
type Request struct {
	Client, Version, Asset string
	Status                 int
}

// Server serves <any prefix>/<version>/<asset> for every well-formed version.
type Server struct {
	standIn []byte

	mu        sync.Mutex
	corrupt   []string
	withdrawn []string
	failures  int
	requests  []Request
}

// New returns a Server whose k3s binaries are standIn, stamped with a version.
func New(standIn []byte) *Server { return &Server{standIn: standIn} }

// Mirror returns a Server with the same files, and a log and faults of its own.
func (s *Server) Mirror() *Server { return New(s.standIn) }

// Corrupt flips a byte in every download of the asset, until Reset.
func (s *Server) Corrupt(asset string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corrupt = append(s.corrupt, asset)
}

// FailNext answers the next n requests with 503.
func (s *Server) FailNext(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = n
}

// Withdraw makes the version unknown, until Reset.
func (s *Server) Withdraw(version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawn = append(s.withdrawn, version)
}

// Reset ends every fault, and keeps the log.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corrupt, s.withdrawn, s.failures = nil, nil, 0
}

// Requests returns the log, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Asset returns an asset's true content, whatever faults are set.
func (s *Server) Asset(version, asset string) ([]byte, bool) {
	if !versionFormat.MatchString(version) {
		return nil, false
	}
	for arch, binary := range binaryByArch {
		stamp := Stamp{version, arch}
		images := "k3s-airgap-images-" + arch + ".tar"
		switch asset {
		case binary:
			return slices.Concat(s.standIn, stamp.trailer()), true
		case images:
			return imageArchive(stamp), true
		case images + ".gz":
			return gzipped(imageArchive(stamp)), true
		case images + ".zst":
			return zstdFrame(imageArchive(stamp)), true
		case "sha256sum-" + arch + ".txt":
			var sums []byte
			for _, name := range []string{images, images + ".gz", images + ".zst", binary} {
				sums = fmt.Appendf(sums, "%s  %s\n", s.SHA256(version, name), name)
			}
			return sums, true
		}
	}
	return nil, false
}

// SHA256 returns an asset's true checksum in hex, or "" if there is no such asset.
func (s *Server) SHA256(version, asset string) string {
	content, ok := s.Asset(version, asset)
	if !ok {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// ServeHTTP serves the asset named by the last two elements of the path.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	request := Request{client, path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path), http.StatusOK}
	content, exists := s.Asset(request.Version, request.Asset)

	s.mu.Lock()
	switch {
	case s.failures > 0:
		s.failures--
		request.Status = http.StatusServiceUnavailable
	case !exists || slices.Contains(s.withdrawn, request.Version):
		request.Status = http.StatusNotFound
	case slices.Contains(s.corrupt, request.Asset):
		content[len(content)/2] ^= 1
	}
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	if request.Status != http.StatusOK {
		http.Error(w, http.StatusText(request.Status), request.Status)
		return
	}
	http.ServeContent(w, r, request.Asset, time.Time{}, bytes.NewReader(content))
}
