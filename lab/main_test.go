// Package lab holds the end-to-end tests. docs/lab.md says how to run them.
package lab

import (
	"testing"

	"github.com/cdk3s/cdk3s/lab/internal/site"
)

func TestMain(m *testing.M) { site.Main(m) }
