/*
 * Both ends of the sudo helper's protocol, over a socket pair. The capture, sudo and the kernel's
 * answers about processes are mocks, which abort if the helper asks for more than its caller may.
 */
#include "launch/helper.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/clock.h"
#include "fuzz/parsers/parts.h"
#include "launch/session.h"

enum {
	CALLER_UID = 1000,
	/* A socket pair holds this much without a reader. */
	MESSAGE_LIMIT_BYTES = 32 << 10
};

static uid_t effective_uid;
static int launcher_fd;
static struct event_sink capture_sink;

/* The caller owns the processes with even pids, and root owns the others. */
static bool is_callers(uint32_t pid)
{
	return pid && pid <= INT32_MAX && pid % 2 == 0;
}

int __wrap_setresuid(uid_t real, uid_t effective, uid_t saved)
{
	require(real == effective && saved == 0, "the helper could not become root again");
	effective_uid = effective;
	return 0;
}

int __wrap_kill(pid_t pid, int signal_number)
{
	require(pid > 0 && signal_number == 0, "the helper sent a signal, or named a group");
	errno = EPERM;
	return effective_uid != CALLER_UID || is_callers((uint32_t)pid) ? 0 : -1;
}

/* This reads each flag, so UBSan sees any that is neither 0 nor 1. */
int __wrap_capture_open(const struct capture_options *options, struct capture **ret_capture,
			struct failure *failure)
{
	const uint64_t ring_bytes = options->ring_bytes ?: LEAST_RING_BYTES;
	const int flags = options->has_footprint + options->has_args + options->has_states +
			  options->has_files + options->has_network + options->omits_waits +
			  options->slows_down + options->is_prompt;

	(void)failure;
	require(flags <= 8 && !options->has_incidents && !options->redactor,
		"an option is not allowed");
	require(!options->scope.is_all && !options->scope.cgroup_count &&
			options->scope.pid_count <= SCOPE_LIMIT,
		"the scope is too wide");
	for (uint32_t at = 0; at < options->scope.pid_count; at++)
		require(is_callers(options->scope.pids[at]),
			"the scope has another user's process");
	require(options->interval_ns >= NS_PER_MS && options->max_tasks <= MOST_TASKS &&
			ring_bytes >= LEAST_RING_BYTES && ring_bytes <= MOST_RING_BYTES,
		"a size is beyond its limits");
	*ret_capture = NULL;
	return 0;
}

static int send_event(enum event_kind kind)
{
	return capture_sink.handle(capture_sink.context, &(struct event){ kind, NS_PER_S });
}

int __wrap_capture_start(struct capture *capture, struct event_sink sink, struct failure *failure)
{
	(void)capture, (void)failure;
	capture_sink = sink;
	return send_event(EVENT_START);
}

int __wrap_capture_add_command(struct capture *capture, uint32_t pid, struct failure *failure)
{
	(void)capture, (void)failure;
	require(is_callers(pid), "the command is another user's process");
	return send_event(EVENT_ROOT);
}

int __wrap_capture_sweep(struct capture *capture, struct failure *failure)
{
	(void)capture, (void)failure;
	return send_event(EVENT_SWEEP);
}

int __wrap_capture_finish(struct capture *capture, struct failure *failure)
{
	(void)capture, (void)failure;
	return send_event(EVENT_END);
}

int __wrap_capture_fd(const struct capture *capture)
{
	(void)capture;
	return -1;
}

bool __wrap_has_capture_privileges(void)
{
	return false;
}

uid_t __wrap_geteuid(void)
{
	return CALLER_UID;
}

int __wrap_check_kernel(struct failure *failure)
{
	(void)failure;
	return 0;
}

int __wrap_helper_launch(int log_fd, struct failure *failure)
{
	(void)log_fd, (void)failure;
	return move_fd(&launcher_fd);
}

/* Returns a socket that yields the input and then ends. What is written to it goes to the peer. */
static int socket_with(struct bytes input, int *ret_peer_fd)
{
	int fds[2];

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0, "cannot make a socket");
	require(write_all(fds[1], input.data, MIN(input.length, (size_t)MESSAGE_LIMIT_BYTES)) ==
				0 &&
			shutdown(fds[1], SHUT_WR) == 0,
		"cannot fill the socket");
	*ret_peer_fd = fds[1];
	return fds[0];
}

/* Runs the helper, and appends what it sends. */
static void run_helper(struct bytes input, struct buffer *answers)
{
	CLEANUP_CLOSE int peer_fd = -1;
	CLEANUP_CLOSE int fd = socket_with(input, &peer_fd);
	char block[4096];

	serve_launcher(&(struct helper){ .fd = fd, .caller = CALLER_UID });
	require(effective_uid == 0, "the helper did not become root again");
	for (ssize_t got; (got = recv(peer_fd, block, sizeof(block), MSG_DONTWAIT)) > 0;)
		buffer_add(answers, block, (size_t)got);
}

/* The answers to more requests than these would fill the socket, which nothing reads meanwhile. */
void feed_helper(struct bytes input)
{
	CLEANUP(buffer_done) struct buffer answers = { 0 };

	input.length = MIN(input.length,
			   sizeof(struct capture_options) + 32 * sizeof(struct helper_request));
	run_helper(input, &answers);
	require(answers.length >= sizeof(struct helper_reply), "the helper did not reply");
}

static int ignore_event(void *context, const struct event *event)
{
	(void)context, (void)event;
	return 0;
}

void feed_launcher(struct bytes input)
{
	CLEANUP(session_freep) struct session *session = NULL;
	CLEANUP_CLOSE int peer_fd = -1;
	struct failure failure = { "" };

	launcher_fd = socket_with(input, &peer_fd);
	int result = session_open(&(struct capture_options){ 0 }, &session, &failure);

	require(result <= 0 && (result == 0) == (session != NULL), "the result is no errno");
	result = result ?: session_start(session, (struct event_sink){ ignore_event }, &failure);
	result = result ?: session_add_command(session, 2, &failure);
	result = result ?: session_sweep(session, &failure);
	result = result ?: session_finish(session, &failure);
	if (result < 0)
		require(strlen(failure_text(&failure, result)) < sizeof(failure.text),
			"the message has no end");
}

void add_launcher_messages(struct buffer *out)
{
	static const struct capture_options options = { .scope = { false, 2, { 4, 6 } },
							.has_args = true,
							.interval_ns = NS_PER_S };
	static const struct helper_request requests[] = {
		{ HELPER_START }, { HELPER_ADD_COMMAND, 2 }, { HELPER_SWEEP }, { HELPER_FINISH }
	};

	buffer_add(out, &options, sizeof(options));
	buffer_add(out, requests, sizeof(requests));
}

void add_helper_messages(struct buffer *out)
{
	CLEANUP(buffer_done) struct buffer requests = { 0 };

	add_launcher_messages(&requests);
	run_helper(buffer_bytes(&requests), out);
}
