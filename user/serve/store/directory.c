#include "serve/store/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/output_file.h"

/* Opens and locks the directory, and lists the files that it holds already. */
static int open_and_lock(struct store_directory *directory, struct failure *failure)
{
	const char *path = directory->options.directory;

	closep(&directory->directory_fd);
	directory->finished.all.count = 0;
	directory->finished_bytes = 0;
	CLEANUP_CLOSE int fd = open_output_directory(path, failure);

	if (fd < 0)
		return fd;
	if (faccessat(fd, ".", W_OK, AT_EACCESS) < 0)
		return fail(failure, -errno,
			    "cannot keep a store in %s: %s; give a directory that ptally can write",
			    path, strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(failure, -EBUSY,
			    "another ptally is writing the store %s; give each its own directory",
			    path);
	const int result = store_files_list(fd, true, &directory->finished);

	VECTOR_FOR_EACH(file, &directory->finished.all) {
		directory->finished_bytes += file->size_bytes;
		directory->next_sequence = MAX(directory->next_sequence, file->sequence + 1);
	}
	if (result < 0)
		return result;
	directory->directory_fd = move_fd(&fd);
	return 0;
}

int store_directory_open(struct store_directory *directory, const struct store_options *options,
			 struct failure *failure)
{
	*directory = (struct store_directory){
		.options = *options, .directory_fd = -1, .next_sequence = 1, .fd = -1
	};
	return open_and_lock(directory, failure);
}

void store_directory_done(struct store_directory *directory)
{
	closep(&directory->fd);
	closep(&directory->directory_fd);
	store_files_done(&directory->finished);
}

/* Returns whether `path`, relative to `base_fd`, still leads to the file that `fd` has open. */
static bool leads_to(int base_fd, const char *path, int fd, struct stat *ret_status)
{
	struct stat opened;

	return fstat(fd, &opened) == 0 && fstatat(base_fd, path, ret_status, 0) == 0 &&
	       opened.st_dev == ret_status->st_dev && opened.st_ino == ret_status->st_ino;
}

/* Returns whether the store's path still leads to the directory that we have open. */
static bool is_in_place(const struct store_directory *directory)
{
	struct stat status;

	return leads_to(AT_FDCWD, directory->options.directory, directory->directory_fd, &status);
}

int store_directory_check(const struct store_directory *directory, struct failure *failure)
{
	struct stat status;

	if (directory->fd < 0)
		return 0;
	const struct store_name name = store_file_name(&directory->file);

	if (!is_in_place(directory))
		return fail(failure, -ENOENT, "the directory was removed or replaced");
	if (!leads_to(directory->directory_fd, name.text, directory->fd, &status) ||
	    (uint64_t)status.st_size < directory->file.size_bytes)
		return fail(failure, -ENOENT, "%s was removed or cut short", name.text);
	return 0;
}

int store_directory_create(struct store_directory *directory, const struct store_file *file,
			   struct failure *failure)
{
	const int result = is_in_place(directory) ? 0 : open_and_lock(directory, failure);

	if (result < 0)
		return result;
	if (file->sequence < directory->next_sequence)
		return fail(failure, -EEXIST, "the directory now holds another store's files");
	directory->next_sequence = file->sequence + 1;
	directory->file = *file;
	directory->has_keyframe = false;
	directory->fd = openat(directory->directory_fd, store_file_name(file).text,
			       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return directory->fd < 0 ? -errno : 0;
}

int store_directory_write(struct store_directory *directory, struct bytes bytes)
{
	directory->file.size_bytes += bytes.length;
	return write_all(directory->fd, bytes.data, bytes.length);
}

void store_directory_close(struct store_directory *directory, uint64_t now_unix_ns)
{
	struct store_file file = directory->file;
	struct stat status;

	if (directory->fd < 0)
		return;
	/*
	 * Delete a file with an incomplete keyframe, since it is unreadable and space may be short.
	 */
	if (!directory->has_keyframe) {
		(void)unlinkat(directory->directory_fd, store_file_name(&file).text, 0);
	} else if (fstat(directory->fd, &status) == 0 && status.st_nlink) {
		file.size_bytes = (uint64_t)status.st_size;
		file.modified_unix_ns = now_unix_ns;
		if (vector_push(&directory->finished.all, file) == 0)
			directory->finished_bytes += file.size_bytes;
	}
	closep(&directory->fd);
	directory->file.size_bytes = 0;
}

int store_directory_append(struct store_directory *directory, const struct store_file *file,
			   struct bytes bytes)
{
	CLEANUP_CLOSE int fd = openat(directory->directory_fd, store_file_name(file).text,
				      O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if ((uint64_t)status.st_size != file->size_bytes)
		return -ESTALE;
	const int result = write_all(fd, bytes.data, bytes.length);

	/* Undo a failed write, because half a chunk would make a complete file look damaged. */
	if (result < 0 && ftruncate(fd, status.st_size) < 0)
		return -errno;
	/* This makes the next store_directory_delete_old() read the files' sizes again. */
	directory->changed = (struct timespec){ 0 };
	return result;
}

/* People delete files too, and what they deleted must not count against the size limit. */
static void forget_missing_files(struct store_directory *directory)
{
	struct stat status;
	size_t kept = 0;

	if (fstat(directory->directory_fd, &status) < 0 ||
	    (status.st_mtim.tv_sec == directory->changed.tv_sec &&
	     status.st_mtim.tv_nsec == directory->changed.tv_nsec))
		return;
	directory->changed = status.st_mtim;
	directory->finished_bytes = 0;
	VECTOR_FOR_EACH(file, &directory->finished.all) {
		if (fstatat(directory->directory_fd, store_file_name(file).text, &status,
			    AT_SYMLINK_NOFOLLOW) == 0)
			file->size_bytes = (uint64_t)status.st_size;
		else if (errno == ENOENT)
			continue;
		directory->finished_bytes += file->size_bytes;
		directory->finished.all.items[kept++] = *file;
	}
	directory->finished.all.count = kept;
}

/* A file's events end at its last change, or where the next file begins if that is earlier. */
static bool has_expired(const struct store_directory *directory, size_t at, uint64_t now_unix_ns)
{
	const struct store_file *files = directory->finished.all.items;
	uint64_t end_unix_ns = MAX(files[at].modified_unix_ns, files[at].unix_ns);

	if (at + 1 < directory->finished.all.count)
		end_unix_ns = MIN(end_unix_ns, files[at + 1].unix_ns);
	return saturating_sub(now_unix_ns, end_unix_ns) > directory->options.retain_ns;
}

void store_directory_delete_old(struct store_directory *directory, uint64_t now_unix_ns,
				uint64_t reserved_bytes)
{
	const struct store_options *options = &directory->options;
	struct store_file *files = directory->finished.all.items;
	size_t gone = 0;

	/* If the directory has been moved, somebody wants to keep it, so delete nothing. */
	if (!is_in_place(directory))
		return;
	forget_missing_files(directory);
	for (; gone < directory->finished.all.count; gone++) {
		const struct store_name name = store_file_name(&files[gone]);

		if (directory->finished_bytes + reserved_bytes <= options->retain_bytes &&
		    !has_expired(directory, gone, now_unix_ns))
			break;
		if (unlinkat(directory->directory_fd, name.text, 0) < 0 && errno != ENOENT)
			log_warning("cannot delete %s/%s: %s", options->directory, name.text,
				    strerror(errno));
		directory->finished_bytes -= files[gone].size_bytes;
	}
	directory->finished.all.count -= gone;
	if (gone)
		memmove(files, files + gone, directory->finished.all.count * sizeof(*files));
}
