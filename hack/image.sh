#!/usr/bin/env bash
# Builds the Dockerfile for each platform, as the manifest list REGISTRY/virt-rebalancer:1.2.3
# in buildah's storage. Arguments go to `buildah build`.
#
#   VERSION          see hack/version.sh
#   REGISTRY         see hack/registry.sh
#   IMAGE_PLATFORMS  a list of linux/ARCH
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(hack/version.sh)
image=$(hack/registry.sh)/virt-rebalancer:${version#v}
# buildah 1.28 leaves BUILDPLATFORM empty in FROM, and would want a compiler of the target's architecture.
native=$(buildah info --format '{{.host.os}}/{{.host.arch}}')

# A build adds to the list, so one left by an earlier run has to go.
if buildah manifest exists "$image"; then buildah manifest rm "$image"; fi
for platform in ${IMAGE_PLATFORMS:-linux/amd64 linux/arm64}; do
	buildah build --platform "$platform" --manifest "$image" \
		--build-arg "BUILDPLATFORM=$native" --build-arg "VERSION=$version" "$@" .
done
