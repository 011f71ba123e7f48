/*
 * Starts the helper through sudo. The helper connects back on a socket, and sudo itself ends before
 * the command starts. A sudo that kept running would hold the terminal, and some versions relay
 * their pipes through a pty.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "capture/host.h"
#include "launch/helper.h"

static int listen_on(const char *name)
{
	CLEANUP_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	const socklen_t address_bytes = helper_address(name, &address);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, address_bytes) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return move_fd(&fd);
}

/*
 * Accepts the first connection from root. Anyone can connect to an abstract socket, so the others
 * are dropped. Returns -EAGAIN if root has not connected.
 */
static int accept_root(int listener_fd)
{
	for (;;) {
		CLEANUP_CLOSE int fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
		struct ucred peer;
		socklen_t peer_bytes = sizeof(peer);

		if (fd < 0)
			return -errno;
		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
		    peer.uid == 0)
			return move_fd(&fd);
	}
}

/*
 * Runs sudo and waits for it. sudo keeps standard error for its own messages, but not standard
 * input and output, which belong to the command.
 */
static int run_sudo(const char *executable, const char *socket_name, int log_fd)
{
	const char *const debug = getenv("PTALLY_DEBUG") ? "--debug" : NULL;
	const char *const argv[] = { "sudo",	  "--",	 executable, HELPER_COMMAND,
				     socket_name, debug, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid = 0;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return -error;
	error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawn_file_actions_adddup2(&actions, log_fd, STDOUT_FILENO);
	if (!error)
		error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	while (!error && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return -error;
}

/* Explains why sudo could not be started. */
static int explain_spawn_error(int error, struct failure *failure)
{
	struct failure clause;

	if (error == -EAGAIN || error == -ENOMEM || error == -EMFILE)
		return explain_fork_error(error, "sudo", failure);
	failure_write(&clause, "sudo cannot be run (%s)", strerror(-error));
	return explain_no_privileges(clause.text, failure);
}

/* Explains that sudo ran and did not start the helper. sudo has already printed its own reason. */
static int explain_refusal(struct failure *failure)
{
	CLEANUP_CLOSE int terminal_fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
	const int limit = nearly_reached_limit();

	if (limit < 0)
		return fail(failure, limit, "sudo failed, perhaps with: %s", strerror(-limit));
	return explain_no_privileges(
		terminal_fd < 0 ? "sudo refused (it has no terminal here to ask for a password)" :
				  "sudo refused",
		failure);
}

int helper_launch(int log_fd, struct failure *failure)
{
	char executable[PATH_MAX] = { 0 };
	char name[40];

	if (readlink("/proc/self/exe", executable, sizeof(executable) - 1) < 0)
		return explain_no_privileges("sudo cannot be used without /proc", failure);
	(void)snprintf(name, sizeof(name), "ptally-%016" PRIx64,
		       hash_pair((uint64_t)getpid(), clock_ns(CLOCK_REALTIME)));
	CLEANUP_CLOSE int listener_fd = listen_on(name);

	if (listener_fd < 0)
		return listener_fd;
	const int result = run_sudo(executable, name, log_fd);

	if (result < 0)
		return explain_spawn_error(result, failure);
	const int fd = accept_root(listener_fd);

	return fd == -EAGAIN ? explain_refusal(failure) : fd;
}
