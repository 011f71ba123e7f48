#!/usr/bin/env bash
# Installs ptally in each way that docs/install.md offers, and has each copy account a build outside
# the checkout. Nothing reaches this machine's own directories. Needs root.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/../tools/lib/check.sh"

export LC_ALL=C.UTF-8 PAUSE=0
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups env "HOME=$SCRATCH/home")

# in_namespace FUNCTION: in private mount and network namespaces, so also offline.
in_namespace() {
	unshare --mount --net bash -euo pipefail -c "$(declare -f; declare -p TOP SCRATCH NOBODY); $1"
}

# With the ptally on PATH. The project compiles three files and links once.
accounts_a_build() {
	local project

	project=$(mktemp -d -p "$SCRATCH")
	cd "$project"
	cp "$SCRATCH/project.mk" Makefile
	ptally run --quiet --files -o build.ptally -- make -s -j2
	same '0 0' "$(ptally report --format json build.ptally | jq -r '"\(.exit_code) \(.loss.events)"')"
	same 3 "$(ptally list --format json build.ptally | jq '[.processes[] | select(.name == "cc1")] | length')"
	has "$(ptally tree build.ptally)" make
	same 'main.o one.o two.o' "$(ptally graph --format json build.ptally |
		jq -r '.edges[].file // empty | select(endswith(".o")) | sub(".*/"; "")' | sort | xargs)"
	ptally export --format html -o build.html build.ptally
	has "$(cat build.html)" '</html>'
}

hide_checkout() {
	mount -t tmpfs tmpfs "$TOP"
}

install_and_uninstall() {
	local where=(DESTDIR="$SCRATCH/sta ge" PREFIX=/opt/pt) top="$SCRATCH/sta ge/opt/pt"

	(umask 077 && run_make -s install "${where[@]}" >/dev/null)
	same "$("$BUILD_DIR/ptally" --version)" "$("$top/bin/ptally" --version)"
	grep -q '^ExecStart=/opt/pt/bin/ptally serve' "$top/lib/systemd/system/ptally.service"
	same none "none$(find "$SCRATCH/sta ge" -type f \( ! -path "$top/*" -o ! -perm -444 -o -empty \))"
	touch "$top/bin/another"
	run_make -s uninstall "${where[@]}" >/dev/null
	same "$top/bin/another" "$(find "$SCRATCH/sta ge" -type f -o -name 'ptally*')"
}

package_is_built() {
	DEBFULLNAME=Tester DEBEMAIL=tester@example.org run_make -s deb >made
	cp "$(cd "$TOP" && realpath "$(sed -n 's/^  DEB  *//p' "$SCRATCH/made")")" ptally.deb
	same 'Tester <tester@example.org>' "$(dpkg-deb -f ptally.deb Maintainer)"
	same root/root "$(dpkg-deb -c ptally.deb | awk '{ print $2 }' | sort -u)"
	dpkg-deb -R ptally.deb package
	(cd package && md5sum --quiet -c DEBIAN/md5sums)
}

