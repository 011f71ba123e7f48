/* The helper process. It opens no file that the launcher names, and ends when its socket closes. */
#include "launch/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/units.h"
#include "capture/host.h"
#include "capture/tuning.h"
#include "recording/writer.h"

struct helper {
	int fd;
	uid_t caller; /* The user who ran sudo. */
	struct capture_options options;
	struct capture *capture;
	struct failure failure;
};

socklen_t helper_address(const char *name, struct sockaddr_un *ret_address)
{
	const size_t length = MIN(strlen(name), sizeof(ret_address->sun_path) - 1);

	*ret_address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret_address->sun_path + 1, name, length);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/*
 * Fails unless the process belongs to the caller. It does if the kernel would let the caller send
 * it a signal, which is tested by taking on the caller's uid for a moment.
 */
static int check_pid_is_callers(struct helper *helper, uint32_t pid)
{
	if (!pid || pid > INT32_MAX)
		return fail(&helper->failure, -EINVAL, "%u is not a pid", pid);
	if (setresuid(helper->caller, helper->caller, 0) < 0)
		return -errno;
	const int error = kill((pid_t)pid, 0) < 0 ? errno : 0;

	if (setresuid(0, 0, 0) < 0)
		return -errno;
	if (error == ESRCH)
		return fail(&helper->failure, -ESRCH, "no process has pid %u", pid);
	if (error)
		return fail(&helper->failure, -EPERM,
			    "pid %u belongs to another user; to include it, use "
			    "'sudo ptally run --user NAME'",
			    pid);
	return 0;
}

static int check_scope(struct helper *helper)
{
	const struct scope *scope = &helper->options.scope;
	int result = 0;

	if (scope->is_all || scope->cgroup_count || scope->pid_count > SCOPE_LIMIT)
		return fail(&helper->failure, -EPERM,
			    "the helper follows only its caller's processes");
	for (uint32_t at = 0; result == 0 && at < scope->pid_count; at++)
		result = check_pid_is_callers(helper, scope->pids[at]);
	return result;
}

/* The flags arrive as bytes, and using a bool that is neither 0 nor 1 is undefined. */
static bool has_valid_flags(const struct capture_options *options)
{
	uint8_t bits = *(const uint8_t *)&options->scope.is_all;

	for (size_t at = offsetof(struct capture_options, has_footprint);
	     at <= offsetof(struct capture_options, is_prompt); at++)
		bits |= ((const uint8_t *)options)[at];
	return bits <= 1;
}

/*
 * Reads the options and opens the capture. The launcher has no privileges, so everything that it
 * asks for is checked.
 */
static int open_capture(struct helper *helper)
{
	struct capture_options *options = &helper->options;
	int result = read_all(helper->fd, options, sizeof(*options));

	if (result < 0)
		return result;
	if (!has_valid_flags(options))
		return fail(&helper->failure, -EPROTO, "the capture's options are damaged");
	/* The pointer is the launcher's, which does the redacting itself. */
	options->redactor = NULL;
	options->has_incidents = false;
	if (options->ring_bytes & (options->ring_bytes - 1))
		return fail(&helper->failure, -EINVAL, "--buffer-size must be a power of two here");
	result = check_tuning(
		options->interval_ns, options->ring_bytes ? options->ring_bytes : TUNING_DEFAULT,
		options->max_tasks ? options->max_tasks : TUNING_DEFAULT, &helper->failure);
	if (result == 0)
		result = check_scope(helper);
	if (result < 0)
		return result;
	return capture_open(options, &helper->capture, &helper->failure);
}

/* Waits for the launcher's first request, and starts the capture. */
static int start_capture(struct helper *helper, struct recording_writer *writer)
{
	struct helper_request request;
	int result = read_all(helper->fd, &request, sizeof(request));

	/* Check again, because a pid may have been reused while the launcher waited. */
	if (result == 0)
		result = check_scope(helper);
	if (result < 0)
		return result;
	return capture_start(helper->capture, recording_writer_sink(writer), &helper->failure);
}

/* Reads one request and carries it out. Returns 0, 1 after the last, or a negative errno. */
static int handle_request(struct helper *helper)
{
	struct helper_request request;
	int result = read_all(helper->fd, &request, sizeof(request));

	if (result < 0)
		return result;
	switch (request.type) {
	case HELPER_ADD_COMMAND:
		result = check_pid_is_callers(helper, request.pid);
		if (result < 0)
			return result;
		return capture_add_command(helper->capture, request.pid, &helper->failure);
	case HELPER_SWEEP:
		return capture_sweep(helper->capture, &helper->failure);
	case HELPER_FINISH:
		result = capture_finish(helper->capture, &helper->failure);
		return result < 0 ? result : 1;
	default:
		return -EINVAL;
	}
}

