package release

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// A program ignores bytes after its last section, so one build of the stand-in
// becomes any release by a trailer of fixed size.
const (
	stampSize   = 64
	stampPrefix = "k3s-release"
)

// Stamp says which release a copy of the stand-in plays.
type Stamp struct{ Version, Arch string }

func (s Stamp) trailer() []byte {
	return fmt.Appendf(nil, "%-*s", stampSize, stampPrefix+" "+s.Version+" "+s.Arch)
}

// ReadStamp returns the stamp of a binary that a Server served.
func ReadStamp(path string) (Stamp, error) {
	file, err := os.Open(path)
	if err != nil {
		return Stamp{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Stamp{}, err
	}
	trailer := make([]byte, stampSize)
	if _, err := file.ReadAt(trailer, info.Size()-stampSize); err != nil {
		return Stamp{}, err
	}
	words := strings.Fields(string(trailer))
	if len(words) != 3 || words[0] != stampPrefix {
		return Stamp{}, errors.New("this binary has no version: download it from the lab's release server")
	}
	return Stamp{Version: words[1], Arch: words[2]}, nil
}
