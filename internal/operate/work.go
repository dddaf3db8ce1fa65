package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/describe/suggest"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
	"github.com/cdk3s/cdk3s/internal/operate/progress"
	"github.com/cdk3s/cdk3s/internal/proxmox/doctor"
	"github.com/cdk3s/cdk3s/internal/proxmox/pveclient"
)

// Work is a run of a command that works on the nodes with no apply.
type Work struct {
	*Cluster
	// DryRun only says which nodes it would take.
	DryRun bool
	// Ask is called before a patch or a maintenance changes anything.
	Ask func() error

	board *progress.Board
	// id is the cluster's, or empty without a state. run names this run's turns.
	id, runID string
	// client is nil for any other maker than Proxmox.
	client *pveclient.Client
	census doctor.Census
	// serving has the controllers whose API answered at the start, and nodes what the first of them knew.
	serving []spec.Node
	nodes   map[string]*object
	// facts are the controllers'.
	facts map[string]facts
	// replacing is what a replace that was cut off has noted.
	replacing string
}

// Work starts one. It needs no state, but with one it makes sure of the cluster's ID.
func (p *Project) Work(ctx context.Context, c *Cluster) (w *Work, err error) {
	state := p.trustIfAble(ctx, c)
	w = &Work{Cluster: c, board: p.Board, id: state.clusterID(c), runID: rand.Text()}
	if c.Proxmox != nil {
		if w.client, err = pveclient.Connect(ctx, c.Login); err != nil {
			return nil, err
		}
		if w.census, err = doctor.TakeCensus(ctx, w.client, p.subject(c, state)); err != nil {
			return nil, err
		}
	}
	// Without the Nodes, one in maintenance would look like any other.
	if err := w.findControllers(ctx); err != nil {
		return nil, fmt.Errorf("%w; run this again", cmp.Or(ctx.Err(), err))
	}
	return w, ctx.Err()
}

// mayGoAhead says what is about to be done, and asks.
func (w *Work) mayGoAhead(format string, names []string) error {
	if len(names) == 0 || w.DryRun {
		return nil
	}
	w.board.Printf(format, join(names))
	return w.Ask()
}

// findControllers fails if some serve, and none of them lists the Nodes.
func (w *Work) findControllers(ctx context.Context) (err error) {
	live := w.liveControllers()
	w.facts, _ = w.inspect(ctx, w.id, live)
	w.serving = slices.DeleteFunc(live, func(n spec.Node) bool { return !w.facts[n.Name].is("serving") })
	for _, via := range w.serving {
		var found objects
		if found, err = w.readObjects(ctx, via); err == nil {
			w.nodes, w.replacing = found.byKind["Node"], found.byKind["Namespace"]["kube-system"].ours("replacing")
			break
		}
	}
	return err
}

// via gives a controller for a step about a node: another one, if there is any.
func (w *Work) via(about spec.Node) spec.Node {
	candidates := slices.Concat(w.serving, w.liveControllers())
	if at := slices.IndexFunc(w.serving, func(n spec.Node) bool { return n.Name != about.Name }); at >= 0 {
		return w.serving[at]
	}
	return candidates[0]
}

func (c *Cluster) readyTimeout() time.Duration {
	return time.Duration(c.Description.Operations.ReadyTimeoutSeconds) * time.Second
}

func (w *Work) step(ctx context.Context, step scripts.Step, on, about spec.Node, more values) (string, error) {
	return w.run(ctx, on, w.board, w.script(step, about, w.id, more))
}

// onItself runs on the node if it is a controller, so that the step sees that very one at work.
func (w *Work) onItself(ctx context.Context, step scripts.Step, about spec.Node, more values) error {
	on := about
	if !about.IsController() {
		on = w.via(about)
	}
	_, err := w.step(ctx, step, on, about, more)
	return err
}

func (w *Work) resume(ctx context.Context, n spec.Node) error {
	err := w.onItself(ctx, scripts.Resume, n, nil)
	if err != nil {
		if journal := w.journal(ctx, n); len(journal) > 0 {
			w.board.Printf("The last lines of the journal of %s:%s", n.Name, indented(journal))
		}
	}
	return err
}

