# shellcheck shell=bash
# Sourced by the test and the benchmark that compare a build's graph with what its tool knows.

# Only Debian's toolchains are used, and nothing of the user's own configuration.
use_system_toolchains() {
	PATH=$BUILD_DIR:$BUILD_DIR/tests/workloads:$BUILD_DIR/tests/bench:/usr/bin:/bin:$(compgen -G '/usr/lib/go-*/bin' | head -1)
	unset CC CFLAGS MAKEFLAGS MAKELEVEL BUILD
	export CARGO_HOME=$SCRATCH/cargo-home CCACHE_DIR=$SCRATCH/ccache GOFLAGS=-buildvcs=false GOPROXY=off
}

# graph_is_true PROJECT JOBS: builds in a new directory. There, prepare_PROJECT must set `command` to
# the build, with JOBS for the number of jobs, and `truth` to the tool and arguments for graph-truth.js.
graph_is_true() {
	local command truth

	mkdir "$SCRATCH/$1-$2"
	cd "$SCRATCH/$1-$2" || return
	"prepare_$1" >/dev/null
	sleep 0.02 && touch ../stamp
	ptally run --quiet --files -o "../$1-$2.ptally" -- "${command[@]//JOBS/$2}" >/dev/null
	ptally graph --format json "../$1-$2.ptally" >../graph.json
	"$NODE" "$TOP/tests/tools/graph-truth.js" "${truth[0]}" ../graph.json ../stamp "${truth[@]:1}"
	ptally report --format json "../$1-$2.ptally" |
		jq -e '[.findings[] | select(.kind == "race").evidence[].text | debug] == []' >/dev/null
}

NODE=$(command -v node)
