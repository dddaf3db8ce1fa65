package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
)

// nodeGrace is how long a Node stays Ready without a heartbeat.
const nodeGrace = 12 * time.Second

// runControllers plays the controller manager and k3s's own controllers. They
// poll, and only on etcd's leader, which spares an election of their own.
func (s *server) runControllers(ctx context.Context) {
	var loops sync.WaitGroup
	onLeader := func(period time.Duration, what string, step func(context.Context) error) {
		loops.Go(func() {
			every(ctx, period, what, func(ctx context.Context) error {
				if !s.leading.Load() {
					return nil
				}
				return step(ctx)
			})
		})
	}
	monitor := &nodeMonitor{api: s.api}
	onLeader(1500*time.Millisecond, "Node controller", func(ctx context.Context) error {
		// Pods come first, so that none seems orphaned because its Node is new.
		pods, podsErr := list[pod](ctx, s.api, podsPath)
		nodes, nodesErr := list[node](ctx, s.api, nodesPath)
		if err := errors.Join(podsErr, nodesErr); err != nil {
			return err
		}
		return errors.Join(collectPasswords(ctx, s.api, nodes), s.removeMembers(ctx, nodes), monitor.sync(ctx, nodes),
			collectPods(ctx, s.api, pods, nodes), syncBudgets(ctx, s.api, pods))
	})
	onLeader(4*time.Second, "Namespace controller", func(ctx context.Context) error { return syncNamespaces(ctx, s.api) })
	onLeader(4*time.Second, "Service controller", s.syncServices)
	if !s.cfg.on("disable-helm-controller") {
		onLeader(2*time.Second, "Helm controller", s.syncCharts)
	}
	if s.mode != useSQLite {
		onLeader(2*time.Second, "etcd status controller", s.reportVoters)
	}
	loops.Wait()
}

// nodeMonitor plays the node lifecycle controller.
type nodeMonitor struct {
	api      client
	lastSync time.Time
	seen     map[string]sighting
}

type sighting struct {
	renewTime string
	at        time.Time
}

func (m *nodeMonitor) sync(ctx context.Context, nodes []node) error {
	type lease struct {
		Metadata metadata
		Spec     struct{ RenewTime string }
	}
	leases, err := list[lease](ctx, m.api, leasesPath)
	if err != nil {
		return err
	}
	// Time during which this server was not watching counts against no node.
	if time.Since(m.lastSync) > nodeGrace/2 {
		m.seen = map[string]sighting{}
	}
	m.lastSync = time.Now()
	renewed := map[string]string{}
	for _, l := range leases {
		renewed[l.Metadata.Name] = l.Spec.RenewTime
	}
	for _, n := range nodes {
		last, known := m.seen[n.Metadata.UID]
		if renewTime := renewed[n.Metadata.Name]; !known || last.renewTime != renewTime {
			last = sighting{renewTime, time.Now()}
			m.seen[n.Metadata.UID] = last
		}
		silent := condition{"Ready", "Unknown", "NodeStatusUnknown"}
		if time.Since(last.at) > nodeGrace && n.Status.Conditions.find("Ready") != silent {
			err = errors.Join(err, m.api.patchStatus(ctx, n.path(), silent.asStatus()))
		} else if taints := conditionTaints(n); !slices.Equal(taints, n.Spec.Taints) {
			change := object{"metadata": object{"resourceVersion": n.Metadata.ResourceVersion}, "spec": object{"taints": taints}}
			err = errors.Join(err, ignoreStatus(m.api.patch(ctx, n.path(), change), http.StatusConflict))
		}
	}
	return err
}

// conditionTaints is the Node's taints with those that mirror its state put right.
func conditionTaints(n node) []taint {
	taints, ready := slices.Clone(n.Spec.Taints), n.Status.Conditions.find("Ready").Status
	set := func(name string, wanted bool) {
		key := "node.kubernetes.io/" + name
		matches := func(t taint) bool { return t.Key == key }
		if !wanted {
			taints = slices.DeleteFunc(taints, matches)
		} else if !slices.ContainsFunc(taints, matches) {
			taints = append(taints, taint{Key: key, Effect: "NoSchedule"})
		}
	}
	set("not-ready", ready == "False")
	set("unreachable", ready == "Unknown")
	set("unschedulable", n.Spec.Unschedulable)
	return taints
}

// collectPods deletes the pods of deleted Nodes, and marks those of silent ones.
func collectPods(ctx context.Context, api client, pods []pod, nodes []node) (err error) {
	for _, p := range pods {
		i := slices.IndexFunc(nodes, func(n node) bool { return n.Metadata.Name == p.Spec.NodeName })
		switch {
		case i < 0 && p.Spec.NodeName != "":
			err = errors.Join(err, api.remove(ctx, p.path()+"?gracePeriodSeconds=0"))
		case i >= 0 && nodes[i].Status.Conditions.find("Ready").Status == "Unknown" && p.Status.Conditions.ready():
			err = errors.Join(err, api.patchStatus(ctx, p.path(), readyPodStatus("False")))
		}
	}
	return err
}

// syncNamespaces gives each namespace its default account, and ends deleted ones.
func syncNamespaces(ctx context.Context, api client) error {
	namespaces, namespacesErr := list[named](ctx, api, "/api/v1/namespaces")
	accounts, accountsErr := list[named](ctx, api, "/api/v1/serviceaccounts?fieldSelector=metadata.name=default")
	err := errors.Join(namespacesErr, accountsErr)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		name := namespace.Metadata.Name
		if namespace.Metadata.DeletionTimestamp != "" {
			err = errors.Join(err, finalizeNamespace(ctx, api, name))
		} else if !slices.ContainsFunc(accounts, func(a named) bool { return a.Metadata.Namespace == name }) {
			account := object{"metadata": object{"name": "default"}}
			err = errors.Join(err, api.post(ctx, "/api/v1/namespaces/"+name+"/serviceaccounts", account, nil))
		}
	}
	return err
}

func finalizeNamespace(ctx context.Context, api client, name string) error {
	var discovery struct {
		Groups []struct{ PreferredVersion struct{ GroupVersion string } }
	}
	if err := api.get(ctx, "/apis", &discovery); err != nil {
		return err
	}
	versions := []string{"v1"}
	for _, group := range discovery.Groups {
		versions = append(versions, group.PreferredVersion.GroupVersion)
	}
	for _, version := range versions {
		resources, err := discover(ctx, api, version)
		for _, r := range resources {
			if r.Namespaced && slices.Contains(r.Verbs, "deletecollection") {
				err = errors.Join(err, api.remove(ctx, r.collection(version, name)+"?gracePeriodSeconds=0"))
			}
		}
		if err != nil {
			return err
		}
	}
	emptied := object{"metadata": object{"name": name}}
	return api.call(ctx, http.MethodPut, "/api/v1/namespaces/"+name+"/finalize", "application/json", emptied, nil)
}
