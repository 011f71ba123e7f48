#!/bin/bash
# Usage: tests/bench/graphs.sh [DIRECTORY [PROJECT]...]
#
# Builds five real projects at -j1, -j2 and -j16, and compares each graph with the dependencies that
# the build system knows. Fails if more than 1% are missing, if an edge has no explanation, or if a
# race is reported. DIRECTORY keeps the recordings.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/bench/projects.sh
. "$(dirname "$0")/projects.sh"

kept=$(realpath -m "${1:-$SCRATCH/kept}") projects=("${@:2}")
((${#projects[@]})) || projects=(objtool googletest libltdl regex gofmt)
mkdir -p "$kept"
trap 'cp "$SCRATCH"/*.ptally "$kept"; clean_up' EXIT
for project in "${projects[@]}"; do
	for jobs in 1 2 16; do
		printf '%s -j%s: ' "$project" "$jobs"
		graph_is_true "$project" "$jobs"
	done
done
