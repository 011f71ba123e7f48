#!/usr/bin/env bash
# Gives ptally values as people type them, for files, pipes and stores. GNU date writes the times,
# and gzip does the compressing. Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

PATH=$BUILD_DIR:$PATH
export LC_ALL=C.UTF-8 TZ=EET-2
unset COLUMNS
HANG_LIMIT_S=60

# This recording was made on an earlier day. The store has it, and then an empty file.
cp "$TOP/tests/recordings/v2.ptally" old.ptally
gzip -k old.ptally
START_UNIX_NS=1798223618267785343
LENGTH_NS=2388029868
THIRD_CHUNK_OFFSET=6335

# clock OFFSET_MS FORMAT [DATE_OPTION]: the time so long after the recording's start.
clock() {
	local unix_ns=$((START_UNIX_NS + $1 * 1000000))

	date "${@:3}" -d "@${unix_ns:0:-9}.${unix_ns: -9}" "+$2"
}

mkdir store
cp old.ptally "store/$(clock 0 00000001-%Y%m%dT%H%M%S.%6NZ.ptally -u)"
touch "store/$(clock 9000 00000002-%Y%m%dT%H%M%S.%6NZ.ptally -u)"

# from SOURCE COMMAND [OPTION]...
# shellcheck disable=SC2002 # The cat makes standard input a pipe.
from() {
	case $1 in
	file) ptally "${@:2}" old.ptally ;;
	gzip) ptally "${@:2}" old.ptally.gz ;;
	store) ptally "${@:2}" store ;;
	redirect) ptally "${@:2}" - <old.ptally.gz ;;
	pipe) cat old.ptally | ptally "${@:2}" - ;;
	gzip_pipe) cat old.ptally.gz | ptally "${@:2}" - ;;
	fifo) ptally "${@:2}" <(cat old.ptally) ;;
	esac
}

# fails STATUS MESSAGE COMMAND...
fails() {
	local status=0

	"${@:3}" >out 2>err || status=$?
	same "$1" "$status"
	has "$(<err)" "$2"
}

# Every way to write 1.4 s after the start gives what the plain offset gives.
instants_agree() {
	local source=$1 back_ns=$((LENGTH_NS - 1400000000)) reader expected instant
	local -a words

	for reader in 'list --since' 'list --until' 'events --since' 'events --until' \
		'top --batch --since' 'tree --format json --at'; do
		read -ra words <<<"$reader"
		expected=$(from file "${words[@]}" 1.4s)
		[[ $expected != "$(from file "${words[@]}" 0.5s)" ]]
		for instant in "-${back_ns}ns" "$back_ns ns ago" "$(clock 1400 %T.%N)" \
			"$(clock 1400 %FT%T.%NZ -u)" "$(clock 1400 %FT%T.%N%:z)" "$(clock 1400 @%s.%N)"; do
			same "$expected" "$(from "$source" "${words[@]}" "$instant" 2>err)" ||
				die "$reader $instant: $(<err)"
		done
	done
}

a_time_of_day_is_told_with_its_date() {
	same "$(from file events)" \
		"$(from "$1" events --since "$(clock -60000 %R)" --until "$(clock 600000 %R)" 2>err)"
	has "$(<err)" "--since as $(clock -60000 '%F %R'):00"
	has "$(<err)" "--until as $(clock 600000 '%F %R'):00"
}

a_window_can_end_in_the_future() {
	ptally run -qo new.ptally -- sh -c 'sleep 0.1; true'
	same "$(ptally list new.ptally)" \
		"$(ptally list new.ptally --since "$(date -d '-3 min' +%R)" --until "$(date -d '+10 min' +%R)" 2>err)"
	same "$(ptally list new.ptally)" "$(ptally list new.ptally --since 'yesterday 03:10')"
}

a_backward_window_is_refused() {
	fails 1 "--since ($(clock 2000 '%F %T')) must be earlier than --until ($(clock 1000 '%F %T'))" \
		from file list --since "$(clock 2000 %T)" --until "$(clock 1000 %T)"
	fails 2 'must be earlier' from file list --since -1s --until -2s
	same "$(from file list --since "$((LENGTH_NS - 2000000000))ns" --until "$((LENGTH_NS - 1000000000))ns")" \
		"$(from file list --since -2s --until -1s)"
}

