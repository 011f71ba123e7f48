/*
 * Starting the helper. It calls back on a socket, and sudo itself ends before the command starts:
 * a sudo that stayed would hold the terminal, and some relay their pipes through a pty.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/hash.h"
#include "capture/helper.h"

#define NEEDS_ROOT "capturing needs root, or CAP_BPF and CAP_PERFMON"

static int listen_on(const char *name)
{
	CLEANUP_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	const socklen_t address_bytes = helper_address(name, &address);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, address_bytes) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return take_fd(&fd);
}

/* Anyone can connect to an abstract socket. */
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
			return take_fd(&fd);
	}
}

/* sudo asks on the terminal itself, so the command's own streams are left untouched. */
static int run_sudo(const char *executable, const char *socket_name, int messages_fd)
{
	const char *const argv[] = { "sudo", "--", executable, HELPER_COMMAND, socket_name, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid = 0;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return -error;
	error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ?:
			posix_spawn_file_actions_adddup2(&actions, messages_fd, STDOUT_FILENO) ?:
			posix_spawn_file_actions_adddup2(&actions, messages_fd, STDERR_FILENO) ?:
			posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	while (!error && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return -error;
}

static int explain_refusal(int messages_fd, struct failure *failure)
{
	char messages[1024] = { 0 };
	ssize_t length = pread(messages_fd, messages, sizeof(messages) - 1, 0);

	while (length > 0 && (messages[length - 1] == '\n' || messages[length - 1] == '\r'))
		messages[--length] = '\0';
	const char *last_line = strrchr(messages, '\n');

	return fail(failure, -EPERM,
		    NEEDS_ROOT ", and sudo refused (%.300s); run 'sudo -v' first, "
			       "or run ptally as root",
		    last_line	? last_line + 1 :
		    messages[0] ? messages :
				  "it gave no reason");
}

int helper_launch(struct failure *failure)
{
	char executable[PATH_MAX] = { 0 };
	char name[40];

	if (readlink("/proc/self/exe", executable, sizeof(executable) - 1) < 0)
		return fail(failure, -errno, NEEDS_ROOT ", and sudo cannot be used without /proc");
	(void)snprintf(name, sizeof(name), "ptally-%016" PRIx64,
		       hash_pair((uint64_t)getpid(), clock_ns(CLOCK_REALTIME)));
	CLEANUP_CLOSE int listener_fd = listen_on(name);
	CLEANUP_CLOSE int messages_fd = memfd_create("sudo", MFD_CLOEXEC);

	if (listener_fd < 0 || messages_fd < 0)
		return listener_fd < 0 ? listener_fd : -errno;
	const int result = run_sudo(executable, name, messages_fd);

	if (result < 0)
		return fail(failure, result,
			    NEEDS_ROOT ", and sudo cannot be run (%s); run ptally as root",
			    strerror(-result));
	const int fd = accept_root(listener_fd);

	return fd < 0 ? explain_refusal(messages_fd, failure) : fd;
}
