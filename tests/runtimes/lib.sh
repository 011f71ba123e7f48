# shellcheck shell=bash
# Sourced by the tests of real runtimes. A script in the guest does the work and sends its files
# back, and the checks are then made here. PTALLY_TEST_RESULTS names a directory in which to keep
# those files; if they are there already, the guest is not run again.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/lib/check.sh"
# shellcheck source=scripts/lib/image.sh
. "$TOP/scripts/lib/image.sh"

RUNTIMES=$("$TOP/scripts/unpack-runtimes")
PATH=$BUILD_DIR:$PATH
export LC_ALL=C.UTF-8 TZ=UTC no_proxy=127.0.0.1
guest_options=(--append apparmor=0 --add "$SCRATCH/opt:/opt")
mkdir opt

# add_programs PATH...: puts these programs of the runtimes in the guest's /usr/bin.
add_programs() {
	local program

	for program; do guest_options+=(--add "$RUNTIMES/$program:/usr/bin/${program##*/}"); done
}

# Leaves in opt/ ptally's image, one of busybox, and what the guest's half of each test shares.
prepare_guest() {
	local applet

	mkdir -p busybox/{bin,etc,tmp}
	cp "$(command -v busybox)" busybox/bin
	for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "busybox/bin/$applet"; done
	cp "$BUILD_DIR/tests/workloads/"{burn,pause} busybox/bin
	write_image localhost/busybox:1 busybox opt/busybox.tar '"Cmd": ["pause"], "Env": ["PATH=/bin"]'
	cp "$BUILD_DIR/ptally-image.tar" "$TOP/tests/runtimes/guest-lib.sh" opt
	add_programs debian/usr/bin/{containerd,ctr,containerd-shim-runc-v2} debian/usr/sbin/runc
}

# run_guest SCRIPT: runs it, and enters the directory with the files that it left in /results.
run_guest() {
	local results=${PTALLY_TEST_RESULTS:-$SCRATCH}/$1

	if [[ ! -d $results ]]; then
		"$TOP/scripts/guest" "${guest_options[@]}" --add "$TOP/tests/runtimes/$1:/work" 6.12 /work |
			tee output | sed -un '1,/^results:/p' || die "the guest did not get through its work"
		mkdir -p "$results"
		sed '0,/^results:/d' output | base64 -di | tar -C "$results" -xz
	fi
	cd "$results" || exit
}

# holds FILE EXPRESSION: the jq expression is true of the JSON in that file.
holds() {
	jq -e "$2" "$1" >/dev/null || die "'$2' is false of: $(jq -c '.incident // .' "$1" | cut -c -3000)"
}

# metric FILE NAME [PATTERN]...: prints the sum of the series that match every pattern.
metric() {
	local lines pattern

	lines=$(grep "^$2[{ ]" "$1") || die "$1 has no $2"
	for pattern in "${@:3}"; do
		lines=$(grep -- "$pattern" <<<"$lines") || die "$1 has no $2 with $pattern"
	done
	sed -E 's/^[^ {]*(\{.*\})? //' <<<"$lines" | awk '{ sum += $1 } END { printf "%.9g\n", sum }'
}

# within PERCENT WHAT VALUE TRUTH
within() {
	echo "     $2: $3, against $4"
	awk -v percent="$1" -v value="$3" -v truth="$4" 'BEGIN {
		exit !(value != "" && truth != "" && (value - truth) ^ 2 <= (truth * percent / 100) ^ 2)
	}'
}