package_depends_on_its_libraries() {
	local library owners=

	for library in $(readelf -d package/usr/bin/ptally | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		owners+=$(dpkg -S "*/$(cc -print-multiarch)/$library" | cut -d: -f1)$'\n'
	done
	same "$(sort -u <<<"${owners%?}")" \
		"$(dpkg-deb -f ptally.deb Depends | sed 's/ ([^)]*)//g; s/, /\n/g' | sort -u)"
}

package_does_not_enable_its_service() {
	grep -q '^ExecStart=/usr/bin/ptally serve' package/lib/systemd/system/ptally.service
	same disabled "$(systemctl --root package is-enabled ptally.service || true)"
	! grep -E 'systemctl (enable|start|preset)' package/DEBIAN/postinst
}

package_needs_a_maintainer() {
	has "$(DEBFULLNAME='' DEBEMAIL='' GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0='' \
		"$TOP/scripts/package-deb" 2>&1 && echo built)" 'set DEBFULLNAME'
}

packaged_copy_works() {
	mount -t overlay overlay -o "lowerdir=$SCRATCH/package/usr:/usr" /usr
	hide_checkout
	export PATH=/usr/bin:/bin HOME=$SCRATCH
	accounts_a_build
	has "$(man ptally)" 'ptally tree'
	# Each shell finds its script by itself.
	has "$(bash -c '. /usr/share/bash-completion/bash_completion; _completion_loader ptally; complete -p ptally')" _ptally
	# shellcheck disable=SC2016 # zsh expands it
	same _ptally "$(zsh -fc 'autoload -U compinit; compinit -uD; echo $_comps[ptally]')"
	has "$(fish -c 'complete -C "ptally tree --dep"')" --depth
}

static_copy_is_built() {
	run_make -s static >static.log 2>&1 || die "$(cat static.log)"
	mkdir -p bare/{bin,etc,dev,proc,sys}
	cp "$BUILD_DIR/static/ptally" bare/bin
}

static_copy_needs_no_other_file() {
	mount --rbind /sys bare/sys
	mount -t proc proc bare/proc
	echo 'someone:x:4242:4242::/:/bin/sh' >bare/etc/passwd
	chroot bare /bin/ptally run --quiet --user someone -o /out.ptally -- /bin/ptally --version >/dev/null
	has "$(chroot bare /bin/ptally summary --by user /out.ptally)" someone
	has "$(chroot bare /bin/ptally top --batch --iterations 1 /out.ptally)" TREE%
}

static_copy_works() {
	hide_checkout
	export PATH=$SCRATCH/bare/bin:/usr/bin:/bin
	accounts_a_build
}

image_is_built() {
	run_make -s image >/dev/null
	mkdir archive image
	tar -xf "$BUILD_DIR/ptally-image.tar" -C archive
	tar -xf "archive/$(jq -r '.[0].Layers[]' archive/manifest.json)" -C image
	cp "archive/$(jq -r '.[0].Config' archive/manifest.json)" image.json
}

# The image has no compiler, so its program accounts a build from outside. Then, with the image as its
# root and with the image's environment, it reads that recording and makes another.
image_copy_works() {
	local settings

	hide_checkout
	export PATH=$SCRATCH/image/usr/bin:/usr/bin:/bin:/usr/sbin
	accounts_a_build
	cp build.ptally "$SCRATCH/image/tmp"
	cd "$SCRATCH"
	mkdir image/{proc,sys}
	mount -t proc proc image/proc
	mount --rbind /sys image/sys
	mapfile -t settings < <(jq -r '.config.Env[]' image.json)
	local entry=(env -i "${settings[@]}" "$(command -v chroot)" image "$(jq -r '.config.Entrypoint[]' image.json)")

	"${entry[@]}" run --quiet -o /tmp/reader.ptally -- ptally report /tmp/build.ptally >printed
	has "$(cat printed)" 'critical path'
	has "$("${entry[@]}" summary --by user /tmp/reader.ptally)" root
}

# The module stands for another host's, built for another C library: to load it is to crash.
static_copy_loads_no_name_service() {
	mkdir modules
	echo '__attribute__((constructor)) static void crash(void) { __builtin_trap(); }' |
		cc -shared -fPIC -x c -o modules/libnss_alien.so.2 -
	printf '%s: alien files\n' passwd group >nsswitch.conf
	mount --bind nsswitch.conf /etc/nsswitch.conf
	same 65534 "$(LD_LIBRARY_PATH=$SCRATCH/modules bare/bin/ptally run --quiet --user nobody -- id -u)"
}

# A tree that came without its history is committed to a scratch repository first.
clone() {
	local origin=$TOP

	if [[ ! -e $TOP/.git ]]; then
		origin=$SCRATCH/origin
		git init -q "$origin"
		git -C "$origin" --work-tree "$TOP" add -A
		git -C "$origin" -c user.name=Tester -c user.email=tester@example.org commit -qm Snapshot
	fi
	printf '[safe]\ndirectory = *\n' >gitconfig
	GIT_CONFIG_GLOBAL=$SCRATCH/gitconfig git clone -q --depth 1 "file://$origin" home/ptally
	chown -R 65534:65534 home
}

hide_optional_libraries() {
	local header

	mount -t tmpfs tmpfs /usr/include/event2
	for header in jansson.h curses.h; do
		mount --bind /dev/null "/usr/include/$header"
	done
	mkdir pkgconfig
	export PKG_CONFIG_LIBDIR=$SCRATCH/pkgconfig
}

# Unoptimised, to be quick. Each variable leaves a trace in the program.
clone_builds_with_the_least() {
	local program=home/.local/bin/ptally flags

	clone
	hide_optional_libraries
	mount -t tmpfs tmpfs /sys/kernel/btf
	hide_checkout
	env -u BUILD -u MAKEFLAGS "${NOBODY[@]}" make -s -C home/ptally -j"$(nproc)" install \
		PREFIX="$SCRATCH/home/.local" CC=clang CFLAGS='-O0 -Werror -frecord-command-line' \
		CPPFLAGS=-DFROM_CPPFLAGS LDFLAGS=-Wl,--build-id=0x0123456789abcdef >/dev/null
	flags=$(readelf -p .GCC.command.line "$program")
	has "$flags" clang
	has "$flags" FROM_CPPFLAGS
	has "$(readelf -n "$program")" 0123456789abcdef
	[[ ! $(readelf -d "$program") =~ jansson|event|curses ]] || die "it links an optional library"
	same clean "clean$("${NOBODY[@]}" git -C home/ptally status --porcelain)"
	rm -rf home/ptally
}

cloned_copy_works() {
	hide_checkout
	export PATH=$SCRATCH/home/.local/bin:/usr/bin:/bin
	accounts_a_build
	has "$(ptally serve --pid $$ 2>&1 || true)" libevent
}

# Several distributions build every package so. The same build uses Debian 13's clang.
links_with_link_time_optimization() {
	local recording=$TOP/tests/recordings/v2.ptally format

	BUILD=$SCRATCH/lto run_make -s CC=gcc CLANG=clang-19 CFLAGS='-O0 -flto=auto -flto-partition=1to1'
	for format in svg html; do
		"$BUILD_DIR/ptally" export --format "$format" -o "plain.$format" "$recording"
		lto/ptally export --format "$format" -o "lto.$format" "$recording"
		cmp "plain.$format" "lto.$format"
	done
}

# A newer clang can optimise away what the verifier needs to see. A warning would name the program.
programs_of_a_newer_clang_load() {
	has "$(readelf -p .debug_str lto/ptally.bpf.o.debug)" 'clang version 19'
	same none "none$(lto/ptally run --quiet --files --states --network -o all.ptally -- true 2>&1)"
	same none "none$(lto/ptally run --quiet --interval 10ms -o sampled.ptally -- sleep 0.1 2>&1)"
	PATH=$SCRATCH/lto:$PATH accounts_a_build
}

# Linux 6.1 rounds up each function's stack the most, and the deepest calls use all that it allows.
programs_of_a_newer_clang_fit_the_oldest_stack() {
	same loaded "$("$TOP/scripts/guest" --add "$SCRATCH/lto/ptally:/newer" 6.1 \
		/newer run --quiet --files --states --network -o all.ptally -- echo loaded 2>&1)"
}

cp "$TOP/tests/tools/lib/project.mk" .
check install_and_uninstall
check package_is_built
check package_depends_on_its_libraries
check package_does_not_enable_its_service
check package_needs_a_maintainer
check in_namespace packaged_copy_works
check static_copy_is_built
check in_namespace static_copy_needs_no_other_file
check in_namespace static_copy_works
check in_namespace static_copy_loads_no_name_service
check image_is_built
check in_namespace image_copy_works
check in_namespace clone_builds_with_the_least
check in_namespace cloned_copy_works
check links_with_link_time_optimization
check programs_of_a_newer_clang_load
check programs_of_a_newer_clang_fit_the_oldest_stack
finish
