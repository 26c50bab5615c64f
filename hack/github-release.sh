#!/usr/bin/env bash
# Makes the GitHub release of a pushed tag, with the files from hack/dist.sh and hack/chart.sh.
#
#   VERSION            see hack/version.sh
#   REGISTRY           see hack/registry.sh
#   GH_REPO, GH_TOKEN  as gh reads them
#   DIST               the folder that holds the files (default: dist)
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(hack/version.sh)
registry=$(hack/registry.sh)
cd "${DIST:-dist}"
sha256sum --check --quiet checksums.txt

prerelease=false
[[ $version != *-* ]] || prerelease=true
notes="Image: \`$registry/virt-rebalancer:${version#v}\`

Chart: \`oci://$registry/charts/virt-rebalancer\`, version \`${version#v}\`"

gh release create "$version" --verify-tag --prerelease="$prerelease" --title "$version" --notes "$notes" \
	"virt-rebalancer_${version}_"*.tar.gz checksums.txt virt-rebalancer.yaml "virt-rebalancer-${version#v}.tgz"
