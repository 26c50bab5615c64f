#!/usr/bin/env bash
# Writes the plain manifests from the chart, into this folder or the one given.
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
out=${1:-$deploy}
helm="$("$deploy/../hack/tools.sh" helm)/helm"

# render FOLDER VALUES TEMPLATE...
render() {
	local folder=$1 values=$2 manifests template only=()
	shift 2
	for template; do only+=(--show-only "templates/$template.yaml"); done
	manifests=$("$helm" template virt-rebalancer "$deploy/chart" --namespace virt-rebalancer --set "$values" "${only[@]}")
	mkdir -p "$out/$folder"
	{
		echo '# Generated from deploy/chart by "make manifests". Do not edit.'
		grep -v -e '^# Source: ' -e '^ *$' <<<"$manifests"
	} >"$out/$folder/manifests.yaml"
}

render base kind=Deployment rbac people-rbac
render api crd.own=true api
render controller kind=Deployment controller-rbac deployment
render cronjob kind=CronJob cronjob
render openshift openshift.enabled=true openshift
render monitoring monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true monitoring
render crd crd.install=true crd
