#!/usr/bin/env bash
# Holds the completions to the real bash, zsh and fish, and the manual page to man. The truth is
# what --help prints, so no command or option is listed here.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

export PATH=$BUILD_DIR:/usr/bin:/bin HOME=$SCRATCH LC_ALL=C.UTF-8 TERM=dumb
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
mapfile -t commands < <(listed_commands)
mkdir -p files/folder
touch files/one.ptally files/one.txt files/fodder
cd files

options_of() {
	ptally "$1" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p'
}

sorted() {
	tr ' ' '\n' | sed -e '/^$/d' -e 's|[=/]$||' -e 's/^--[a-z-]*=//' | sort -u | paste -sd ' '
}

# offers SHELL <LINES: for each line, what the shell offers for its last word, sorted.
offers() {
	local lines line setup='source <(ptally completion bash)'

	mapfile -t lines
	case $1 in
	bash-completion) setup="source /usr/share/bash-completion/bash_completion; $setup" ;;
	zsh) setup='autoload -U compinit; compinit -uD; source <(ptally completion zsh)' ;;
	esac
	if [[ $1 == fish ]]; then
		# shellcheck disable=SC2016 # fish expands these
		fish --no-config -c 'ptally completion fish | source
			for line in $argv; echo -- (complete -C $line | string split -f1 \t); end' "${lines[@]}"
	else
		printf '%s\n' "${lines[@]}" | timeout 90 zsh -f "$TOP/tests/tools/lib/tab.zsh" "${1%-*}" "$setup" |
			for line in "${lines[@]}"; do
				IFS= read -r completed
				echo "${completed#"${line% *}"}"
			done
	fi | while read -r line; do sorted <<<"$line"; done
}

# What the parser says that it takes, when given something else. --help keeps the command from running.
values_of() {
	{ ptally "$1" "$2" '?' --help 2>&1 || true; } | sed -n 's/.* takes one of \(.*\), not .*/\1/p' | tr -d ,
}

# Prints a line to complete, a tab, and what should be offered.
table_cases() {
	local command option values

	printf 'ptally \t%s\n' "${commands[*]}"
	for command in "${commands[@]}"; do
		printf 'ptally %s --\t%s\n' "$command" "$(options_of "$command" | sorted)"
		for option in $(ptally "$command" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\) [A-Z].*/\2/p'); do
			values=$(values_of "$command" "$option")
			[[ -z $values ]] || printf 'ptally %s %s \t%s\n' "$command" "$option" "$values"
		done
	done
}

situation_cases() {
	cat <<-'END'
		ptally hist	history
		ptally help hist	history
		ptally --ver	--version
		ptally tree one	one.ptally one.txt
		ptally tree one.ptally --dep	--depth
		ptally tree --depth 3 one.p	one.ptally
		ptally tree --format=js	json
		ptally tree --format=json --dep	--depth
		ptally run -o one.p	one.ptally
		ptally run --user roo	root
		ptally run --states -- whoam	whoami
		ptally run -o out -- cat one.t	one.txt
		ptally events -- whoam	whoami
		ptally record --cgroup fo	folder
		ptally completion z	zsh
	END
}

completes() {
	local cases=$SCRATCH/$2

	same "$(while IFS=$'\t' read -r line wanted; do echo "$line: $(sorted <<<"$wanted")"; done <"$cases")" \
		"$(paste -d '\0' <(cut -f1 "$cases" | sed 's/$/: /') <(cut -f1 "$cases" | offers "$1"))"
}

manual_has_all_the_help() {
	local page command line

	page=$(ptally completion man | MANWIDTH=2000 man --warnings=w -l - 2>"$SCRATCH/warnings")
	[[ ! -s $SCRATCH/warnings ]] || die "$(cat "$SCRATCH/warnings")"
	page=$(tr -s ' \n' ' ' <<<"$page")
	for command in "${commands[@]}"; do
		line=$(ptally "$command" --help | sed -e 's/^Usage: //' -e '/^Options:$/d' | tr -s ' \n' ' ')
		has "$page" "$line"
	done
}

hidden_commands_stay_hidden() {
	local kind hidden

	hidden=$(sed -n 's/^#define HELPER_COMMAND "\(.*\)"/\1/p' "$TOP/user/launch/helper.h")
	ptally "$hidden" --help >/dev/null
	for kind in bash zsh fish man; do
		[[ $(ptally completion "$kind") != *"$hidden"* ]] || die "$kind shows $hidden"
	done
}

other_shells_are_refused() {
	local status=0 message

	message=$(ptally completion csh 2>&1) || status=$?
	same 2 "$status"
	has "$message" 'bash|zsh|fish'
}

table_cases >"$SCRATCH/tables"
situation_cases >"$SCRATCH/situations"
grep -q -- '--format .*json' "$SCRATCH/tables" || die "no option's values were found"
for shell in bash bash-completion zsh fish; do
	check completes "$shell" tables
	check completes "$shell" situations
done
check manual_has_all_the_help
check hidden_commands_stay_hidden
check other_shells_are_refused
finish
