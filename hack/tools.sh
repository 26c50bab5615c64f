#!/usr/bin/env bash
# Prints a folder that holds the programs the tests and the linters need.
#
#   hack/tools.sh               all of them
#   hack/tools.sh etcd helm     only these
#
# It looks in SANDBOX_BIN, then on PATH, then in the user's cache folder, and installs what
# is still missing from conda-forge. Only the folder goes to standard output.
set -euo pipefail

# The Go package e2e/sandbox/program looks in the same folder.
cache="${XDG_CACHE_HOME:-$HOME/.cache}/virt-rebalancer/tools"

say() { printf '%s\n' "$@" >&2; }

package_of() {
	case "$1" in
	etcd) echo etcd=3.4.16 ;;
	kube-apiserver | kube-scheduler | kube-controller-manager) echo kubernetes-server=1.34.3 ;;
	kubectl) echo kubernetes-client=1.34.3 ;;
	prometheus) echo prometheus=2.34.0 ;;
	helm) echo kubernetes-helm=4.2.0 ;;
	kustomize) echo kustomize=5.8.1 ;;
	golangci-lint) echo golangci-lint=2.12.2 ;;
	actionlint) echo actionlint=1.7.12 ;;
	shellcheck) echo shellcheck=0.11.0 ;;
	*) return 1 ;;
	esac
}

locate() {
	if [ -n "${SANDBOX_BIN:-}" ] && [ -x "$SANDBOX_BIN/$1" ]; then
		echo "$(cd "$SANDBOX_BIN" && pwd)/$1"
	elif ! type -P "$1"; then
		[ -x "$cache/bin/$1" ] && echo "$cache/bin/$1"
	fi
}

install() {
	local manager verb=create
	if ! manager=$(type -P micromamba || type -P mamba || type -P conda); then
		say "" "*** MISSING PROGRAMS: ${missing[*]}" \
			"*** Tests that need them will be SKIPPED (and fail in CI). Do one of these:" \
			"***   - install micromamba, mamba or conda, and run hack/tools.sh again" \
			"***   - put the programs on PATH" \
			"***   - set SANDBOX_BIN to a folder that holds them" \
			"*** The tested versions are: $*" ""
		exit 1
	fi
	[ -d "$cache/conda-meta" ] && verb=install
	say "Installing $* into $cache"
	if ! "$manager" "$verb" --yes --quiet --prefix "$cache" --override-channels --channel conda-forge "$@" >&2; then
		say "*** $manager could not install: $*" "*** Put ${missing[*]} on PATH, or in a folder named by SANDBOX_BIN."
		exit 1
	fi
}

[ $# -gt 0 ] || set -- etcd kube-apiserver kube-scheduler kube-controller-manager kubectl prometheus helm kustomize golangci-lint actionlint shellcheck

missing=()
for program; do
	package_of "$program" >/dev/null || {
		say "hack/tools.sh: unknown program '$program'"
		exit 2
	}
	locate "$program" >/dev/null || missing+=("$program")
done
if [ ${#missing[@]} -gt 0 ]; then
	# shellcheck disable=SC2046 # one word a package
	install $(for program in "${missing[@]}"; do package_of "$program"; done | sort -u)
fi

paths=()
for program; do paths+=("$(locate "$program")"); done
folders=$(for path in "${paths[@]}"; do dirname "$path"; done | sort -u)
if [ "$(wc -l <<<"$folders")" -eq 1 ]; then
	echo "$folders"
	exit
fi

# The programs are scattered, so gather links to them. Each set has its own folder, so that
# one never holds a link left over from another.
links="$cache-links/$(printf '%s\n' "${paths[@]}" | cksum | cut -d' ' -f1)"
mkdir -p "$links"
ln -sf "${paths[@]}" "$links/"
echo "$links"
