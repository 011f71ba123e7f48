#!/usr/bin/env bash
# Holds stacks, summary and their exports to llvm-xray, pprof, flamegraph.pl and Chromium.
# Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

PATH=$SCRATCH/bin:$BUILD_DIR:$PATH
export LC_ALL=C
unset COLUMNS

XRAY=$(command -v llvm-xray-14 || command -v llvm-xray) || die "llvm-xray is not installed"
PPROF=$(compgen -G '/usr/lib/go-*/pkg/tool/*/pprof' | head -1) || die "Go's pprof is not installed"
FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
PROGRAMS=(top awl bit cog die)
ODD=$'=a\xe6\x97 \xff\n"\';,<b>]]>&|\e[31m'

# Each program runs up to four others in turn, as its seed decides. None overlaps a sibling.
record_serial_tree() {
	local name

	mkdir bin
	cat >bin/top <<-'EOF'
		#!/bin/sh
		seed=$1 depth=$2
		children=$((depth == 0 ? 24 : depth > 3 ? 0 : seed / 65536 % 5))
		while [ $((children -= 1)) -ge 0 ]; do
			seed=$(((seed * 1103515245 + 12345) % 2147483648))
			set -- awl bit cog die
			shift $((seed / 1048576 % 4))
			"$1" $((seed * 7 % 2147483648)) $((depth + 1))
		done
	EOF
	chmod +x bin/top
	for name in "${PROGRAMS[@]:1}"; do cp bin/top "bin/$name"; done
	ptally run --quiet -o tree.ptally -- top 1 0
	ptally list --format json tree.ptally >rows.json
	ptally report --format json tree.ptally >report.json
	ptally stacks --all-stacks --stack-format=flame tree.ptally >tree.folded
	ptally export --format svg -o tree.svg tree.ptally
	ptally export --format pprof -o tree.pb.gz tree.ptally
}

# Only births and exits go in: llvm-xray finds the nesting itself. A tick is a nanosecond.
write_xray_trace() {
	echo '---'
	echo 'header: { version: 1, type: 0, constant-tsc: true, nonstop-tsc: true, cycle-frequency: 1 }'
	echo 'records:'
	jq -r --args '.processes[0].start_ns as $zero
		| [.processes[] | .name as $name | ($ARGS.positional | index($name) + 1) as $id
			| [.start_ns - $zero, $id, "enter"], [.end_ns - $zero, $id, "exit"]]
		| sort[]
		| "  - { type: 0, func-id: \(.[1]), cpu: 0, thread: 1, kind: function-\(.[2]), tsc: \(.[0]) }"' \
		"${PROGRAMS[@]}" <rows.json
	echo '...'
}

with_program_names() {
	local at script=

	for at in "${!PROGRAMS[@]}"; do script+="s/([ ;])#$((at + 1))/\\1${PROGRAMS[at]}/g;"; done
	sed -E "$script"
}

record_odd_names() {
	local name

	for name in "$ODD" 'sleep 5' 'io_[k]' 'a;b'; do cp /bin/sh "bin/$name"; done
	mkdir "$ODD"
	(cd "./$ODD" && ptally run --quiet -o ../odd.ptally -- \
		"$ODD" -c '"sleep 5" -c :; "io_[k]" -c :; "a;b" -c :; exit 0')
	ptally export --format svg -o odd.svg odd.ptally
}

total_of() {
	jq ".totals.$1.value" "${2:-report.json}"
}

# Prints "PATH COUNT" for each level of each stack in a report, after the path of its leaf.
levels_of_stacks() {
	tr -d , | awk '
		function flush() { for (at = 0; at < depth; at++) print path, levels[at]; depth = 0; path = "" }
		/^#0 / { flush() }
		/^#[0-9]/ { path = path ";" $2; levels[depth++] = path " " $3 }
		END { flush() }' | sort -u
}

unique_stacks_equal_xrays() {
	same "$("$XRAY" stack tree.yaml | grep '^Unique Stacks: [0-9][0-9]')" \
		"$(ptally stacks tree.ptally | grep '^Unique Stacks:')"
}

# Wall time ranks as in llvm-xray. Its ranking by count breaks ties another way, so is only a subset.
top_stacks_equal_xrays() {
	"$XRAY" stack tree.yaml | with_program_names >xray.txt
	same "$(sed '/by leaf count/,$d' xray.txt | levels_of_stacks)" \
		"$(ptally stacks --metric wall tree.ptally | sed '/by leaf count/,$d' | levels_of_stacks)"
	same "$(levels_of_stacks <xray.txt)" \
		"$(comm -12 <(levels_of_stacks <xray.txt) <(ptally stacks --all-stacks tree.ptally | levels_of_stacks))"
}

# folded_equals_xrays TYPE
folded_equals_xrays() {
	same "$("$XRAY" stack tree.yaml --all-stacks --stack-format=flame --aggregation-type="$1" |
		with_program_names | sed 's/^thread_1;//; s/; / /' | sort)" \
		"$(ptally stacks --stack-format=flame --aggregation-type="$1" --metric wall tree.ptally \
			2>/dev/null | sort)"
}

every_count_equals_xrays() {
	folded_equals_xrays count
}

every_lifetime_equals_xrays() {
	folded_equals_xrays time
}

percentiles_equal_xrays() {
	same "$("$XRAY" account tree.yaml | with_program_names | tr -d '[],' |
		awk '$1 ~ /^[0-9]+$/ { gsub(/\.0+/, ""); print $NF, $2, $3, $4, $5, $6, $7, $8 }' | sort)" \
		"$(ptally summary --metric wall --format json tree.ptally |
			jq -r '.groups[] | [.key, .count, .min, .median, .p90, .p99, .max, .sum] | join(" ")' | sort)"
}

