#!/usr/bin/env bash
# Builds an archive for each platform, their checksums, and a krew manifest.
#
#   VERSION      the release, as in v1.2.3 (default: the checkout's tag, or v0.0.0-COMMIT)
#   PLATFORMS    a list of OS/ARCH
#   RELEASE_URL  where the archives will be served from
#   DIST         the folder to write to (default: dist)
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(hack/version.sh)
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
home=https://$(go list -m)
url=${RELEASE_URL:-$home/releases/download/$version}
mkdir -p "${DIST:-dist}"
dist=$(cd "${DIST:-dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

sha256() { if type -P sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi; }

: >"$dist/checksums.txt"
cat >"$dist/virt-rebalancer.yaml" <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: virt-rebalancer
spec:
  version: $version
  homepage: $home
  shortDescription: Balance a KubeVirt cluster by live migration
  description: |
    Spreads node pools over the hosts, cools hot hosts and drains them, by live
    migration to destinations that it has checked. It never stops a VM.
  platforms:
YAML

for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	folder=$stage/$os-$arch binary=virt-rebalancer$(GOOS=$os go env GOEXE)
	archive=virt-rebalancer_${version}_${os}_$arch.tar.gz
	mkdir "$folder"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -tags timetzdata -ldflags "-s -w -X main.version=$version" -o "$folder/$binary" ./cmd/virt-rebalancer
	cp -R LICENSE README.md docs examples "$folder"
	tar -czf "$dist/$archive" -C "$folder" "$binary" LICENSE README.md docs examples
	sum=$(cd "$dist" && sha256 "$archive")
	echo "$sum" | tee -a "$dist/checksums.txt"
	cat >>"$dist/virt-rebalancer.yaml" <<YAML
    - selector:
        matchLabels: {os: $os, arch: $arch}
      uri: $url/$archive
      sha256: ${sum%% *}
      bin: $binary
YAML
done
