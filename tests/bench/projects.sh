# shellcheck shell=bash disable=SC2034 # `command` and `truth` are for the scripts that source this file
# Real projects from Debian's packages, in the form that graph_is_true takes.

# shellcheck source=tests/tools/lib/graphs.sh
. "$TOP/tests/tools/lib/graphs.sh"

"$TOP/scripts/setup" test bench-builds bench-kernel
unpack_kernel
use_system_toolchains

# The kernel's objtool, which has a recursive make.
prepare_objtool() {
	truth=(make -C "$KERNEL_SOURCE/tools/objtool" "O=$PWD")
	command=("${truth[@]}" -s -jJOBS)
}

prepare_googletest() {
	cmake -G Ninja /usr/src/googletest
	command=(ninja --quiet -jJOBS) truth=(ninja)
}

# GNU libltdl, with autoconf, automake and libtool.
prepare_libltdl() {
	if [[ ! -d ../libltdl ]]; then
		mkdir ../libltdl
		(cd ../libltdl && libtoolize --copy --ltdl=. && autoreconf -if && ./configure) 2>&1
	fi
	cp -a ../libltdl/. .
	command=(make -s -jJOBS) truth=(make)
}

prepare_regex() {
	mkdir src .cargo
	echo 'fn main() { println!("{:?}", regex::Regex::new("a+")); }' >src/main.rs
	printf '%s\n' '[package]' 'name = "app"' 'version = "0.1.0"' 'edition = "2021"' \
		'[dependencies]' 'regex = "1"' >Cargo.toml
	printf '%s\n' '[source.crates-io]' 'replace-with = "debian"' \
		'[source.debian]' 'directory = "/usr/share/cargo/registry"' >.cargo/config.toml
	command=(cargo build --quiet --offline -jJOBS) truth=(cargo)
}

prepare_gofmt() {
	export GOCACHE=$PWD/cache
	command=(go build -a -p JOBS -o gofmt cmd/gofmt) truth=(go cmd/gofmt)
}
