// Package lab holds the end-to-end tests. README.md says how to run them.
package lab

import (
	"flag"
	"log"
	"strconv"
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// turns has a place for each test that may run. With more, the clusters would
// spend the CPU on their heartbeats.
var turns chan struct{}

// TestMain moves the limit of -parallel from go test, which cannot be told to
// start the long tests first, to queue.
func TestMain(m *testing.M) {
	flag.Parse()
	parallel := flag.Lookup("test.parallel").Value
	places, err := strconv.Atoi(parallel.String())
	if err != nil || places < 1 {
		log.Fatalf("-parallel: got %s; want 1 or more", parallel)
	}
	turns = make(chan struct{}, places)
	if err := parallel.Set("1000"); err != nil {
		log.Fatal(err)
	}
	site.Main(m)
}

// queue is t.Parallel for a short test. It lets the chains go first, since one
// that started late would end long after the rest.
func queue(t *testing.T) { queueAt(t, len(chains)) }

// middle is the place of a test that is as long as a middling chain.
const middle = 10

// queueAt waits for a turn. A lower place gets in line earlier.
func queueAt(t *testing.T, place int) {
	t.Parallel()
	time.Sleep(time.Duration(place) * 50 * time.Millisecond)
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
}
