# shellcheck shell=sh
# Whether a snapshot was saved. k3s exits with 0 after a failed save or upload.
. base.sh

has_running_bucket() { grep -RqsE '^[^#]*etcd-s3"?: *"?true' "$etc"/config.yaml*; }

# has_saved COPIES. k3s logs a line for each copy.
has_saved() { [ "$(grep -cE 'Snapshot .* saved\.|"msg":"saved"|S3 upload complete' "$state/snapshot.log")" -ge "$1" ]; }
