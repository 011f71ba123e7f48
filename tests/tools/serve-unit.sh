#!/bin/bash
# Usage: tests/tools/serve-unit.sh
#
# Checks scripts/deploy/ptally.service with systemd-analyze, and has this machine's systemd run it
# in a guest. serve.sh shows that it can do without none of its capabilities.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[[ ${1:-} != -* ]] || { usage && exit; }
unit=$TOP/scripts/deploy/ptally.service
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# systemd-analyze wants the program to exist, and only warns of a setting that it does not know.
sed "s|/usr/local/bin/ptally|$BUILD_DIR/ptally|" "$unit" >"$scratch/ptally.service"
{
	if systemd-analyze verify "$scratch/ptally.service" >"$scratch/findings" 2>&1 &&
		! grep ptally "$scratch/findings"; then
		echo 'ok      systemd-analyze verify finds nothing'
	else
		echo "FAIL    systemd-analyze verify: $(cat "$scratch/findings")"
	fi

	additions=(--add "$unit:/etc/systemd/system/ptally.service" --add /bin/systemctl:/usr/bin/systemctl
		--add "$BUILD_DIR/ptally:/usr/local/bin/ptally" --add /lib/systemd/systemd:/usr/sbin/systemd
		--add "$TOP/tests/tools/serve-unit-guest:/check")
	# Newer releases start services through a program of its own.
	[[ ! -e /usr/lib/systemd/systemd-executor ]] || additions+=(--add /usr/lib/systemd/systemd-executor)
	"$TOP/scripts/guest" --timeout 400 "${additions[@]}" 6.12 /check ||
		echo 'FAIL    the guest did not get through its checks'
} | tee "$scratch/results"

failed=$(grep -c ^FAIL "$scratch/results") || true
echo "$(grep -c ^ok "$scratch/results") passed, $failed failed"
((failed == 0))
