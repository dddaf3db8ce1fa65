// Command etcd is the real etcd server, built from its Go module. It has one
// more command, which does what "etcdutl snapshot restore" does:
//
//	etcd restore SNAPSHOT DATA-DIR NAME PEER-URL
package main

import (
	"log"
	"os"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

func main() {
	// Each start sets two segments aside, which in a guest's memory means zeroing them.
	wal.SegmentSizeBytes = 4 << 20
	if len(os.Args) != 6 || os.Args[1] != "restore" {
		etcdmain.Main(os.Args)
		return
	}
	file, dataDir, name, peerURL := os.Args[2], os.Args[3], os.Args[4], os.Args[5]
	err := snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath:   file,
		OutputDataDir:  dataDir,
		Name:           name,
		PeerURLs:       []string{peerURL},
		InitialCluster: name + "=" + peerURL,
	})
	if err != nil {
		log.Fatal(err)
	}
}
