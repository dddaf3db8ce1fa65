# shellcheck shell=sh
# On the first controller: applies a manifest that another construct gave.
. kube.sh

upload=.ssh/$(value upload)
trap 'rm -f "$upload"' EXIT
apply() { kube apply --server-side --force-conflicts --field-manager=cdk3s -f "$upload"; }

# A custom resource can follow its definition only after a moment.
within 30 apply >/dev/null 2>&1 || apply || fail "the manifest was refused"
# The command looks for this, since a kill can leave the step in the state as done.
mkdir -p "$state"
printf '%s\n' "${upload##*/cdk3s-manifest-}" >>"$state/manifests"
say "applied"