# The writer stops after the first chunk that holds a process, until the reader has shown it.
a_pipe_is_read_as_it_arrives() {
	local line reader

	rm -f to from
	mkfifo to from
	ptally events - "$@" <to >from 2>err &
	reader=$!
	exec 3>to 4<from
	head -c "$THIRD_CHUNK_OFFSET" old.ptally >&3
	until [[ ${line:-} == *' exec '* ]]; do read -rt "$HANG_LIMIT_S" line <&4; done
	exec 3>&-
	cat <&4 >/dev/null
	wait "$reader"
}

broken_gzip_is_named() {
	head -c -200 old.ptally.gz >cut.gz
	fails 0 'cut short' ptally list cut.gz
	{ head -c -8 old.ptally.gz && printf 12345678; } >damaged.gz
	fails 1 'gzip compression is damaged' ptally list damaged.gz
	echo 'These are only notes.' | gzip >notes.gz
	fails 1 'not a ptally recording' ptally list notes.gz
	fails 1 'not a ptally recording' ptally list --since -5m <(yes)
}

case_and_spaces_do_not_matter() {
	same "$(from file list --format json --sort cpu --top 2 --until 1s)" \
		"$(from file list --format JSON --sort CPU --top ' 2' --until '1 Sec')"
	same "$(from file top -b -n 2 --sort cpu --history 1h --history-size 2G)" \
		"$(from file top -bn2 --sort CPU --history 1H --history-size '2 GB')"
	fails 0 'limit of +5%' ptally diff --fail-above '5 %' old.ptally old.ptally.gz
}

an_option_is_no_value() {
	fails 2 '-o needs a value' ptally run -o -- true
	fails 2 '-o needs a value' ptally run -qo --states true
	fails 2 '-o needs a value' ptally run -o -q true
	fails 2 '--json needs a value' ptally run --json --misspelt true
	fails 2 '--filter=-b' from file top --filter -b
	[[ ! -e -- && ! -e --states && ! -e -q && ! -e --misspelt ]]
	from file top --filter -bash --filter=-b >out
	ptally run -q --output=--odd true
	[[ -s --odd ]]
}

export_goes_by_the_name() {
	local pair

	for pair in html:x.html html:X.HTM svg:x.svg chrome:x.json.gz perfetto:x.pftrace pprof:x.pb.gz; do
		from file export -o "${pair#*:}"
		from file export --format "${pair%:*}" -o explicit
		cmp <(zcat -f explicit) <(zcat -f "${pair#*:}")
	done
	from file export --format svg -o svg.html
	cmp x.svg svg.html
	fails 2 'choose a --format' from file export -o x.txt
}

the_c_locale_gets_ascii() {
	local reader

	ln -s /bin/sleep café
	ptally run -q --states -o odd.ptally -- sh -c './café 0.1; ./café 0.1; true'
	for reader in tree history list top; do
		same 0 "$(LC_ALL=C ptally "$reader" odd.ptally | LC_ALL=C grep -cP '[\x80-\xff]')"
		has "$(ptally "$reader" odd.ptally)" é
	done
	has "$(env -u LC_ALL -u LC_CTYPE -u LANG ptally tree odd.ptally)" └─
	has "$(LC_ALL=C ptally list --format csv odd.ptally)" café
}

a_gate_needs_two_whole_builds() {
	local gate=(ptally diff --fail-above 5)

	ptally run -qo failed.ptally -- false || true
	head -c -10 old.ptally >cut.ptally
	fails 4 'not comparable: the new command failed' "${gate[@]}" old.ptally failed.ptally
	fails 4 'not comparable: the old command failed' "${gate[@]}" --format json failed.ptally old.ptally
	same '[false,false]' "$(jq -c '[.comparable, .exceeded]' out)"
	fails 4 'the new recording is cut short' "${gate[@]}" --format markdown old.ptally cut.ptally
	has "$(<out)" '**Not comparable:**'
	fails 4 'the old recording is cut short' "${gate[@]}" cut.ptally old.ptally
	fails 0 'within the limit' "${gate[@]}" --until 0.3s old.ptally cut.ptally
	ptally diff old.ptally failed.ptally >out
}

for source in file gzip store redirect pipe gzip_pipe fifo; do
	check instants_agree "$source"
	check a_time_of_day_is_told_with_its_date "$source"
done
check a_window_can_end_in_the_future
check a_backward_window_is_refused
check a_pipe_is_read_as_it_arrives
check a_pipe_is_read_as_it_arrives --since "$(clock 0 %R)"
check broken_gzip_is_named
check case_and_spaces_do_not_matter
check an_option_is_no_value
check export_goes_by_the_name
check the_c_locale_gets_ascii
check a_gate_needs_two_whole_builds
finish
