#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/units.h"

enum {
	LINK_LIMIT = 40
};

/* A path is resolved here one component at a time, so that each link's owner can be checked. */
struct path_walk {
	char remaining[2 * PATH_MAX];
	uint32_t links;
	bool exists;
	struct stat status; /* This describes the last component, if it exists. */
};

/* Root trusts only itself and the user who ran sudo. Other users need no such protection. */
static bool is_trusted_owner(uid_t owner)
{
	uint64_t invoker = 0;

	if (geteuid() != 0 || owner == 0)
		return true;
	const char *sudo_uid = getenv("SUDO_UID");

	return sudo_uid && parse_count(sudo_uid, &invoker) == 0 && invoker == owner;
}

static int change_directory(struct output_file *file, const char *name, int flags)
{
	const int fd = openat(file->directory_fd < 0 ? AT_FDCWD : file->directory_fd, name,
			      O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (fd < 0)
		return -errno;
	closep(&file->directory_fd);
	file->directory_fd = fd;
	return 0;
}

/* The links in /proc name open files, not paths, and only the kernel can follow them. */
static bool is_in_proc(int directory_fd)
{
	struct statfs system;

	return fstatfs(directory_fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Puts the link's target in front of the rest of the path. */
static int expand_link(struct path_walk *walk, int link_fd)
{
	char expanded[sizeof(walk->remaining)];
	const ssize_t length = readlinkat(link_fd, "", expanded, PATH_MAX);

	if (length < 0)
		return -errno;
	if (++walk->links > LINK_LIMIT)
		return -ELOOP;
	if ((size_t)length + strlen(walk->remaining) >= sizeof(expanded))
		return -ENAMETOOLONG;
	memcpy(expanded + length, walk->remaining, strlen(walk->remaining) + 1);
	memcpy(walk->remaining, expanded, sizeof(expanded));
	return 0;
}

/* Moves the first component of the remaining path to `file->name`. */
static int split_off_component(struct output_file *file, struct path_walk *walk)
{
	const char *start = walk->remaining + strspn(walk->remaining, "/");
	const size_t length = strcspn(start, "/");

	if (!length)
		return -EISDIR;
	if (length >= sizeof(file->name))
		return -ENAMETOOLONG;
	memcpy(file->name, start, length);
	file->name[length] = '\0';
	memmove(walk->remaining, start + length, strlen(start + length) + 1);
	return 0;
}

/* Returns 1 if components remain, 0 after the last, or an error: -EPERM for an untrusted link. */
static int walk_component(struct output_file *file, struct path_walk *walk)
{
	int result = split_off_component(file, walk);
	const bool is_last = !walk->remaining[0];

	if (result < 0)
		return result;
	CLEANUP_CLOSE int fd =
		openat(file->directory_fd, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	walk->exists = fd >= 0;
	if (fd < 0 || fstat(fd, &walk->status) < 0)
		return is_last && errno == ENOENT ? 0 : -errno;
	const bool is_link = S_ISLNK(walk->status.st_mode);

	if (is_link && !is_in_proc(file->directory_fd)) {
		result = is_trusted_owner(walk->status.st_uid) ? expand_link(walk, fd) : -EPERM;
		if (result == 0 && walk->remaining[0] == '/')
			result = change_directory(file, "/", 0);
	} else if (is_last) {
		return 0;
	} else {
		result = change_directory(file, file->name, is_link ? 0 : O_NOFOLLOW);
	}
	return result < 0 ? result : 1;
}

static int open_temporary(struct output_file *file)
{
	(void)snprintf(file->temporary_name, sizeof(file->temporary_name), ".ptally-%016" PRIx64,
		       hash_pair((uint64_t)getpid(), clock_ns(CLOCK_REALTIME)));
	/*
	 * An unnamed file is preferred, because it disappears even if ptally is killed. Linking it
	 * into the directory later needs /proc.
	 */
	if (access("/proc/self/fd", X_OK) == 0)
		file->fd = openat(file->directory_fd, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	file->is_unnamed = file->fd >= 0;
	if (!file->is_unnamed)
		file->fd = openat(file->directory_fd, file->temporary_name,
				  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file->is_regular = file->fd >= 0;
	if (file->fd >= 0)
		return 0;
	file->temporary_name[0] = '\0';
	return -errno;
}

/*
 * Opens a pipe, a device or a link in /proc directly, since those cannot be replaced. The inode is
 * checked again afterwards, in case someone swapped the file in the meantime.
 */
static int open_special_file(struct output_file *file, const struct stat *expected)
{
	const bool is_proc_link = S_ISLNK(expected->st_mode);
	struct stat status;

	if (S_ISDIR(expected->st_mode))
		return -EISDIR;
	if (!is_proc_link && !is_trusted_owner(expected->st_uid))
		return -EPERM;
	file->fd = openat(file->directory_fd, file->name,
			  O_WRONLY | O_NOCTTY | O_CLOEXEC | (is_proc_link ? O_APPEND : O_NOFOLLOW));
	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return -errno;
	return is_proc_link || status.st_ino == expected->st_ino ? 0 : -EPERM;
}

/* Walks the first `length` bytes of the path, up to the directory that holds its last name. */
static int walk_path(struct output_file *file, struct path_walk *walk, size_t length)
{
	if (!length)
		return -ENOENT;
	if (length >= PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(walk->remaining, file->path, length);
	int result = change_directory(file, file->path[0] == '/' ? "/" : ".", 0);

	if (result < 0)
		return result;
	do
		result = walk_component(file, walk);
	while (result > 0);
	return result;
}

static int explain_error(const struct output_file *file, int error, struct failure *failure)
{
	if (error == -EPERM && geteuid() == 0)
		return fail(
			failure, error,
			"cannot write %s: '%s' is a link or special file of another user, which "
			"root does not follow; name the real file",
			file->path, file->name);
	return fail(failure, error, "cannot write %s: %s; choose another path", file->path,
		    strerror(-error));
}

static int open_path(struct output_file *file)
{
	struct path_walk walk = { 0 };
	const int result = walk_path(file, &walk, strlen(file->path));

	if (result < 0)
		return result;
	if (walk.exists && !S_ISREG(walk.status.st_mode))
		return open_special_file(file, &walk.status);
	/* Renaming would get round the permissions of a file that was made read-only. */
	if (walk.exists && faccessat(file->directory_fd, file->name, W_OK, AT_EACCESS) < 0)
		return -errno;
	return open_temporary(file);
}

int output_file_open(struct output_file *file, const char *path, struct failure *failure)
{
	int result;

	*file = OUTPUT_FILE_NONE;
	file->path = path;
	if (!strcmp(path, "-")) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
		result = file->fd < 0 ? -errno : 0;
	} else {
		result = open_path(file);
	}
	return result < 0 ? explain_error(file, result, failure) : 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_file_collides(const struct output_file *file, int fd)
{
	struct stat target;
	struct stat other;
	const int result = file->is_regular ? fstatat(file->directory_fd, file->name, &target, 0) :
					      fstat(file->fd, &target);

	return result == 0 && fstat(fd, &other) == 0 && is_same_file(&target, &other) &&
	       !S_ISCHR(target.st_mode);
}

bool output_files_collide(const struct output_file *a, const struct output_file *b)
{
	struct stat directory_a;
	struct stat directory_b;

	if (!a->is_regular || !b->is_regular)
		return a->is_regular ? output_file_collides(a, b->fd) :
				       output_file_collides(b, a->fd);
	return !strcmp(a->name, b->name) && fstat(a->directory_fd, &directory_a) == 0 &&
	       fstat(b->directory_fd, &directory_b) == 0 &&
	       is_same_file(&directory_a, &directory_b);
}

int output_file_check_binary(const struct output_file *file, struct failure *failure)
{
	if (isatty(file->fd))
		return fail(failure, -ENOTTY, "a recording is binary; give -o a file, or a pipe");
	if (output_file_collides(file, STDERR_FILENO))
		return fail(failure, -EINVAL,
			    "-o %s is also standard error, and cannot hold both messages and a "
			    "recording; send one of them elsewhere",
			    file->path);
	return 0;
}

int open_output_directory(const char *path, struct failure *failure)
{
	CLEANUP(output_file_done) struct output_file file = OUTPUT_FILE_NONE;
	struct path_walk walk = { 0 };
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	file.path = path;
	const int result = walk_path(&file, &walk, length);

	/* For "/", or a link that ends in a slash, the walk is inside the directory already. */
	if (result == -EISDIR)
		memcpy(file.name, ".", sizeof("."));
	else if (result < 0)
		return explain_error(&file, result, failure);
	/* On a frozen filesystem, mkdirat() waits even if the directory is there. */
	if (faccessat(file.directory_fd, file.name, F_OK, AT_EACCESS) == 0 ||
	    mkdirat(file.directory_fd, file.name, 0700) == 0 || errno == EEXIST)
		file.fd = openat(file.directory_fd, file.name,
				 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return file.fd < 0 ? explain_error(&file, -errno, failure) : move_fd(&file.fd);
}

int output_file_commit(struct output_file *file, struct failure *failure)
{
	char open_name[32];

	if (!file->temporary_name[0])
		return 0;
	(void)snprintf(open_name, sizeof(open_name), "/proc/self/fd/%d", file->fd);
	if ((file->is_unnamed && linkat(AT_FDCWD, open_name, file->directory_fd,
					file->temporary_name, AT_SYMLINK_FOLLOW) < 0) ||
	    renameat(file->directory_fd, file->temporary_name, file->directory_fd, file->name) < 0)
		return fail(failure, -errno, "cannot write %s: %s; choose another path", file->path,
			    strerror(errno));
	file->temporary_name[0] = '\0';
	return 0;
}

int output_file_fill(struct output_file *file, stream_writer *write, void *context,
		     struct failure *failure)
{
	CLEANUP_CLOSE int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 3);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");

	if (!stream)
		return -errno;
	move_fd(&fd);
	int result = write(stream, context);

	if (result == 0 && (fflush(stream) != 0 || ferror(stream)))
		result = errno ? -errno : -EIO;
	if (fclose(stream) != 0 && result == 0)
		result = -errno;
	if (result < 0)
		return fail(failure, result, "cannot write %s: %s", file->path, strerror(-result));
	return output_file_commit(file, failure);
}

void output_file_done(struct output_file *file)
{
	if (file->temporary_name[0])
		(void)unlinkat(file->directory_fd, file->temporary_name, 0);
	file->temporary_name[0] = '\0';
	closep(&file->fd);
	closep(&file->directory_fd);
}

int open_spool(struct failure *failure)
{
	const char *preferred = getenv("TMPDIR");
	const char *const directories[] = { preferred && *preferred ? preferred : "/tmp", "/tmp",
					    "/var/tmp", "/dev/shm" };
	int error = 0;

	for (size_t at = 0; at < ARRAY_SIZE(directories); at++) {
		char path[PATH_MAX];

		(void)snprintf(path, sizeof(path), "%s/.ptally-XXXXXX", directories[at]);
		const int fd = mkostemp(path, O_CLOEXEC);

		if (fd >= 0) {
			(void)unlink(path);
			return fd;
		}
		if (at == 0)
			error = -errno;
	}
	return fail(failure, error, "cannot make a temporary file in %s: %s; set TMPDIR, or use -o",
		    directories[0], strerror(-error));
}
