// Package k3sflags knows the flags of k3s's server and agent commands.
package k3sflags

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"sync"
)

//go:embed flags.json
var flagsJSON []byte

type table struct {
	Server     map[string]string `json:"server"`
	Agent      map[string]string `json:"agent"`
	Deprecated []string          `json:"deprecated"`
}

var flags = sync.OnceValue(func() (t table) {
	if err := json.Unmarshal(flagsJSON, &t); err != nil {
		panic("the embedded flags.json is broken: " + err.Error())
	}
	return t
})

// Kind returns "string", "int", "bool", "duration" or "list", and "" for a
// name that is no flag.
func Kind(name string) string {
	if kind, ok := flags().Server[name]; ok {
		return kind
	}
	return flags().Agent[name]
}

// OnServer reports whether k3s server takes the flag.
func OnServer(name string) bool { return flags().Server[name] != "" }

// OnAgent reports whether k3s agent takes the flag.
func OnAgent(name string) bool { return flags().Agent[name] != "" }

// Deprecated reports whether k3s means to drop the flag.
func Deprecated(name string) bool { return slices.Contains(flags().Deprecated, name) }

// Names lists every flag, sorted.
func Names() []string {
	all := maps.Clone(flags().Server)
	maps.Copy(all, flags().Agent)
	return slices.Sorted(maps.Keys(all))
}
