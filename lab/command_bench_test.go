package lab

import (
	"testing"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/pve"
	"github.com/cdk3s/cdk3s/lab/internal/site"
)

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func fastest(work func()) float64 {
	least := timed(work)
	for range rounds - 1 {
		least = min(least, timed(work))
	}
	return least
}

func newBenchCluster(b *testing.B) *cluster {
	hosts := []pve.Host{{Name: "pve1"}, {Name: "pve2"}}
	c := newCluster(b, site.New(b, site.Options{Proxmox: pve.Options{Hosts: hosts}}), "bpg")
	c.edit("workers: {app: {count: 2, firstAddress: 192.0.2.20, memoryMiB: 1024}}")
	c.Must("cdk3s", "--version")
	return c
}

func (c *cluster) bare(subcommands ...string) {
	c.writeDescription()
	c.Must("cdk3s", "synth")
	for _, subcommand := range subcommands {
		c.Must(c.command(subcommand)...)
	}
}

// BenchmarkCommand holds the command against a synth and plain Terraform, on one cluster that grows.
func BenchmarkCommand(b *testing.B) {
	plain := newBenchCluster(b)
	bareApply := timed(func() { plain.bare("init", "apply") })
	plain.bare("destroy")

	c := newBenchCluster(b)
	b.ReportMetric(timed(func() { c.Must(c.call("apply", "--yes")...) })/bareApply, "x-bare-apply")

	status := func() { c.Must(c.call("status")...) }
	three := fastest(status)
	c.edit("workers: {app: {count: 8}}")
	c.Must(c.call("apply", "--yes")...)
	b.ReportMetric(fastest(status)/three, "x-status-of-3")

	c.edit("workers: {app: {count: 24}}")
	c.Must(c.call("apply", "--yes")...)
	b.ReportMetric(fastest(func() { c.Must(c.call("plan")...) })/fastest(func() { c.bare("plan") }), "x-bare-plan")
}
