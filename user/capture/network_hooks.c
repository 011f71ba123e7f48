#include "capture/network_hooks.h"

#include "capture/hooks.h"

bool is_network_hook(const struct bpf_program *program)
{
	return bytes_start_with(bytes_of(bpf_program__name(program)), bytes_of("net_"));
}

bool needs_network_hook(const struct object *object, const struct bpf_program *program)
{
	const typeof(object->bpf->progs) *all = &object->bpf->progs;
	const bool *has = object->features.has;

	if (program == all->net_sent || program == all->net_received)
		return has[FEATURE_SOCKET_LENGTHS];
	if (program == all->net_sent_again || program == all->net_received_again)
		return has[FEATURE_SOCKET_LENGTHS] && object->bpf->rodata->settings.has_backups;
	/* Before 6.5, sendfile() takes a path of its own, which the tracepoints do not see. */
	if (program == all->net_inet_sendpage)
		return has[FEATURE_FENTRY] && has[FEATURE_SENDPAGE];
	return has[FEATURE_FENTRY] &&
	       (program == all->net_tcp_splice_read || !has[FEATURE_SOCKET_LENGTHS]);
}

bool counts_network(const struct object *object)
{
	return bpf_program__autoload(object->bpf->progs.net_sent) ||
	       bpf_program__autoload(object->bpf->progs.net_inet_sendmsg);
}

/*
 * A call is missed if both programs were skipped. The kernel's counts include tasks outside the
 * scope, which is why this is only a bound.
 */
static uint64_t missed_by_both(const struct bpf_program *hook, const struct bpf_program *backup,
			       const volatile __u64 *recovered)
{
	const uint64_t skipped = program_skips(bpf_program__fd(hook));
	const uint64_t unexplained = saturating_sub(skipped, *recovered);

	return bpf_program__autoload(backup) ?
		       MIN(unexplained, program_skips(bpf_program__fd(backup))) :
		       unexplained;
}

uint64_t network_calls_missed(const struct object *object)
{
	const typeof(object->bpf->progs) *all = &object->bpf->progs;
	const volatile __u64 *recovered = object->bpf->bss->control.recovered_calls;
	struct bpf_program *program;
	uint64_t missed = 0;

	bpf_object__for_each_program(program, object->bpf->obj) {
		if (!bpf_program__autoload(program) || !is_network_hook(program))
			continue;
		if (program == all->net_sent)
			missed += missed_by_both(program, all->net_sent_again,
						 &recovered[NETWORK_SENT]);
		else if (program == all->net_received)
			missed += missed_by_both(program, all->net_received_again,
						 &recovered[NETWORK_RECEIVED]);
		else if (bpf_program__expected_attach_type(program) == BPF_TRACE_FEXIT)
			missed += program_skips(bpf_program__fd(program));
	}
	return missed;
}
