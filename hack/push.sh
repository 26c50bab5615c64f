#!/usr/bin/env bash
# Pushes the image from hack/image.sh, and then the chart from hack/chart.sh to REGISTRY/charts.
#
#   VERSION                               see hack/version.sh
#   REGISTRY                              see hack/registry.sh
#   REGISTRY_USERNAME, REGISTRY_PASSWORD  an account that may push both
#   DIST                                  the folder that holds the chart (default: dist)
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(hack/version.sh)
registry=$(hack/registry.sh)
image=$registry/virt-rebalancer:${version#v}
chart=${DIST:-dist}/virt-rebalancer-${version#v}.tgz

refuse() {
	echo "$1" >&2
	exit 2
}
[ -n "${REGISTRY_USERNAME:-}" ] || refuse "REGISTRY_USERNAME is not set. On GitHub it is a repository secret."
[ -n "${REGISTRY_PASSWORD:-}" ] || refuse "REGISTRY_PASSWORD is not set. On GitHub it is a repository secret."
[ -f "$chart" ] || refuse "There is no $chart: run hack/chart.sh."
helm=$(hack/tools.sh helm)/helm
buildah manifest exists "$image" || refuse "There is no image $image: run hack/image.sh."

# The logins end with this script, and leave the user's own alone.
logins=$(mktemp -d)
trap 'rm -rf "$logins"' EXIT
export REGISTRY_AUTH_FILE=$logins/buildah.json HELM_REGISTRY_CONFIG=$logins/helm.json
login=(login --username "$REGISTRY_USERNAME" --password-stdin "${registry%%/*}")
printf %s "$REGISTRY_PASSWORD" | buildah "${login[@]}"
printf %s "$REGISTRY_PASSWORD" | "$helm" registry "${login[@]}"

buildah manifest push --all "$image" "docker://$image"
"$helm" push "$chart" "oci://$registry/charts"
