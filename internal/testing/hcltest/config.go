package hcltest

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// source is an expression in Terraform's JSON syntax.
type source = json.RawMessage

type config struct {
	Locals   map[string]source
	Variable map[string]struct {
		Default   source
		Sensitive bool
	}
	Output map[string]struct {
		Value     source
		Sensitive bool
	}
	Moved          []struct{ From, To string }
	Resource, Data map[string]map[string]source

	// resources has Resource and Data by address.
	resources map[string]*resource
}

type resource struct {
	ForEach     source `json:"for_each"`
	Dynamic     map[string]dynamic
	Lifecycle   lifecycle
	Provisioner []map[string]provisioner

	address, kind string
	isData        bool
	arguments     map[string]source
}

type dynamic struct {
	ForEach source `json:"for_each"`
	Content source
}

type lifecycle struct {
	ReplaceTriggeredBy []string `json:"replace_triggered_by"`
	// IgnoreChanges is "all", or a list of paths.
	IgnoreChanges               source `json:"ignore_changes"`
	Precondition, Postcondition []condition
	// CreateBeforeDestroy changes only the order, which is not modelled.
	CreateBeforeDestroy bool `json:"create_before_destroy"`
}

type condition struct {
	Condition source
	Message   source `json:"error_message"`
}

type provisioner struct {
	When                                     string
	Connection, Inline, Content, Destination source
}

var parse = remembering(func(stack string) (*config, error) {
	c := &config{resources: map[string]*resource{}}
	if err := json.Unmarshal([]byte(stack), c); err != nil {
		return nil, err
	}
	for prefix, kinds := range map[string]map[string]map[string]source{"": c.Resource, "data.": c.Data} {
		for kind, bodies := range kinds {
			for name, body := range bodies {
				r := &resource{address: prefix + kind + "." + name, kind: kind, isData: prefix != ""}
				if err := r.decode(body); err != nil {
					return nil, fmt.Errorf("%s: %w", r.address, err)
				}
				c.resources[r.address] = r
			}
		}
	}
	return c, nil
})

// decode fails on what is not modelled, rather than pass over it.
func (r *resource) decode(body source) error {
	if err := json.Unmarshal(body, &r.arguments); err != nil {
		return err
	}
	for _, name := range []string{"count", "connection"} {
		if r.arguments[name] != nil {
			return fmt.Errorf("hcltest does not model %s", name)
		}
	}
	if text := r.arguments["lifecycle"]; text != nil {
		strict := json.NewDecoder(bytes.NewReader(text))
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(lifecycle)); err != nil {
			return fmt.Errorf("hcltest does not model this lifecycle: %w", err)
		}
	}
	for _, name := range []string{"//", "depends_on", "dynamic", "for_each", "lifecycle", "provider", "provisioner"} {
		delete(r.arguments, name)
	}
	return json.Unmarshal(body, r)
}