/* Sends the capture's events to the launcher, and handles its requests until the capture ends. */
static int relay_capture(struct helper *helper)
{
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(helper->fd, WRITER_RELAY);
	int result = writer ? start_capture(helper, writer) : -ENOMEM;

	while (result == 0) {
		struct pollfd ready[] = { { .fd = helper->fd, .events = POLLIN },
					  { .fd = capture_fd(helper->capture), .events = POLLIN } };

		if (poll(ready, ARRAY_SIZE(ready), -1) < 0 && errno != EINTR)
			return -errno;
		result = ready[0].revents ? handle_request(helper) :
					    capture_pump(helper->capture, &helper->failure);
	}
	return result;
}

static int serve_launcher(struct helper *helper)
{
	struct helper_reply reply = { .error = open_capture(helper) };

	if (reply.error < 0)
		(void)snprintf(reply.failure.text, sizeof(reply.failure.text), "%s",
			       failure_text(&helper->failure, reply.error));
	int result = write_all(helper->fd, &reply, sizeof(reply));

	if (result == 0 && reply.error == 0)
		result = relay_capture(helper);
	if (result < 0)
		(void)fputs(failure_text(&helper->failure, result), stderr);
	capture_free(helper->capture);
	return result < 0 ? result : reply.error;
}

/*
 * Starts a new session, and lets go of the inherited streams and working directory. Standard output
 * is the launcher's log file, and becomes standard error. A sudo that records output puts a pipe
 * there instead, which ends with sudo, so it is not kept.
 */
static void detach_from_terminal(void)
{
	CLEANUP_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct stat output;
	const bool has_log = fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode);

	(void)setsid();
	if (dup2(has_log ? STDOUT_FILENO : null_fd, STDERR_FILENO) < 0)
		(void)close(STDERR_FILENO);
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		if (dup2(null_fd, fd) < 0)
			(void)close(fd);
	if (chdir("/") < 0)
		_exit(EXIT_FAILURE);
}

/*
 * Connects to the launcher's socket. Anyone can listen on an abstract socket, so this checks that
 * the listener is the user who ran sudo.
 */
static int connect_to_caller(const char *socket_name, uid_t *ret_caller, struct failure *failure)
{
	const char *sudo_uid = getenv("SUDO_UID");
	struct sockaddr_un address;
	const socklen_t address_bytes = helper_address(socket_name, &address);
	struct ucred peer;
	socklen_t peer_bytes = sizeof(peer);
	uint64_t caller;

	if (!sudo_uid || parse_count(sudo_uid, &caller) < 0)
		return fail(failure, -EPERM,
			    "this command is for 'ptally run' to start: SUDO_UID names no user");
	CLEANUP_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, address_bytes) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) < 0)
		return fail(failure, -errno, "this command is for 'ptally run' to start: %s",
			    strerror(errno));
	if (peer.uid != caller)
		return fail(failure, -EPERM,
			    "the helper's socket belongs to uid %u, not to the user who ran sudo",
			    peer.uid);
	*ret_caller = peer.uid;
	return move_fd(&fd);
}

int helper_detach(const char *socket_name, struct failure *failure)
{
	uid_t caller = 0;
	CLEANUP_CLOSE int fd = connect_to_caller(socket_name, &caller, failure);
	char unused;
	int detached_pipe[2];

	if (fd < 0)
		return fd;
	(void)signal(SIGPIPE, SIG_IGN);
	const pid_t pid = pipe2(detached_pipe, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid < 0)
		return explain_fork_error(-errno, "the capture helper", failure);
	if (pid == 0) {
		struct helper helper = { .fd = fd, .caller = caller };

		detach_from_terminal();
		(void)close(detached_pipe[0]);
		(void)close(detached_pipe[1]);
		_exit(serve_launcher(&helper) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	/*
	 * Wait until the child has left the session and closed the pipe, because sudo sends SIGHUP
	 * to whatever is still in its session when this process exits.
	 */
	(void)close(detached_pipe[1]);
	(void)read_all(detached_pipe[0], &unused, sizeof(unused));
	(void)close(detached_pipe[0]);
	return 0;
}
