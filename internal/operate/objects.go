package operate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// object has the fields that the command reads of a Node, a Namespace, a Job, a Pod, an Addon, a HelmChart or its config.
type object struct {
	Kind     string
	Metadata struct {
		Name, UID           string
		Generation          int
		Labels, Annotations map[string]string
	}
	Spec struct {
		Unschedulable, Bootstrap bool
		Taints                   []struct{ Key, Value, Effect string }
		Checksum, Version        string
	}
	Status struct {
		Conditions        []condition
		NodeInfo          struct{ KubeletVersion string }
		Failed, Succeeded int
		ContainerStatuses []struct{ RestartCount int }
	}
}

type condition struct{ Type, Status string }

// isReady is false for no Node, as ours is empty.
func (o *object) isReady() bool {
	return o != nil && slices.Contains(o.Status.Conditions, condition{"Ready", "True"})
}

// ours gives an annotation under cdk3s.io.
func (o *object) ours(name string) string {
	if o == nil {
		return ""
	}
	return o.Metadata.Annotations["cdk3s.io/"+name]
}

// objects are the cluster as one controller sees it.
type objects struct {
	// members has "voter" or "learner" for each of etcd's, by its hostname.
	members map[string]string
	// membersUnread tells a failure from SQLite, which has none.
	membersUnread bool
	// byKind has each kind's by their names.
	byKind map[string]map[string]*object
}

func (c *Cluster) readObjects(ctx context.Context, via spec.Node) (objects, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	way, err := newRoute(ctx, c.Description.SSH, c.hostKeys, glanceTimeout)
	if err != nil {
		return objects{}, err
	}
	output, err := way.glance(ctx, via.Address, c.script(scripts.Survey, via, "", nil))
	if err != nil {
		return objects{}, fmt.Errorf("cannot read the cluster on %s: %w", via.Name, err)
	}
	return parseObjects(output)
}

func parseObjects(output string) (objects, error) {
	members, text, _ := strings.Cut(output, "---\n")
	var list struct{ Items []*object }
	if json.Unmarshal([]byte(text), &list) != nil || list.Items == nil {
		return objects{}, errors.New("the Kubernetes API gave no list of the Nodes")
	}
	found := objects{membersUnread: strings.HasSuffix(members, "unreadable\n"), members: map[string]string{}, byKind: map[string]map[string]*object{}}
	for line := range strings.Lines(members) {
		if fields := strings.Fields(line); len(fields) == 4 && (fields[3] == "voter" || fields[3] == "learner") {
			found.members[fields[0]] = fields[3]
		}
	}
	for _, item := range list.Items {
		if found.byKind[item.Kind] == nil {
			found.byKind[item.Kind] = map[string]*object{}
		}
		found.byKind[item.Kind][item.Metadata.Name] = item
	}
	return found, nil
}
