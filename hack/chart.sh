#!/usr/bin/env bash
# Packages the chart as virt-rebalancer-1.2.3.tgz, set to run the image of the same release.
#
#   VERSION   see hack/version.sh
#   REGISTRY  see hack/registry.sh
#   DIST      the folder to write to (default: dist)
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(hack/version.sh)
registry=$(hack/registry.sh)
helm=$(hack/tools.sh helm)/helm
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp -R deploy/chart "$stage/chart"
cp LICENSE "$stage/chart"
# Helm cannot set a value as it packages. The comment above this one is for a checkout, and goes.
awk -v repository="$registry/virt-rebalancer" '
	/^ *#/ { comment = comment $0 "\n"; next }
	/^[^ ]/ { section = $1 }
	section == "image:" && $1 == "repository:" { $0 = "  repository: " repository; comment = ""; found = 1 }
	{ print comment $0; comment = "" }
	END { printf "%s", comment; exit !found }
' deploy/chart/values.yaml >"$stage/chart/values.yaml" || {
	echo "Found no image.repository to set in deploy/chart/values.yaml." >&2
	exit 1
}

"$helm" lint --strict --quiet "$stage/chart"
"$helm" package "$stage/chart" --version "${version#v}" --app-version "${version#v}" --destination "${DIST:-dist}"
