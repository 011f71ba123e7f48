#include "base/failure.h"

#include <errno.h>
#include <stdarg.h>

#include "base/printable.h"

void failure_write(struct failure *failure, const char *format, ...)
{
	struct failure next;
	va_list arguments;

	/* Through a copy, so that a sentence can quote the one that it replaces. */
	va_start(arguments, format);
	(void)vsnprintf(next.text, sizeof(next.text), format, arguments);
	va_end(arguments);
	*failure = next;
}

const char *failure_text(const struct failure *failure, int error)
{
	return failure->text[0] ? failure->text : strerror(-error);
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