# pprof_rows FILE TYPE UNIT: "FLAT CUMULATIVE NAME"
pprof_rows() {
	"$PPROF" -top -nodefraction=0 -sample_index="$2" -unit="$3" "$1" |
		sed -nE 's/^ *([0-9]+)[a-zA-Z]* +[0-9.]+% +[0-9.]+% +([0-9]+)[a-zA-Z]* +[0-9.]+% +/\1 \2 /p'
}

pprof_shows_the_totals() {
	local type key unit

	while read -r type key unit; do
		same "$(total_of "$key")" \
			"$(pprof_rows tree.pb.gz "$type" "$unit" | awk '{ sum += $1 } END { printf "%.0f", sum }')"
	done <<-EOF
		cpu cpu_ns ns
		runqueue runqueue_ns ns
		read read_bytes B
		write write_bytes B
	EOF
	same "$(jq -r '.processes | group_by(.name)[] | "\(.[0].name) \(length)"' rows.json)" \
		"$(pprof_rows tree.pb.gz processes count | awk '{ print $3, $1 }' | sort)"
	same "$(total_of cpu_ns)" "$(pprof_rows tree.pb.gz cpu ns | awk '$3 == "top" { print $2 }')"
}

pprof_shows_the_stacks() {
	same "$(sort tree.folded)" "$("$PPROF" -traces -unit=ns tree.pb.gz | awk '
		/^-+\+/ { if (path) print path, weight; path = ""; is_open = 1; next }
		is_open && NF == 2 { sub(/ns/, "", $1); weight = $1; path = $2 }
		is_open && NF == 1 { path = $1 ";" path }' | sort)"
}

pprof_opens_on_the_chosen_metric() {
	ptally export --format pprof --metric minor_faults -o faults.pb.gz tree.ptally
	"$PPROF" -top faults.pb.gz >top.txt 2>errors.txt
	grep -qx 'Type: minor_faults' top.txt
	grep -q " of $(total_of minor_faults) total" top.txt
	[[ ! -s errors.txt ]]
}

# flamegraph_titles RECORDING...: "NAME WEIGHT"
flamegraph_titles() {
	ptally stacks --stack-format=flame "$@" | perl "$FLAMEGRAPH" --minwidth 0 >drawn.svg 2>errors.txt
	[[ ! -s errors.txt ]] || die "flamegraph.pl: $(<errors.txt)"
	sed -nE 's/.*<title>(.*) \(([0-9,]+) samples.*/\1 \2/p' drawn.svg | tr -d ,
}

flamegraph_shows_the_total() {
	same "all $(total_of cpu_ns)" "$(flamegraph_titles tree.ptally | grep '^all ')"
	same "all $((2 * $(total_of cpu_ns)))" \
		"$(flamegraph_titles tree.ptally tree.ptally | grep '^all ')"
}

odd_names_survive_flamegraph() {
	ptally report --format json odd.ptally >odd.json
	flamegraph_titles odd.ptally >titles.txt
	xmllint --noout --nonet drawn.svg
	grep -qx "all $(total_of cpu_ns odd.json)" titles.txt
	same $'a\\x3bb\nio\\x5f[k]\nsleep\\x205' "$(grep -v -e '^=a' -e '^all ' titles.txt | cut -d' ' -f1 | sort)"
	same 5 "$(wc -l <titles.txt)"
}

# Standard input is UTF-8, has the odd name, and has no control character but line ends.
is_inert() {
	iconv -f UTF-8 -t UTF-8 >text.txt
	grep -qF '=a\xe6\x97 \xff\x0a' text.txt
	same 0 "$(tr -cd '\000-\010\013-\037' <text.txt | wc -c)"
}

odd_names_stay_text() {
	local by

	ptally stacks odd.ptally | is_inert
	ptally stacks --program "$ODD" odd.ptally | is_inert
	ptally stacks --stack-format flame odd.ptally | is_inert
	ptally export --format pprof -o odd.pb.gz odd.ptally
	"$PPROF" -top odd.pb.gz | is_inert
	is_inert <odd.svg
	xmllint --noout odd.svg
	for by in program dir; do
		ptally summary --by "$by" odd.ptally | is_inert
		ptally summary --by "$by" --format csv odd.ptally | is_inert
		same 0 "$(grep -c '^"\?=' text.txt)"
		ptally summary --by "$by" --format json odd.ptally |
			jq -e 'any(.groups[].key; endswith("\\xff\n\"\u0027;,<b>]]>&|\u001b[31m"))' >/dev/null
	done
	ptally stacks --stack-format json odd.ptally | jq -e '.nodes[0].name | startswith("=a\\xe6")' >/dev/null
}

record_serial_tree
record_odd_names
write_xray_trace >tree.yaml
for name in unique_stacks_equal_xrays top_stacks_equal_xrays every_count_equals_xrays \
	every_lifetime_equals_xrays percentiles_equal_xrays pprof_shows_the_totals \
	pprof_shows_the_stacks pprof_opens_on_the_chosen_metric flamegraph_shows_the_total \
	odd_names_survive_flamegraph odd_names_stay_text; do
	check "$name"
done

node "$TOP/tests/tools/flame.js" "$SCRATCH" >browser.txt || true
sed '$d' browser.txt
[[ $(tail -1 browser.txt) =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]] || die "the browser's tests did not finish"
passed=$((passed + BASH_REMATCH[1])) failed=$((failed + BASH_REMATCH[2]))
finish
