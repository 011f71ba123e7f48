# shellcheck shell=dash
# Sourced by the scripts that run real runtimes in the guest.

set -eu
[ -e /build/ptally ] || { echo 'only for scripts/guest' >&2 && exit 2; }

note() {
	echo "     $(cut -d . -f 1 /proc/uptime) s: $*"
}

# await COMMAND...: the limit only turns a hang into a failure.
await() {
	local give_up=$(($(date +%s) + 240))

	until "$@" >/tmp/awaited 2>&1; do
		if [ "$(date +%s)" -gt "$give_up" ]; then
			echo "gave up on: $*"
			tail -n 12 /tmp/awaited /var/log/*.log /var/log/pods/*/*/*.log | cut -c -400
			exit 1
		fi
		sleep 1
	done
}

# The runtimes keep their files on the disk, where an overlay can be mounted.
prepare_host() {
	insmod /overlay.ko
	mkdir -p /var/log /results /etc/containerd /etc/docker
	for name in docker containerd kubelet ptally; do
		mkdir -p /var/tmp/$name /var/lib/$name
		mount --bind /var/tmp/$name /var/lib/$name
	done
	ln -s /run /var/run
	mount --make-rshared /
	printf '%032d\n' 1 >/etc/machine-id
	touch /etc/resolv.conf
}

send_results() {
	echo results:
	tar -C /results -cz . | base64
}
