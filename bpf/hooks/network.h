/*
 * The hooks for --network. They count the payload of IPv4 and IPv6 sockets, in the thread that made
 * the call. From Linux 6.3 two tracepoints see those calls, and before that fexit programs do.
 */
#pragma once

#include "compat/waits.h"
#include "core/find.h"
#include "core/network.h"

enum {
	MSG_PEEK = 0x2,
	MSG_ERRQUEUE = 0x2000,
};

/* Returns the running thread's entry if it is tracked and the call moved any bytes, or NULL. */
static __always_inline struct thread_network *network_of_call(__s32 result, __u64 receive_flags)
{
	if (result <= 0 || (receive_flags & (MSG_PEEK | MSG_ERRQUEUE)))
		return NULL;
	const struct thread *thread = find_thread(bpf_get_current_task());

	return thread ? network_of(thread) : NULL;
}

/* The arguments of both tracepoints are the socket, the call's result and its flags. */
static __always_inline struct thread_network *network_of_event(const __u64 *arguments,
							       enum network_direction direction)
{
	const __u16 family = ((const struct sock *)arguments[0])->__sk_common.skc_family;

	if (family != AF_INET && family != AF_INET6)
		return NULL;
	return network_of_call((__s32)arguments[1],
			       direction == NETWORK_RECEIVED ? arguments[2] : 0);
}

/* Returns a number above zero that tells most calls apart. */
static __always_inline __u64 call_mark(const __u64 *arguments, enum network_direction direction)
{
	return (__u64)(__u32)arguments[1] << 1 | direction;
}

static __always_inline int count_event(const __u64 *arguments, enum network_direction direction)
{
	struct thread_network *entry = network_of_event(arguments, direction);

	if (entry) {
		entry->bytes[direction] += (__u32)arguments[1];
		entry->counted_call = call_mark(arguments, direction);
	}
	return 0;
}

/*
 * While a task is preempted inside a program, the kernel skips that program for the other tasks on
 * its CPU (see entry.h). So a second program follows each hook, and counts the call if the hook has
 * not. User space compares the number of those calls with the kernel's count of skips.
 */
static __always_inline int count_if_skipped(const __u64 *arguments,
					    enum network_direction direction)
{
	struct thread_network *entry = network_of_event(arguments, direction);

	if (entry && entry->counted_call != call_mark(arguments, direction)) {
		entry->bytes[direction] += (__u32)arguments[1];
		__sync_fetch_and_add(&control.recovered_calls[direction], 1);
	}
	if (entry)
		entry->counted_call = 0;
	return 0;
}

SEC("tp_btf/sock_send_length")
int net_sent(const __u64 *arguments)
{
	return count_event(arguments, NETWORK_SENT);
}

SEC("tp_btf/sock_send_length")
int net_sent_again(const __u64 *arguments)
{
	return count_if_skipped(arguments, NETWORK_SENT);
}

SEC("tp_btf/sock_recv_length")
int net_received(const __u64 *arguments)
{
	return count_event(arguments, NETWORK_RECEIVED);
}

SEC("tp_btf/sock_recv_length")
int net_received_again(const __u64 *arguments)
{
	return count_if_skipped(arguments, NETWORK_RECEIVED);
}

/* Counts what a function returned. Its result follows its `argument_count` arguments. */
#define COUNT_AT_RETURN(function, argument_count, direction, receive_flags)                        \
	SEC("fexit/" #function) int net_##function(const __u64 *arguments)                         \
	{                                                                                          \
		struct thread_network *entry =                                                     \
			network_of_call((__s32)arguments[argument_count], receive_flags);          \
                                                                                                   \
		if (entry)                                                                         \
			entry->bytes[direction] += (__u32)arguments[argument_count];               \
		return 0;                                                                          \
	}

COUNT_AT_RETURN(inet_sendmsg, 3, NETWORK_SENT, 0)
COUNT_AT_RETURN(inet6_sendmsg, 3, NETWORK_SENT, 0)
COUNT_AT_RETURN(inet_sendpage, 5, NETWORK_SENT, 0)
COUNT_AT_RETURN(inet_recvmsg, 4, NETWORK_RECEIVED, arguments[3])
COUNT_AT_RETURN(inet6_recvmsg, 4, NETWORK_RECEIVED, arguments[3])
/* No tracepoint sees splice() from a TCP socket, on any kernel. */
COUNT_AT_RETURN(tcp_splice_read, 5, NETWORK_RECEIVED, 0)
