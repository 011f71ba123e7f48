#include "launch/session.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/io.h"
#include "capture/host.h"
#include "launch/helper.h"
#include "recording/reader.h"

enum {
	LARGEST_ERRNO = 4095
};

struct session {
	struct capture *local; /* This is NULL if a helper does the capturing. */
	int helper_fd;
	int log_fd; /* A file in memory that receives the helper's messages. */
	off_t log_read_bytes;
	struct recording_reader *reader;
	struct event_sink sink;
	enum event_kind awaited; /* The kind of event that answers the pending request, or 0. */
};

/* Copies what the helper has logged since the last call to standard error. */
static void print_helper_log(struct session *session)
{
	char text[4096];
	ssize_t length;

	while ((length = pread(session->log_fd, text, sizeof(text), session->log_read_bytes)) > 0) {
		(void)write_all(STDERR_FILENO, text, (size_t)length);
		session->log_read_bytes += length;
	}
}

/* Fails with the reason that the helper logged before it ended, if there is one. */
static int explain_helper_exit(const struct session *session, struct failure *failure)
{
	struct failure reason = { "" };

	if (pread(session->log_fd, reason.text, sizeof(reason.text) - 1, session->log_read_bytes) >
	    0)
		return fail(failure, -ECONNRESET, "the capture helper ended early: %s",
			    reason.text);
	return fail(failure, -ECONNRESET,
		    "the capture helper ended early; 'sudo ptally doctor' checks this host");
}

static int send_to_helper(struct session *session, const void *data, size_t size_bytes,
			  struct failure *failure)
{
	if (send(session->helper_fd, data, size_bytes, MSG_NOSIGNAL) != (ssize_t)size_bytes)
		return explain_helper_exit(session, failure);
	return 0;
}

static int open_helper(struct session *session, const struct capture_options *options,
		       struct failure *failure)
{
	struct helper_reply reply;
	int result = check_kernel(failure);

	if (result < 0)
		return result;
	session->log_fd = memfd_create("ptally-helper-log", MFD_CLOEXEC);
	if (session->log_fd < 0)
		return -errno;
	session->helper_fd = helper_launch(session->log_fd, failure);
	if (session->helper_fd < 0)
		return session->helper_fd;
	result = send_to_helper(session, options, sizeof(*options), failure);
	if (result == 0)
		result = read_all(session->helper_fd, &reply, sizeof(reply));
	print_helper_log(session);
	if (result < 0)
		return explain_helper_exit(session, failure);
	if (reply.error > 0 || reply.error < -LARGEST_ERRNO ||
	    !memchr(reply.failure.text, '\0', sizeof(reply.failure.text)))
		return fail(failure, -EPROTO, "the capture helper's reply is damaged");
	*failure = reply.failure;
	return reply.error;
}

int session_open(const struct capture_options *options, struct session **ret_session,
		 struct failure *failure)
{
	CLEANUP(session_freep) struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return -ENOMEM;
	session->helper_fd = session->log_fd = -1;
	struct capture_options local = *options;

	local.forks_command = true;
	const int result = has_capture_privileges() || geteuid() == 0 ?
				   capture_open(&local, &session->local, failure) :
				   open_helper(session, options, failure);

	if (result == 0)
		*ret_session = MOVE_POINTER(session);
	return result;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	capture_free(session->local);
	recording_reader_free(session->reader);
	closep(&session->helper_fd);
	closep(&session->log_fd);
	free(session);
}

static int on_helper_event(void *context, const struct event *event)
{
	struct session *session = context;

	if (event->kind == session->awaited)
		session->awaited = 0;
	return session->sink.handle(session->sink.context, event);
}

static int forward_idle(void *context)
{
	const struct session *session = context;

	return session->sink.idle ? session->sink.idle(session->sink.context) : 0;
}

int session_pump(struct session *session, struct failure *failure)
{
	if (session->local)
		return capture_pump(session->local, failure);
	const int result = recording_reader_pull(session->reader, session->helper_fd, failure);

	return result == 0 || result == -ECONNRESET ? explain_helper_exit(session, failure) :
						      MIN(result, 0);
}

/* Sends a request, and passes events to the sink until one of the kind `answer` has arrived. */
static int ask_helper(struct session *session, struct helper_request request,
		      enum event_kind answer, struct failure *failure)
{
	int result = send_to_helper(session, &request, sizeof(request), failure);

	for (session->awaited = answer; result == 0 && session->awaited;)
		result = session_pump(session, failure);
	return result;
}

int session_start(struct session *session, struct event_sink sink, struct failure *failure)
{
	if (session->local)
		return capture_start(session->local, sink, failure);
	session->sink = sink;
	session->reader = recording_reader_new(
		(struct event_sink){ on_helper_event, forward_idle, session }, false);
	if (!session->reader)
		return -ENOMEM;
	return ask_helper(session, (struct helper_request){ .type = HELPER_START }, EVENT_START,
			  failure);
}

int session_add_command(struct session *session, uint32_t pid, struct failure *failure)
{
	if (session->local)
		return capture_add_command(session->local, pid, failure);
	return ask_helper(session, (struct helper_request){ HELPER_ADD_COMMAND, pid }, EVENT_ROOT,
			  failure);
}

int session_fd(const struct session *session)
{
	return session->local ? capture_fd(session->local) : session->helper_fd;
}

int session_sweep(struct session *session, struct failure *failure)
{
	if (session->local)
		return capture_sweep(session->local, failure);
	return ask_helper(session, (struct helper_request){ .type = HELPER_SWEEP }, EVENT_SWEEP,
			  failure);
}

int session_finish(struct session *session, struct failure *failure)
{
	if (session->local)
		return capture_finish(session->local, failure);
	return ask_helper(session, (struct helper_request){ .type = HELPER_FINISH }, EVENT_END,
			  failure);
}
