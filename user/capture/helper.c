/* The helper's side. It opens no file and ends when its socket closes. */
#include "capture/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>

#include "base/clock.h"
#include "base/io.h"
#include "event/writer.h"

socklen_t helper_address(const char *name, struct sockaddr_un *ret_address)
{
	const size_t length = MIN(strlen(name), sizeof(ret_address->sun_path) - 1);

	*ret_address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret_address->sun_path + 1, name, length);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/* The launcher is not privileged, so nothing that it sends is used as a pointer or a bound. */
static int receive_options(int fd, struct capture_options *ret_options)
{
	struct capture_options sent;
	const int result = read_all(fd, &sent, sizeof(sent));

	if (result < 0)
		return result;
	if (sent.scope.pid_count > SCOPE_LIMIT || sent.interval_ns < NS_PER_MS)
		return -EINVAL;
	sent.scope.is_all = false;
	sent.scope.cgroup_count = 0;
	*ret_options = sent;
	return 0;
}

/* Returns 1 once the capture is over. */
static int obey(int fd, struct capture *capture, struct failure *failure)
{
	struct helper_request request;
	const int result = read_all(fd, &request, sizeof(request));

	if (result < 0)
		return result;
	if (request.verb == HELPER_ADD_COMMAND)
		return capture_add_command(capture, request.pid, failure);
	if (request.verb == HELPER_SWEEP)
		return capture_sweep(capture, failure);
	return capture_finish(capture, failure) ?: 1;
}

static int serve_launcher(int fd)
{
	CLEANUP(capture_free_pointed) struct capture *capture = NULL;
	CLEANUP(recording_writer_free_pointed)
	struct recording_writer *writer = recording_writer_new(fd, WRITER_RELAY);
	struct helper_verdict verdict = { 0 };
	struct capture_options options;
	struct helper_request request;

	verdict.error = (writer ? receive_options(fd, &options) : -ENOMEM) ?:
				capture_open(&options, &capture, &verdict.failure);
	int result = write_all(fd, &verdict, sizeof(verdict)) ?: verdict.error;

	result = result						 ?:
			 read_all(fd, &request, sizeof(request)) ?:
			 capture_start(capture, recording_writer_sink(writer), &verdict.failure);
	while (result == 0) {
		struct pollfd ready[] = { { .fd = fd, .events = POLLIN },
					  { .fd = capture_fd(capture), .events = POLLIN } };

		if (poll(ready, ARRAY_SIZE(ready), -1) < 0 && errno != EINTR)
			return -errno;
		result = ready[0].revents ? obey(fd, capture, &verdict.failure) :
					    capture_pump(capture, &verdict.failure);
	}
	return result;
}

static void leave_the_job(void)
{
	CLEANUP_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	(void)setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(null_fd, fd) < 0)
			(void)close(fd);
	if (chdir("/") < 0)
		_exit(EXIT_FAILURE);
}

int helper_detach(const char *socket_name, struct failure *failure)
{
	CLEANUP_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	const socklen_t address_bytes = helper_address(socket_name, &address);
	char unused;
	int gone[2];

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, address_bytes) < 0)
		return fail(failure, -errno, "this command is for 'ptally run' to start: %s",
			    strerror(errno));
	(void)signal(SIGPIPE, SIG_IGN);
	const pid_t pid = pipe2(gone, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		leave_the_job();
		(void)close(gone[0]);
		(void)close(gone[1]);
		_exit(serve_launcher(fd) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	/* sudo hangs up on whatever is still in its session when this returns. */
	(void)close(gone[1]);
	(void)read_all(gone[0], &unused, sizeof(unused));
	(void)close(gone[0]);
	return 0;
}
