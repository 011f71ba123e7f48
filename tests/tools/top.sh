#!/bin/bash
# Drives `ptally top` in tmux: keys, resizing, replay, hostile names, and every way out.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

trap 'term kill-server 2>/dev/null; rm -rf "$SCRATCH"' EXIT
cp "$BUILD_DIR/ptally" .
export PATH=$SCRATCH:$BUILD_DIR/tests/workloads:$PATH LC_ALL=C.UTF-8
unset NO_COLOR COLUMNS LINES TMUX

term() {
	tmux -u -f /dev/null -S "$SCRATCH/tmux" "$@"
}

keys() {
	term send-keys "$@"
}

enter() {
	keys -l "$1"
	keys Enter
}

screen() {
	term capture-pane -p "$@"
}

# The limit only turns a hang into a failure.
eventually() {
	local deadline=$((SECONDS + 20))

	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

on_screen() { grep -Eq -- "$1" <<<"$(screen)"; }
lacks() { ! on_screen "$1"; }
pane_is() { [[ $(term display-message -p "$1") == "$2" ]]; }
footer_is_on_line() { [[ $(screen | sed -n "$1p") == F1Help* ]]; }
shows() { eventually on_screen "$1"; }
hides() { eventually lacks "$1"; }

# A shell on a terminal of 80 by 24, in a pid namespace that bounds what `top` can see.
open_terminal() {
	term new-session -d -s "$1" -x 80 -y 24 \
		'PS1="ready> " HISTFILE= exec unshare -pf --mount-proc --kill-child dash -i'
	shows '^ready>'
}

# check_in_terminal FUNCTION [ARGUMENT]...
check_in_terminal() {
	local failed_before=$failed

	open_terminal "$1"
	check "$@"
	((failed == failed_before)) || screen || true
	term kill-session -t "$1"
}

live_keys() {
	mkfifo gate
	enter "sh -c 'while :; do storm exec 8; burn 1 3; sleep 0.05; done' &"
	enter "sh -c 'read go <gate; burn 200; exit 7' followed &"
	enter 'ptally top --interval 200ms'
	shows 'no loss +LIVE'
	shows 'PID S +CPU% +TREE% .*COMMAND'
	shows '─noop ×[0-9]+'
	keys '?'
	shows 'fold or unfold'
	keys q x
	shows 'exit 3 .* burn 1 3'
	keys 3
	shows 'PROGRAM'
	keys 1 F3 f o l l o w e d Enter Enter
	shows '^Ancestry +dash\(1\)'
	keys F2 F
	shows 'following [0-9]+ sh'
	hides 'noop'
	echo go >gate
	shows 'subtree ended at .*: exit 7'
	shows '^CPU +2[0-9][0-9]ms'
	keys Escape
	shows 'noop'
	keys Z
	shows 'PAUSED [0-9.]+m?s ago'
	keys g
	shows 'warming'
	keys G
	shows 'LIVE'
	keys F10
	hides 'TREE%'
}

one_pid_is_followed() {
	mkfifo first second
	enter "sh -c 'read go <first; exit 4' & one=\$!; sh -c 'read go <second; exit 5' & two=\$!"
	# shellcheck disable=SC2016 # for the shell in the terminal
	enter 'ptally top --interval 100ms --pid $one; ptally top -b --interval 100ms --pid $two'
	shows 'following [0-9]+ sh'
	echo go >first
	shows 'subtree ended at .*: exit 4'
	keys q
	shows 'no loss +at '
	echo go >second
	shows 'subtree ended at .*: exit 5'
}

resizing() {
	enter 'ptally top build.ptally'
	shows 'IO/s'
	term resize-window -x 150 -y 40
	shows 'USER .* READ/s +WRITE/s'
	eventually footer_is_on_line 40
	term resize-window -x 30 -y 5
	shows '^ptally top  no loss'
	shows 'TREE% COMMAND'
	eventually footer_is_on_line 5
	term resize-window -x 80 -y 24
	eventually footer_is_on_line 24
}

replay_without_privileges() {
	enter 'setpriv --reuid 65534 --regid 65534 --clear-groups ptally top build.ptally'
	shows ' END '
	keys g
	shows 'PAUSED'
	shows '^Top .* of observed CPU'
	keys Space
	shows ' END '
	keys x
	shows 'exit 9 .* burn 150 9'
}

# So small a history makes the reader wait for the screen, and forget what lies far behind.
replay_of_more_than_fits() {
	enter 'ptally top --history-size 1K long.ptally'
	shows ' END '
	keys g
	shows 'PAUSED [1-9][0-9][0-9]ms|PAUSED [0-9.]+s'
}

replay_of_a_pipe() {
	enter 'cat build.ptally | ptally top -'
	shows ' END '
	keys x
	shows 'burn 150 9'
}

replay_of_a_store() {
	enter 'ptally top store'
	shows ' END '
	keys x
	shows 'burn 1 5'
}

hostile_names() {
	term select-pane -T untouched
	enter 'ptally top --view exits odd.ptally'
	shows ' END '
	shows '^F1Help'
	on_screen '\\x1b\]2;owned\\x07'
	on_screen 'two\\x0alines\\xff'
	on_screen '編譯器 (引数)+引?$'
	pane_is '#{pane_title}' untouched
}

plain_terminal() {
	enter 'LC_ALL=C NO_COLOR=1 ptally top odd.ptally'
	shows ' END '
	keys 6
	shows '\\xe7\\xb7\\xa8'
	keys 1 g
	shows 'PAUSED| END '
	shows '[`|]-'
	[[ $(screen -e | LC_ALL=C grep -cP '[\x80-\xff]|\e\[(\d+;)*[34][0-7]m') == 0 ]]
}

colour_terminal() {
	enter 'LC_ALL=xx_XX.UTF-8 ptally top --view exits odd.ptally'
	shows '編譯器'
	[[ $(screen -e) == *$'\e[42m'* ]]
}

# Runs `top`, does that to it, and expects the shell's terminal back as it was.
restored_after() {
	rm -f pid after
	enter "ulimit -c 0; stty -g >before; clear"
	enter "sh -c 'echo \$\$ >pid; exec ptally top build.ptally'"
	shows 'TREE%'
	pane_is '#{alternate_on} #{cursor_flag}' '1 0'
	"$@"
	eventually pane_is '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}' '0 1 0'
	shows '^ready>'
	enter 'stty -g >after'
	eventually cmp -s before after
}

send_signal() {
	nsenter -t "$(pgrep -P "$(term display-message -p '#{pane_pid}')")" -p \
		sh -c "kill -$1 $(<pid)"
}

suspend_and_resume() {
	restored_after keys C-z
	enter fg
	shows 'TREE%'
	keys 3
	shows 'PROGRAM'
}

damage_met_on_screen() {
	enter '{ cat build.ptally; read go <late; head -c 999 ptally; } | ptally top -'
	shows 'TREE%'
	echo go >late
	shows '^ptally: standard input'
	pane_is '#{alternate_on} #{cursor_flag}' '0 1'
}

terminal_that_cannot_draw() {
	enter 'TERM=dumb ptally top build.ptally; TERM=nonesuch ptally top build.ptally'
	shows "type 'dumb'"
	shows "type 'nonesuch'"
}

batch_frames() {
	ptally top --iterations 2 build.ptally >frames
	[[ $(grep -c 'CPU% *TREE%' frames) == 2 ]]
	[[ $(grep -c $'\e' frames) == 0 ]]
	ptally top --batch build.ptally | grep -c 'noop ×' >/dev/null
	enter 'ptally top --batch --iterations 1 --top 1 build.ptally'
	shows 'TREE%'
	pane_is '#{alternate_on}' 0
}

make_recordings() {
	local names=($'\e]2;owned\a' $'two\nlines\xff' '編譯器') name

	ptally run --quiet --interval 50ms -o build.ptally -- sh -c 'storm exec 50 1; burn 150 9; :'
	ptally run --quiet --interval 10ms -o long.ptally -- burn 600
	for name in "${names[@]}"; do
		cp "$(command -v noop)" "$name"
	done
	# shellcheck disable=SC2016 # for the inner shell
	ptally run --quiet -o odd.ptally -- \
		sh -c 'for name; do "./$name" 引数引数引数引数引数引数引数; done' sh "${names[@]}"
	mkfifo late ready
	# shellcheck disable=SC2016
	unshare -pf --mount-proc sh -c 'ptally serve --listen 127.0.0.1:0 --store store 2>ready &
		exec <ready; read -r line; burn 1 5; kill $!; cat >/dev/null; wait'
	chmod a+rx . ptally build.ptally
}

make_recordings
term start-server \; set-option -g exit-empty off \; set-option -g status off
for case in live_keys one_pid_is_followed resizing replay_without_privileges \
	replay_of_more_than_fits replay_of_a_pipe replay_of_a_store \
	hostile_names plain_terminal colour_terminal suspend_and_resume \
	damage_met_on_screen terminal_that_cannot_draw batch_frames; do
	check_in_terminal "$case"
done
for key in q C-c "C-\\"; do
	check_in_terminal restored_after keys "$key"
done
for signal in TERM HUP SEGV ABRT; do
	check_in_terminal restored_after send_signal "$signal"
done
finish
