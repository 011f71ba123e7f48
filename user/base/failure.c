#include "base/failure.h"

#include <errno.h>
#include <stdarg.h>

#include "base/limits.h"
#include "base/memory_limit.h"
#include "base/printable.h"

void failure_write(struct failure *failure, const char *format, ...)
{
	struct failure next;
	va_list arguments;

	/* The text goes through a copy, so that a message can quote the one that it replaces. */
	va_start(arguments, format);
	(void)vsnprintf(next.text, sizeof(next.text), format, arguments);
	va_end(arguments);
	*failure = next;
}

/*
 * A command that reads recordings lowers its own RLIMIT_DATA. When it runs out of memory, the cause
 * is that limit and not the user's `ulimit`.
 */
static bool is_readers_limit(int error)
{
	return error == -ENOMEM && memory_limit_is_enforced();
}

void failure_explain_limit(struct failure *failure, int error)
{
	const char *cause = strerror(-error);
	const char *quoted = strstr(failure->text, cause);
	char remedy[96];

	if (!quoted)
		return;
	const int kept_bytes = (int)(quoted - failure->text);

	if (is_readers_limit(error))
		failure_write(failure, "%.*s%s", kept_bytes, failure->text, memory_limit_refusal());
	else if (describe_limit(error, remedy, sizeof(remedy)))
		failure_write(failure, "%.*s%s; %s", kept_bytes, failure->text, cause, remedy);
}

const char *failure_text(const struct failure *failure, int error)
{
	static _Thread_local struct failure fallback;

	if (failure->text[0])
		return failure->text;
	if (is_readers_limit(error))
		return memory_limit_refusal();
	(void)fail(&fallback, error, "%s", strerror(-error));
	return fallback.text;
}

void log_message(const char *format, ...)
{
	CLEANUP(buffer_done) struct buffer line = { 0 };
	const int saved_errno = errno;
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	buffer_add_printable(&line, bytes_of(message), false);
	(void)fprintf(stderr, "ptally: %s\n", line.failed ? "out of memory" : buffer_string(&line));
	errno = saved_errno;
}
