# shellcheck shell=sh
# Saving and naming snapshots. k3s exits with 0 after a failed save or upload.
. base.sh

has_running_bucket() { grep -RqsE '^[^#]*etcd-s3"?: *"?true' "$etc"/config.yaml*; }

# has_saved COPIES. k3s logs a line for each copy.
has_saved() { [ "$(grep -cE 'Snapshot .* saved\.|"msg":"saved"|S3 upload complete' "$state/snapshot.log")" -ge "$1" ]; }

# save_without_pruning ARGUMENT... Where k3s has a retention for the bucket, a save applies it to every
# snapshot there whose name starts like the new one's, whichever cluster's it is.
save_without_pruning() {
	! k3s etcd-snapshot save --help 2>&1 | grep -q -e -s3-retention || set -- --etcd-s3-retention=0 "$@"
	k3s etcd-snapshot save --alsologtostderr "$@"
}

# k3s prunes a bucket by the start of the names, so each cluster needs its own. The name is no part of the
# settings' hash, or an update of cdk3s would restart the controllers; k3s reads it at its next start.
name_scheduled_snapshots() {
	name_file=$etc/config.yaml.d/10-cdk3s-snapshots.yaml
	if [ -z "$(value snapshot-name)" ] || grep -qs '^[^#]*etcd-snapshot-name' "$etc/config.yaml"; then
		rm -f "$name_file"
	elif ! grep -qsxF "etcd-snapshot-name: $(value snapshot-name)" "$name_file"; then
		write_whole "$name_file" "etcd-snapshot-name: $(value snapshot-name)"
		! has_running_bucket ||
			say "WARNING: until k3s restarts here, it prunes other clusters' snapshots in the same folder of the" \
				"bucket. If there are any, run: cdk3s restart $node"
	fi
}
