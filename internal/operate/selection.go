package operate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Selection chooses nodes. All that is set adds up.
type Selection struct {
	Names      []string
	All        bool
	Pool, Host string
	// Outdated takes the nodes that were made from an earlier template or image.
	Outdated bool

	onlyPending bool
}

func (s Selection) isEmpty() bool { return s.arguments() == "" }

func (s Selection) isOneNode() bool { return len(s.Names) == 1 && s.arguments() == s.Names[0] }

// arguments are those of a command that makes this choice.
func (s Selection) arguments() string {
	words := slices.Sorted(slices.Values(s.Names))
	if s.All {
		words = append(words, "--all")
	}
	if s.Pool != "" {
		words = append(words, "--pool", s.Pool)
	}
	if s.Host != "" {
		words = append(words, "--host", s.Host)
	}
	if s.Outdated {
		words = append(words, "--outdated")
	}
	return strings.Join(words, " ")
}

// again gives the arguments that go on with a restart. Pending changes have none.
func (s Selection) again() string {
	if s.onlyPending {
		return ""
	}
	return s.arguments()
}

// resumableFor is how long the same command goes on with a run that was cut off. Later, it is a new request.
const resumableFor = 24 * time.Hour

// stamp is what a run leaves in the cluster, so that a rerun knows it for its own.
func (s Selection) stamp(now time.Time) string { return fmt.Sprint(s.digest(), now.Unix()) }

func (s Selection) digest() string { return fmt.Sprintf("%.4x@", sha256.Sum256([]byte(s.arguments()))) }

// resumes reports whether a stamp is from a recent run with the same choice.
func (s Selection) resumes(stamp string, now time.Time) bool {
	return strings.HasPrefix(stamp, s.digest()) && isRecent(stamp, now)
}

func isRecent(stamp string, now time.Time) bool {
	_, seconds, _ := strings.Cut(stamp, "@")
	started, err := strconv.ParseInt(seconds, 10, 64)
	return err == nil && now.Sub(time.Unix(started, 0)) < resumableFor
}