// renewal is well within the time after which the scripts take a turn for abandoned.
const renewal = 10 * time.Second

// inTurn keeps applies and other commands from taking a node down while the work lasts.
func (w *Work) inTurn(ctx context.Context, via, about spec.Node, work func() error) error {
	turn := values{"queue": "change", "run": w.runID}
	if _, err := w.step(ctx, scripts.TakeTurn, via, about, turn); err != nil {
		return err
	}
	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-renewing.Done():
				return
			case <-time.After(renewal):
				// The only controller is away while it restarts.
				_, _ = w.run(renewing, via, nil, w.script(scripts.RenewTurn, about, w.id, turn))
			}
		}
	})
	err := work()
	stop()
	renewer.Wait()
	// Also after Ctrl-C. A turn that stays runs out by itself.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	_, _ = w.run(ending, via, nil, w.script(scripts.EndTurn, about, w.id, turn))
	return err
}

// mark notes on the Nodes what is due.
func (w *Work) mark(ctx context.Context, due string, nodes []spec.Node) error {
	var hostnames string
	for _, n := range nodes {
		if w.nodes[n.Hostname] != nil {
			hostnames += n.Hostname + " "
		}
	}
	if hostnames == "" || w.DryRun {
		return nil
	}
	_, err := w.step(ctx, scripts.Mark, w.serving[0], w.serving[0], values{"due": due, "hostnames": hostnames})
	return err
}

const controllersPool = "controllers"

// choose gives the nodes in the description's order. Only its name takes one that is skipped or in maintenance.
func (w *Work) choose(selection Selection, isOutdated func(spec.Node) bool) ([]spec.Node, error) {
	named := map[string]bool{}
	for _, name := range selection.Names {
		n, err := w.Node(name)
		if err != nil {
			return nil, err
		}
		named[n.Name] = true
	}
	pools := []string{controllersPool}
	for _, n := range w.Nodes {
		pools = append(pools, n.Pool)
	}
	if pools = slices.Compact(slices.DeleteFunc(pools, func(pool string) bool { return pool == "" })); selection.Pool != "" && !slices.Contains(pools, selection.Pool) {
		return nil, fmt.Errorf("there is no pool %q; %s", selection.Pool, suggest.Remedy(selection.Pool, pools))
	}
	if selection.Host != "" {
		if err := w.needProxmox("--host"); err != nil {
			return nil, err
		} else if err := w.needHost(selection.Host); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(w.Nodes), func(n spec.Node) bool {
		inPool := selection.Pool != "" && (n.Pool == selection.Pool || n.IsController() && selection.Pool == controllersPool)
		inGroup := selection.All || inPool || w.isOn(selection.Host, n) || selection.Outdated && isOutdated(n)
		return !named[n.Name] && (!inGroup || n.Skipped || w.nodes[n.Hostname].ours("maintenance") != "")
	}), nil
}

func (w *Work) needHost(host string) error {
	if w.census.Up[host] {
		return nil
	}
	var up []string
	for name := range w.census.Up {
		up = append(up, name)
	}
	slices.Sort(up)
	return fmt.Errorf("no host %q is online; %s", host, suggest.Remedy(host, up))
}

func (w *Work) isOn(host string, n spec.Node) bool {
	return slices.ContainsFunc(w.census.Own[n.Name], func(vm *pveclient.Guest) bool { return vm.Node == host })
}

func (w *Work) vmOf(n spec.Node) (*pveclient.Guest, error) {
	switch vms := w.census.Own[n.Name]; len(vms) {
	case 0:
		return nil, fmt.Errorf("no VM named %s is at %s on a host that is up; start its host, or apply the description first", n.Hostname, n.Address)
	case 1:
		return vms[0], nil
	default:
		return nil, fmt.Errorf("%s has twins: %s; cdk3s doctor says how to keep one", n.Name, vms)
	}
}
