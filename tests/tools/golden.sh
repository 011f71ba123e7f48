#!/bin/bash
# Usage: tests/tools/golden.sh [--update]
#
# Runs every reader on the recordings in tests/golden, which a released ptally made in the guest, and
# compares what it prints with the .txt file beside each. After a deliberate change, --update writes
# those files again; read their diff before you commit it.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

export LC_ALL=C.UTF-8 TZ=UTC COLUMNS=100
PATH=$BUILD_DIR:$PATH

# Each line is a command. @ stands for the recording.
commands() {
	local key

	cat <<-'END'
		report @
		report @ --format json
		report @ --since 0.3s --until 2s
		graph @
		graph @ --format json
		graph @ --format dot
		list @ --threads
		list @ --top 4 --threads --segments --format json
		list @ --format csv
		tree @
		tree @ --no-fold --depth 2
		tree @ --depth 1 --format json
		tree @ --at 0.6s
		tree @ --at 0.6s --format csv
		summary @ --metric wall --format json
		summary @ --metric rss --format csv
		stacks @
		stacks @ --all-stacks --stack-format flame
		stacks @ --stack-format json
		history @ --top 3
		history @ --top 1 --capacity 3 --format json
		history @ --top 1 --capacity 3 --format csv
		events @
		events @ --failed --format jsonl
		diff states.ptally @
		diff plain.ptally @ --by target --format json
		diff plain.ptally @ --format markdown
		top --batch --top 8 @
		top --batch --view containers -n 2 @
	END
	for key in program script user cgroup container dir target phase; do
		echo "summary @ --by $key"
	done
}

# The exports are long or binary, so only their checksums are kept. The scripts and styles of the
# page and the flame graph are left out, and what is compressed is inflated first.
export_contents() {
	ptally export "$1" --format "$2" -o - 2>/dev/null | case $2 in
	html) sed -n 's|^<script id="recording"[^>]*>\(.*\)</script>$|\1|p' | base64 -d | gzip -d ;;
	svg) sed '/<style>/,/<\/style>/d; /<script>/,/<\/script>/d' ;;
	pprof) gzip -d ;;
	*) cat ;;
	esac
}

outputs_for() {
	local words format

	while read -ra words; do
		echo "\$ ptally ${words[*]/#@/$1}"
		ptally "${words[@]/#@/$1}" 2>"$SCRATCH/errors" </dev/null || echo "status $?"
		cat "$SCRATCH/errors"
	done < <(commands)
	for format in html svg chrome perfetto pprof; do
		echo "\$ ptally export $1 --format $format"
		export_contents "$1" "$format" | cksum
	done
}

outputs_hold() {
	outputs_for "$1" >"$SCRATCH/actual"
	diff -u "${1%.ptally}.txt" "$SCRATCH/actual" | cut -c 1-300 | sed -n 1,60p
}

cd "$TOP/tests/golden"
for recording in *.ptally store; do
	[[ ${1:-} != --update ]] || outputs_for "$recording" >"${recording%.ptally}.txt"
	check outputs_hold "$recording"
done
finish
