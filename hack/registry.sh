#!/usr/bin/env bash
# Checks and prints REGISTRY, the HOST[:PORT][/PATH] under which the image and the chart are published.
set -euo pipefail
LC_ALL=C

if [ -z "${REGISTRY:-}" ]; then
	echo "REGISTRY is not set. Give a registry and a path, as in registry.example/team; on GitHub, in the repository variable REGISTRY." >&2
	exit 2
fi

# Container tools take a name without a dot or a port for an account on their default registry.
host='(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|[a-z0-9.-]+:[0-9]+)'
pattern="^$host(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*\$"
if ! [[ $REGISTRY =~ $pattern ]]; then
	printf 'REGISTRY is %q, but must be HOST[:PORT][/PATH] in lower case, as in registry.example/team.\n' "$REGISTRY" >&2
	exit 2
fi
echo "$REGISTRY"
