#!/usr/bin/env bash
# Checks and prints the version to release: VERSION, or the checkout's tag, or v0.0.0-gCOMMIT.
set -euo pipefail
cd "$(dirname "$0")/.."
LC_ALL=C

version=${VERSION:-$(git describe --tags --match 'v*' 2>/dev/null || echo "v0.0.0-g$(git rev-parse --short HEAD)")}

# A semantic version, as Helm and krew want, but without +BUILD, which no image tag can hold.
number='(0|[1-9][0-9]*)'
word="($number|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
pattern="^v$number\.$number\.$number(-$word(\.$word)*)?\$"
if ! [[ $version =~ $pattern ]]; then
	printf 'The version %q is not of the form v1.2.3 or v1.2.3-rc.1.\n' "$version" >&2
	exit 2
fi
echo "$version"
