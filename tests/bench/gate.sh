#!/bin/bash
# Usage: tests/bench/gate.sh [BUILDS [DIRECTORY]]
#
# Records 50 identical builds of a dozen C files, after five more as the first baselines. After every
# fifth it records one in which a file is three times the work. It then counts the false alarms and the
# catches of several gates. Fails unless the first gate, which docs/ci.md recommends, has at most one
# false alarm in 50 and catches every slower build. DIRECTORY keeps the recordings for another run.

# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

"$TOP/scripts/setup" test
builds=${1:-50} kept=${2:-$SCRATCH}
mkdir -p "$SCRATCH/project" "$kept"
kept=$(realpath "$kept")
cd "$SCRATCH/project"
cp "$TOP"/user/base/{arena,buffer,bytes,hash,instant,io,paths,sort,text,units,utf8}.c .
cat >Makefile <<-EOF
	all: \$(patsubst %.c,%.o,\$(wildcard *.c))
	%.o: %.c; gcc -O2 -D_GNU_SOURCE -I$TOP/user -c \$< -o \$@
EOF

# record NAME FUNCTIONS: builds with that many functions in varied.c.
record() {
	[[ ! -e $kept/$1.ptally ]] || return 0
	for ((at = 0; at < $2; at++)); do
		echo "int f$at(int *v, int n) { int s = $at; for (int i = 0; i < n; i++)" \
			"for (int j = 0; j < i; j++) s += v[i] % (v[j] | $at) ? v[j] : s / 3; return s; }"
	done >varied.c
	ptally run --quiet -o "$kept/$1.ptally" -- make -sB -j2
}

for ((build = 0; build < builds + 5; build++)); do
	record "same-$build" 30
	((build < 5 || build % 5 != 4)) || record "slower-$build" 96
done
cd "$kept"
echo "load average: $(cut -d' ' -f1-3 /proc/loadavg) on $(nproc) CPUs"

# values KIND METRIC FILTER: prints a value from each recording of that kind.
values() {
	for file in "$1"-*.ptally; do
		ptally diff --by target --metric "$2" --format json "$file" "$file"
	done | jq "$3"
}

# relative_to FILE [INPUT]: prints the spread of the input, divided by the median of the numbers in FILE.
relative_to() {
	awk -v median="$(spread %f <"$1" | cut -d' ' -f1)" '{ print $1 / median }' "${@:2}" | spread %.3f
}

printf '\n%s\n' "| metric | total, to its median | one file, to its median | that file when slower |"
for metric in cpu user wall minor_faults rss; do
	one_file='.groups[] | select(.key == "varied.c").new'
	values same "$metric" .total.new >"$SCRATCH/totals"
	values same "$metric" "$one_file" >"$SCRATCH/file"
	echo "| $metric | $(relative_to "$SCRATCH/totals" "$SCRATCH/totals")" \
		"| $(relative_to "$SCRATCH/file" "$SCRATCH/file")" \
		"| $(values slower "$metric" "$one_file" | relative_to "$SCRATCH/file") |"
done

# alarms KIND COUNT OPTION...: compares each build of that kind with the COUNT identical ones before it.
alarms() {
	local kind=$1 count=$2 alarms=0 status baselines
	shift 2

	for ((build = 5; build < builds + 5; build++)); do
		[[ -e $kind-$build.ptally ]] || continue
		mapfile -t baselines < <(seq -f 'same-%g.ptally' $((build - count)) $((build - 1)))
		status=0
		ptally diff --by target "$@" "${baselines[@]}" "$kind-$build.ptally" &>/dev/null || status=$?
		((status == 0 || status == 3)) || die "diff exited with $status"
		alarms=$((alarms + (status == 3)))
	done
	echo "$alarms"
}

printf '\n%s\n' "| baselines | gate | false alarms in $builds | caught of $((builds / 5)) |"
verdict=
while read -r count options; do
	read -ra words <<<"$options"
	false_alarms=$(alarms same "$count" "${words[@]}") caught=$(alarms slower "$count" "${words[@]}")
	echo "| $count | $options | $false_alarms | $caught |"
	verdict=${verdict:-$((false_alarms * 50 <= builds && caught == builds / 5))}
done <<EOF
5 --fail-above 50 --fail-group-above 100
5 --fail-above 10
1 --fail-above 10
5 --metric minor_faults --fail-above 5 --fail-group-above 5
5 --metric minor_faults --fail-above 5 --fail-group-above 20
EOF
((verdict)) || die "the recommended gate misses its target"
