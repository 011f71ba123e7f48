#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

int write_all(int fd, const void *data, size_t size_bytes)
{
	for (size_t done_bytes = 0; done_bytes < size_bytes;) {
		const ssize_t written =
			write(fd, (const char *)data + done_bytes, size_bytes - done_bytes);

		if (written >= 0)
			done_bytes += (size_t)written;
		else if (errno == EAGAIN)
			(void)poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int read_all(int fd, void *data, size_t size_bytes)
{
	for (size_t done_bytes = 0; done_bytes < size_bytes;) {
		const ssize_t got = read(fd, (char *)data + done_bytes, size_bytes - done_bytes);

		if (got > 0)
			done_bytes += (size_t)got;
		else if (got == 0)
			return -EPIPE;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int read_file(const char *path, size_t limit_bytes, struct buffer *contents)
{
	const size_t step_bytes = 4096;
	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return -errno;
	for (size_t total_bytes = 0; total_bytes <= limit_bytes;) {
		if (!buffer_reserve(contents, step_bytes))
			return -ENOMEM;
		const ssize_t got = read(fd, contents->data + contents->length, step_bytes);

		if (got <= 0)
			return got < 0 ? -errno : 0;
		contents->length += (size_t)got;
		total_bytes += (size_t)got;
	}
	return -EFBIG;
}
