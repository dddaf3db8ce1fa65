package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/node"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// Snapshot is a copy of etcd's data.
type Snapshot struct {
	Name string `json:"name"`
	// Node is the controller whose disk holds it, and empty for the bucket.
	Node     string    `json:"node,omitempty"`
	Location string    `json:"location"`
	Bytes    int64     `json:"bytes"`
	Created  time.Time `json:"created"`
}

// reach starts a run that needs only the controllers.
func (p *Project) reach(ctx context.Context, c *Cluster) (*Work, error) {
	w := &Work{Cluster: c, board: p.Board, id: p.trustIfAble(ctx, c).clusterID(c), runID: rand.Text()}
	if err := w.findControllers(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	} else if len(w.serving) == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("no controller's Kubernetes API answers; see: cdk3s status"))
	}
	return w, nil
}

// SaveSnapshot takes one on a controller, and in the bucket if there is one. It gives the name and the node.
func (p *Project) SaveSnapshot(ctx context.Context, c *Cluster, name string) (Snapshot, error) {
	w, err := p.reach(ctx, c)
	if err != nil {
		return Snapshot{}, err
	}
	return w.saveSnapshot(ctx, name)
}

func (w *Work) saveSnapshot(ctx context.Context, name string) (Snapshot, error) {
	on := w.serving[0]
	output, err := w.step(ctx, scripts.Snapshot, on, on, values{"name": name})
	if err != nil {
		return Snapshot{}, fmt.Errorf("%s: %w", on.Name, err)
	}
	return Snapshot{Name: cmp.Or(strings.Join(last(strings.Fields(output), 1), ""), name), Node: on.Name}, nil
}

// Snapshots lists those on the controllers and in the bucket, the oldest first.
func (p *Project) Snapshots(ctx context.Context, c *Cluster) ([]Snapshot, error) {
	w, err := p.reach(ctx, c)
	if err != nil {
		return nil, err
	}
	all := []Snapshot{}
	for _, n := range c.liveControllers() {
		if !slices.Contains(node.Names(w.serving), n.Name) {
			p.Board.Printf("warning: %s does not answer, so its snapshots are missing", n.Name)
			continue
		}
		output, err := c.run(ctx, n, p.Board, "PATH=/usr/local/bin:$PATH k3s etcd-snapshot ls")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name, err)
		}
		for _, snapshot := range parseSnapshots(output, n.Name) {
			if !slices.Contains(all, snapshot) {
				all = append(all, snapshot)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int { return a.Created.Compare(b.Created) })
	return all, nil
}

// parseSnapshots reads k3s's table, and passes over its heading and its log.
func parseSnapshots(output, controller string) (found []Snapshot) {
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) != 4 {
			continue
		}
		size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
		created, timeErr := time.Parse(time.RFC3339, fields[3])
		if sizeErr != nil || timeErr != nil {
			continue
		}
		snapshot := Snapshot{Name: fields[0], Location: fields[1], Bytes: size, Created: created.UTC()}
		if strings.HasPrefix(snapshot.Location, "file:") {
			snapshot.Node = controller
		}
		found = append(found, snapshot)
	}
	return found
}
