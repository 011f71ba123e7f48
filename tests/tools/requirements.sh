#!/bin/bash
# Tests how scripts/setup and make treat an old libbpf and Ubuntu's bpftool. apt, the headers and the
# wrapper are mocks, so nothing is installed. Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

# run_setup INSTALLED OFFERED [OFFERED_AFTER_UPDATE]: each is a version of libbpf-dev, or empty. No
# other package is installed. Prints the script's output, what it asked of apt-get, and its status.
run_setup() {
	local status=0

	: >asked
	INSTALLED=$1 OFFERED=$2 UPDATED=${3:-$2} PATH=$SCRATCH/bin:$PATH "$TOP/scripts/setup" build 2>&1 ||
		status=$?
	echo "asked [$(grep -ow 'update\|install' asked | uniq | xargs)], status $status"
}

mock_apt() {
	install -D /dev/stdin bin/apt-get <<<$'#!/bin/sh\necho "$*" >>asked'
	install /dev/stdin bin/systemctl <<<$'#!/bin/sh\nexit 1'
	install /dev/stdin bin/dpkg-query <<-'END'
		#!/bin/sh
		[ "$4" = libbpf-dev ] && [ -n "$INSTALLED" ] && echo ' installed '
	END
	install /dev/stdin bin/apt-cache <<-'END'
		#!/bin/sh
		[ ! -s asked ] || OFFERED=$UPDATED
		[ "$2" = libbpf-dev ] || INSTALLED= OFFERED=1.0
		printf '%s:\n  Installed: %s\n  Candidate: %s\n' "$2" "${INSTALLED:-(none)}" "${OFFERED:-(none)}"
	END
}

# The first two versions are those of Debian 11 and Ubuntu 22.04.
setup_refuses_an_old_libbpf() {
	local version output

	for version in 1:0.3-2 1:0.5.0-1ubuntu22.04.1 1:1.0.1-2; do
		output=$(run_setup '' "$version")
		has "$output" "This system has libbpf ${version#*:}."
		has "$output" 'make static'
		has "$output" 'asked [], status 1'
	done
	has "$(run_setup 1:0.5.0-1 1:1.3.0-2)" 'asked [], status 1'
}

setup_checks_again_once_it_has_package_lists() {
	local output

	output=$(run_setup '' '' 1:0.5.0-1)
	has "$output" 'make static'
	has "$output" 'asked [update], status 1'
}

setup_installs_with_a_new_libbpf() {
	local version

	for version in 1:1.1.0-1 1:1.3.0-2build2 1:1.10.0-1 2.0; do
		has "$(run_setup '' "$version")" 'asked [update install], status 0'
	done
	has "$(run_setup 1:1.1.2-0 1:0.3-2)" 'asked [update install], status 0'
}

# make_refuses HEADER MESSAGE: with that text as libbpf.h, nothing is built or installed.
make_refuses() {
	printf '%b\n' "$1" | install -D /dev/stdin include/bpf/libbpf.h
	has "$(BUILD=$SCRATCH/refused run_make -s install DESTDIR="$SCRATCH/refused" \
		CPPFLAGS="-I$SCRATCH/include" 2>&1 || echo "status $?")" "$2"
	same none "none$(find "$SCRATCH" -path "$SCRATCH/refused/*" -type f)"
}

make_refuses_an_old_libbpf() {
	make_refuses '#define LIBBPF_MAJOR_VERSION 1\n#define LIBBPF_MINOR_VERSION 0' \
		$'This system has libbpf 1.0.\nUse the static binary'
	make_refuses '/* Before 0.6 there are no such macros. */' $'an older one.\nUse the static binary'
	make_refuses '#include <absent.h>' 'scripts/setup build'
}

# Ubuntu's wrapper fails unless the tools of the running kernel are installed. Here those of two other
# kernels are. Each notes its use, and the newer should be chosen.
plain_make_finds_a_working_bpftool() {
	local real version

	real=$(realpath "$(command -v bpftool)")
	bpftool version >/dev/null 2>&1 || real=$(printf '%s\n' /usr/lib/linux-tools/*/bpftool | tail -n 1)
	cp "$real" real-bpftool
	install -D /dev/stdin usr/sbin/bpftool <<<$'#!/bin/sh\necho "WARNING: bpftool not found" >&2; exit 2'
	for version in 6.98.0-9 6.198.0-1; do
		install -D /dev/stdin "usr/lib/linux-tools/$version-generic/bpftool" <<-END
			#!/bin/sh
			echo $version >>"$SCRATCH/used"
			exec "$SCRATCH/real-bpftool" "\$@"
		END
	done
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec 'mount -t overlay overlay -o "lowerdir=$1/usr:/usr" /usr
		env -i PATH=/usr/sbin:/usr/bin:/bin make -s -C "$2" BUILD="$1/out" "$1/out/sampler.skel.h"' \
		- "$SCRATCH" "$TOP"
	same 6.198.0-1 "$(sort -u used)"
	grep -q sampler_bpf__open out/sampler.skel.h
}

mock_apt
check setup_refuses_an_old_libbpf
check setup_checks_again_once_it_has_package_lists
check setup_installs_with_a_new_libbpf
check make_refuses_an_old_libbpf
check plain_make_finds_a_working_bpftool
finish
