#!/bin/bash
# Usage: tests/tools/traces.sh
#
# Both traces of a real capture, read by gzip, protoc and jq. Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

PATH=$BUILD_DIR:$BUILD_DIR/tests/workloads:$PATH

# expect WHAT EXPECTED ACTUAL
expect() {
	if [[ $2 == "$3" ]]; then
		passed=$((passed + 1))
		echo "ok      $1"
	else
		failed=$((failed + 1))
		printf 'FAIL    %s\n        expected "%s", got "%s"\n' "$1" "$2" "$3"
	fi
}

# Prints each fault in protoc's text, then "checked".
structural_faults() {
	awk '
	/^ *[0-9]+[: ]/ { print "unknown field " $1 }
	/^packet / { sequence = flags = track = type = 0; split("", used) }
	/^  trusted_packet_sequence_id/ { sequence = $2 }
	/^  sequence_flags/ { flags = $2 }
	/^    uuid/ { if (declared[$2]++) print "track " $2 " twice" }
	/^    parent_uuid/ { if (!($2 in declared)) print "no parent " $2 }
	/^      pid/ { pid = $2 }
	/^      start_timestamp_ns/ { if (lifetimes[pid "@" $2]++) print "lifetime twice" }
	/^    track_uuid/ { track = $2 }
	/^    type/ { type = $2 }
	/^    category_iids/ { used["event_categories" $2] }
	/^    name_iid/ { used["event_names" $2] }
	/^      name_iid/ { used["debug_annotation_names" $2] }
	/^    [a-z_]+ \{/ { table = $1 }
	/^      iid/ { defined[table $2] }
	/^}/ {
		if (!sequence) print "no sequence id"
		for (id in used) if (!(id in defined) || flags < 2) print "undefined " id
		if (type && !(track in declared)) print "no track " track
		depth[track] += (type == "TYPE_SLICE_BEGIN") - (type == "TYPE_SLICE_END")
		if (depth[track] < 0) print "stray end on " track
		slices += type == "TYPE_SLICE_BEGIN"
	}
	END {
		for (track in depth) if (depth[track]) print "open slice on " track
		if (slices) print "checked"
	}' "$1" | head -5
}

# shellcheck disable=SC2016 # for the inner shell
ptally run --quiet --states -o job.ptally -- sh -c '
	ptally mark level -3 --units "$1"; ptally mark level 97.5; ptally mark charging "$1"
	storm exec 300; threads named 5 >/dev/null' sh $'odd\xff\e\n"'
processes=$(ptally report job.ptally --format json | jq .processes)

ptally export job.ptally --format perfetto -o job.pftrace.gz
gzip -dc job.pftrace.gz |
	protoc -I "$TOP/tests/tools" --decode Trace perfetto.proto >decoded 2>complaints
expect "protoc decodes the gzipped trace in silence" "" "$(<complaints)"
expect "slices balance, on declared tracks, with defined ids" checked "$(structural_faults decoded)"
sed '0,/TYPE_SLICE_END/s//TYPE_SLICE_BEGIN/' decoded >broken
expect "the check notices an open slice" 1 "$(structural_faults broken | grep -c 'open slice')"
expect "every process is a slice" "$processes" "$(grep -c 'string_value: "exit 0"' decoded)"
expect "counters keep sign and fraction" 2 \
	"$(grep -cE ' (counter_value: -3|double_counter_value: 97.5)$' decoded || true)"
expect "odd bytes are text" 1 "$(grep -cF 'unit_name: "odd\\xff\\x1b\\x0a\""' decoded || true)"

ptally export job.ptally --format chrome -o job.json
expect "every process is a complete event" "$processes" \
	"$(jq '[.traceEvents[] | select(.cat == "process") | .args.id] | unique | length' job.json)"
expect "their CPU adds up to the report's" \
	"$(ptally report job.ptally --format json | jq .totals.cpu_ns.value)" \
	"$(jq '[.traceEvents[] | select(.cat == "process") | .args.cpu_ns] | add' job.json)"
expect "a mark is a counter" "[-3,97.5]" \
	"$(jq -c '[.traceEvents[] | select(.ph == "C" and .name == "level") | .args[]]' job.json)"

finish
