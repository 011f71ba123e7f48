#include "recording/store_holder.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/macros.h"

/* A week's store has about 1,000 files, which the usual soft limit of 1,024 does not allow for. */
static size_t raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		return limit.rlim_max;
	return limit.rlim_cur;
}

int store_holder_open(struct store_holder *holder, int directory_fd, const struct store_file *files,
		      size_t count)
{
	/* Half of the descriptors are left for the rest of the program. */
	*holder = (struct store_holder){ directory_fd, files, count,
					 .ahead_limit = raise_descriptor_limit() / 2 };
	return vector_reserve(&holder->fds, count);
}

int store_holder_take_next(struct store_holder *holder)
{
	const size_t end = MIN(holder->count, holder->taken + 1 + holder->ahead_limit);

	while (holder->fds.count < end) {
		const struct store_name name = store_file_name(&holder->files[holder->fds.count]);
		const int fd =
			openat(holder->directory_fd, name.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		/* A file whose turn has not come gets another try. */
		if (fd < 0 && errno == EMFILE && holder->fds.count > holder->taken)
			break;
		holder->fds.items[holder->fds.count++] = fd < 0 ? -errno : fd;
	}
	return holder->fds.items[holder->taken++];
}

void store_holder_done(struct store_holder *holder)
{
	for (size_t at = holder->taken; at < holder->fds.count; at++)
		closep(&holder->fds.items[at]);
	vector_done(&holder->fds);
}
