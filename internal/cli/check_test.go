package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BenchmarkCheck times the whole process on the largest cluster.
func BenchmarkCheck(b *testing.B) {
	name := filepath.Join(b.TempDir(), "cluster.yaml")
	err := os.WriteFile(name, []byte(`name: big
k3s: {version: v1.36.4+k3s1, clusterCIDR: 10.44.0.0/14}
proxmox: {hosts: [a, b, c], template: 9000}
network: {subnet: 172.16.0.0/16, gateway: 172.16.0.1}
controllers: {count: 3, firstAddress: 172.16.0.11}
workers:
  app: {count: 997, firstAddress: 172.16.1.1, firstVMID: 1000, labels: {tier: app}}
`), 0o600)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if output, err := exec.Command("cdk3s", "check", "-f", name).CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
	}
}
