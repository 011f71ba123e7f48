#!/bin/bash
# Records a build with a known longest chain, failing steps, hostile names, and an overload. page.js
# then uses their pages in Chromium.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

PATH=$BUILD_DIR:$BUILD_DIR/tests/workloads:$PATH
unset MAKEFLAGS MAKELEVEL
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# convert NAME [OPTION...]: the page, and the documents that its figures are compared with.
convert() {
	ptally export "$1.ptally" "${@:2}" --format html -o "$1.html"
	ptally export "$1.ptally" "${@:2}" --format svg -o "$1.svg"
	ptally report "$1.ptally" "${@:2}" --format json >"$1.report.json"
	ptally list "$1.ptally" "${@:2}" --format json >"$1.list.json"
}

# The pipe keeps `first` going until `aside` is done, so the chain is the same under any load.
for name in first second third aside; do
	cp "$BUILD_DIR/tests/workloads/burn" "$name"
done
mkfifo aside-done
echo 'int main(void) { return 0; }' >hello.c
cat >Makefile <<'END'
.PHONY: all one two other
all: two other ; ./third 150
two: one ; ./second 400
one: ; read -r line <aside-done; exec ./first 200
other: ; ptally mark phase warm-up; ./aside 100 3; cc -c hello.c; echo >aside-done
END
ptally run --quiet --states --interval 50ms -o build.ptally -- make -s -j3
convert build
cp build.ptally window.ptally
convert window --since 150ms

ptally run --quiet --files -o files.ptally -- make -s -j2 -f /dev/stdin <<'END'
all: reader other
made: ; sleep 0.2; echo text >$@
reader: made ; cat made >$@
other: ; sleep 0.1; echo text >$@
END
convert files
ptally simulate files.ptally --format json >files.simulate.json

ptally run --quiet -o compile.ptally -- bash -c '
	pause() { read -rt 0.2 <>aside-done; }
	./first 20; pause; cc -c hello.c; pause; ./second 20; true'
convert compile

# Steps that end in every way, followed by one that succeeds. Some names contain others.
for name in ld gold 'ld "new"'; do
	cp first "$name"
done
cat >steps.sh <<'END'
./ld 5 10
./gold 5 2
'./ld "new"' 5 0 "it's" failed
sh -c 'kill -KILL $$' victim
./ld 5 100
./gold 5
exit 1
END
ptally run --quiet -o steps.ptally -- sh steps.sh 2>/dev/null || (($? == 1))
convert steps

# The shell works just before an exec and then waits, all within one sample of its cost.
# shellcheck disable=SC2016 # for the inner shell
ptally run --quiet --interval 10s -o idle.ptally -- \
	sh -c 'i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; exec sleep 0.8'
convert idle

name='<img src=x onerror=alert(1)>'
cp first "$name"
cp first __proto__
# shellcheck disable=SC2016 # for the inner shell
ptally run --quiet -o hostile.ptally -- sh -c '"./$1" 100 0 "$2" "$3"; ./__proto__ 50 7; exit' sh \
	"$name" '</script><script>alert(2)</script><!--' $'\xff\e[2J\xe2\x80\xae' || (($? == 7))
convert hostile

# Two processes rename themselves, and one changes its effective user. The golden recording is from a
# release that recorded neither, nor cancelled writes.
# shellcheck disable=SC2016 # for the inner shell
ptally run --quiet -o identity.ptally -- sh -c '
	retitle web-worker; setpriv --euid 65534 true; (printf "shell-$((1 + 1))" >/proc/self/comm); exit'
convert identity
cp "$TOP/tests/golden/plain.ptally" old.ptally
convert old

# While ptally is stopped, nothing drains its ring.
# shellcheck disable=SC2016
ptally run --quiet --buffer-size 64K -o lossy.ptally -- \
	sh -c 'kill -STOP $PPID; storm exec 1500; kill -CONT $PPID' 2>/dev/null
convert lossy 2>/dev/null

# A copy made while the command runs has no end, and what ran then has only lower bounds.
ptally run --quiet --interval 50ms -o whole.ptally -- sh -c '
	until ptally list whole.ptally 2>/dev/null | grep -q until; do sleep 0.1; done
	cp whole.ptally cut.ptally'
convert cut 2>/dev/null

node "$TOP/tests/tools/page.js"
