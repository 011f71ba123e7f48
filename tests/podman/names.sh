#!/bin/sh
# Runs in the guest: see podman.mk. Holds ptally's names and ids to what Podman itself says, and
# prints Podman's files, of which tests/unit/container_fixtures.h has a copy.
set -eu

[ "${PTALLY_TEST_GUEST:-}" ] || { echo "run 'make test-podman'" >&2 && exit 2; }
passed=0
failed=0

pod() {
	podman --cgroup-manager cgroupfs --events-backend none --storage-driver vfs "$@"
}

start() {
	name=$1
	shift
	pod run --name "$name" --cidfile "$name.id" --network none \
		--security-opt seccomp=unconfined "$@"
}

# Busybox has no reader for JSON, so this picks one process's row out of the text.
expect() {
	if ptally list "$1" --format json | tr -d ' \n' | sed 's/{"id"/\n&/g' |
		grep "\"name\":\"$2\",\"exe\"" | grep -q "$3"; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
		echo "FAILED: no $2 in $1 has $3"
	fi
}

record() {
	mkfifo "$1.log"
	ptally record -o "$@" 2>"$1.log" &
	recorder=$!
	exec 3<"$1.log"
	read -r line <&3
	echo "$line"
}

cd /var/tmp
mkdir rootfs
for program in web job; do cp /build/tests/workloads/burn "rootfs/$program"; done
cp /bin/busybox rootfs/sleep
for library in $(ldd /bin/busybox 2>/dev/null | grep -o '/[^ ]*'); do
	install -D "$library" "rootfs$library"
done
pod --version

start kept --detach --rootfs "$PWD/rootfs" /sleep 1000
record all.ptally --all
whole_host=$recorder
exec 4<&3
record kept.ptally --container kept
pod exec kept /web 100
start brief --rm --rootfs "$PWD/rootfs" /job 300
kill "$recorder" "$whole_host"
wait "$recorder"
wait "$whole_host"

kept="\"container_id\":\"$(cat kept.id)\",\"container\":\"kept\""
expect all.ptally sleep "$kept"
expect all.ptally web "$kept"
expect all.ptally job "\"container_id\":\"$(cat brief.id)\",\"container\":\"brief\""
expect all.ptally conmon '"container_id":null'
expect kept.ptally web "$kept"
if ptally list kept.ptally | grep -w job; then failed=$((failed + 1)); else passed=$((passed + 1)); fi

cat "/proc/$(pod inspect --format '{{.State.Pid}}' kept)/cgroup"
tail -n +1 /var/lib/containers/storage/*-containers/*.json
printf '\n%d passed, %d failed\n' "$passed" "$failed"
[ "$failed" = 0 ]
