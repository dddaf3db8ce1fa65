package pve

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// haEntry only stands in the way of calls: no VM fails over.
type haEntry struct{ group string }

// Manage puts a VM under HA, as ha-manager add does. Only version 8 has groups.
func (s *Server) Manage(name, group string) error {
	if group != "" && s.options.Major >= 9 {
		return errors.New("ha groups have been migrated to rules")
	}
	return s.byHand(name, func(v *vm) error { v.ha = &haEntry{group}; return nil })
}

// Unmanage takes a VM out of HA.
func (s *Server) Unmanage(name string) error {
	return s.byHand(name, func(v *vm) error { v.ha = nil; return nil })
}

// Replicate gives a VM a replication job that copies nothing, or removes it.
func (s *Server) Replicate(name string, on bool) error {
	return s.byHand(name, func(v *vm) error { v.replicated = on; return nil })
}

func (s *Server) managedVM(c *call, privilege string) (*vm, error) {
	if err := s.need(c, "/", privilege); err != nil {
		return nil, err
	}
	id, _ := strconv.Atoi(strings.TrimPrefix(c.PathValue("id"), "vm:"))
	if v := s.vms[id]; v != nil && v.ha != nil {
		return v, nil
	}
	return nil, fmt.Errorf("no such resource 'vm:%d'", id)
}

func (s *Server) haResource(c *call) (any, error) {
	v, err := s.managedVM(c, "Sys.Audit")
	if err != nil {
		return nil, err
	}
	reply := object{"sid": fmt.Sprint("vm:", v.id), "type": "vm", "state": "started"}
	if v.ha.group != "" {
		reply["group"] = v.ha.group
	}
	return reply, nil
}

func (s *Server) editHAResource(c *call) (any, error) {
	v, err := s.managedVM(c, "Sys.Console")
	if group, given := c.params["group"]; err == nil && given {
		v.ha.group = group
	}
	return nil, err
}

func (s *Server) deleteHAResource(c *call) (any, error) {
	v, err := s.managedVM(c, "Sys.Console")
	if err == nil {
		v.ha = nil
	}
	return nil, err
}

func (s *Server) replicationJobs(c *call) (any, error) {
	list := []object{}
	for _, v := range s.visibleVMs(c) {
		if v.replicated {
			list = append(list, object{"id": fmt.Sprint(v.id, "-0"), "guest": v.id, "jobnum": 0, "type": "local"})
		}
	}
	return list, nil
}
