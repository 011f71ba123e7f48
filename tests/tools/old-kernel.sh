#!/bin/bash
# On Debian 11's kernel, which lacks what the BPF programs need, ptally names what is missing.

# shellcheck source=tests/tools/lib/check.sh
. "$(dirname "$0")/lib/check.sh"

the_missing_feature_is_named() {
	local output

	# shellcheck disable=SC2016 # for the guest's shell
	output=$("$TOP/scripts/guest" 5.10 sh -c 'ptally run -- touch ran; echo "run: $?"; ls; ptally doctor; true')
	has "$output" 'ptally: this kernel lacks the bpf_loop helper (Linux 5.17); boot Linux 6.1'
	has "$output" 'run: 125'
	has "$output" 'failed   programs    this kernel lacks the bpf_loop helper'
	[[ $output != *$'\n'ran* ]]
}

check the_missing_feature_is_named
finish
