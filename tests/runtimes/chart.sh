#!/bin/bash
# Usage: tests/runtimes/chart.sh
#
# Checks the chart's options and the plain manifest. It needs Helm, and no guest.

# shellcheck source=tests/runtimes/lib.sh
. "$(dirname "$0")/lib.sh"

chart=$TOP/scripts/deploy/helm/ptally
helm() { "$RUNTIMES/conda/bin/helm" "$@"; }

the_manifest_is_rendered_from_the_chart() {
	helm lint --strict --quiet "$chart"
	same "$(helm template ptally "$chart" --namespace ptally)" "$(cat "$TOP/scripts/deploy/kubernetes.yml")"
	has "$(cat "$TOP/scripts/deploy/kubernetes.yml")" "$(tar -xOf "$BUILD_DIR/ptally-image.tar" manifest.json | jq -r '.[0].RepoTags[0]')"
}

the_charts_options_render() {
	helm template ptally "$chart" --set podMonitor.enabled=true,rules.enabled=true,rules.labels.team=a \
		--set updateStrategy.type=OnDelete,securityContext.seLinuxOptions.type=spc_t \
		--set store.enabled=false --set 'redact.pattern=pin=(.*)=' >rendered
	has "$(cat rendered)" 'honorLabels: true'
	has "$(cat rendered)" 'team: a'
	has "$(cat rendered)" 'type: OnDelete'
	has "$(cat rendered)" 'type: spc_t'
	has "$(cat rendered)" PERFMON
	has "$(cat rendered)" '"--redact=pin=(.*)="'
	if grep /var/lib/ptally rendered; then false; fi
	sed -n '/^kind: PrometheusRule/,$p' rendered | sed '1,/^spec:/d' >rules.yml
	has "$(promtool check rules rules.yml)" "$(grep -cE -- '- (alert|record):' "$chart/rules.yml") rules found"
}

check the_manifest_is_rendered_from_the_chart
check the_charts_options_render
finish
