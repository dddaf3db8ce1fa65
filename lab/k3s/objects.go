package main

import (
	"slices"
	"time"
)

// The parts of Kubernetes objects that the stand-in reads.

const (
	nodesPath      = "/api/v1/nodes"
	podsPath       = "/api/v1/pods"
	leasesPath     = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	budgetsPath    = "/apis/policy/v1/poddisruptionbudgets"
	namespacesPath = "/api/v1/namespaces"
	etcdNodesPath  = nodesPath + "?labelSelector=" + etcdLabel

	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	etcdLabel         = "node-role.kubernetes.io/etcd"
)

type metadata struct {
	Name, Namespace, UID, ResourceVersion, DeletionTimestamp string
	Generation                                               int
	Labels, Annotations                                      map[string]string
	CreationTimestamp                                        time.Time
	Finalizers                                               []string
	OwnerReferences                                          []struct{ UID string }
}

func microTime() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") }

type named struct{ Metadata metadata }

type taint struct {
	Key       string `json:"key"`
	Value     string `json:"value,omitempty"`
	Effect    string `json:"effect"`
	TimeAdded string `json:"timeAdded,omitempty"`
}

type condition struct{ Type, Status, Reason string }

type conditions []condition

func (all conditions) find(kind string) condition {
	if i := slices.IndexFunc(all, func(c condition) bool { return c.Type == kind }); i >= 0 {
		return all[i]
	}
	return condition{}
}

func (all conditions) ready() bool { return all.find("Ready").Status == "True" }

// asStatus is a status patch that sets the condition as of now.
func (c condition) asStatus() object {
	now := time.Now().UTC().Format(time.RFC3339)
	return object{"conditions": []object{{
		"type": c.Type, "status": c.Status, "reason": c.Reason, "lastHeartbeatTime": now, "lastTransitionTime": now,
	}}}
}

type node struct {
	Metadata metadata
	Spec     struct {
		Taints        []taint
		Unschedulable bool
	}
	Status struct {
		Conditions conditions
		Addresses  []struct{ Type, Address string }
	}
}

func (n node) path() string { return nodesPath + "/" + n.Metadata.Name }

type pod struct {
	Metadata metadata
	Spec     struct{ NodeName string }
	Status   struct {
		Phase      string
		Conditions conditions
	}
}

func (p pod) path() string {
	return "/api/v1/namespaces/" + p.Metadata.Namespace + "/pods/" + p.Metadata.Name
}

func readyPodStatus(status string) object {
	return object{"phase": "Running", "conditions": []object{{"type": "Ready", "status": status}}}
}
