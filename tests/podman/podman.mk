# A real Podman in both guests. It is too slow under emulation to be part of scripts/test.

PODMAN_FILES := /usr/bin/podman /usr/bin/conmon tests/podman/names.sh:/names.sh

.PHONY: test-podman
test-podman: live-programs
	$(Q)scripts/setup test podman
	$(Q)set -e; for kernel in 6.1 6.12; do \
		BUILD=$(BUILD) scripts/guest $(PODMAN_FILES:%=--add %) $$kernel sh /names.sh; \
	done
