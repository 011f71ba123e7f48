#include "container/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "container/metadata.h"

enum {
	/*
	 * Sizes are limited because parsed JSON is many times larger, and users write some files.
	 */
	FILE_LIMIT_BYTES = 4 << 20,
	USER_FILE_LIMIT_BYTES = 512 << 10,
};

/* Each has a subdirectory for each of containerd's own namespaces, and in that one for each task.
 */
static const char *const task_directories[] = {
	"/run/containerd/io.containerd.runtime.v2.task",
	"/run/k3s/containerd/io.containerd.runtime.v2.task",
};

struct search {
	int root_fd;
	struct container_lookup *lookups;
	size_t count;
	size_t missing;
	uint32_t uid; /* This user's files are being read; 0 means the system's. */
	struct buffer contents;
	struct names_sink sink;
	/* These describe the file that was read last. */
	char path[PATH_MAX];
	struct stat status;
	bool allows_renaming;
};

static int open_root(const char *root)
{
	return open(*root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Opens the path as the host would, so that an absolute link in it leads to the host's file. */
static int open_in_root(int root_fd, const char *path, uint32_t flags)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	const int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	/* systemd refuses that call to a service with a dynamic user, such as ptally's own. */
	return fd < 0 && errno == ENOSYS ?
		       openat(root_fd, path + strspn(path, "/"), (int)how.flags) :
		       fd;
}

static DIR *open_directory_in_root(int root_fd, const char *path)
{
	const int fd = open_in_root(root_fd, path, O_RDONLY | O_DIRECTORY);

	return fd < 0 ? NULL : fdopendir(fd);
}

/*
 * Reads a file below the root. Returns its contents, valid until the next call, or nothing if it is
 * unreadable, too large, not a regular file, or not owned by the user who is being searched.
 */
static PRINTF_LIKE(2, 3) struct bytes read_metadata(struct search *search, const char *format, ...)
{
	struct stat *status = &search->status;
	char path[32];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(search->path, sizeof(search->path), format, arguments);
	va_end(arguments);
	/* A link in a user's home may lead anywhere, and merely opening a device can do harm. */
	CLEANUP_CLOSE int fd = open_in_root(search->root_fd, search->path, O_PATH);

	search->contents.length = 0;
	if (fd < 0 || fstat(fd, status) < 0 || !S_ISREG(status->st_mode) ||
	    (search->uid && status->st_uid != search->uid))
		return bytes_of("");
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (read_file(path, search->uid ? USER_FILE_LIMIT_BYTES : FILE_LIMIT_BYTES,
		      &search->contents) < 0)
		return bytes_of("");
	return buffer_bytes(&search->contents);
}

/* Returns NULL without opening it if every name has been found. */
static DIR *open_directory(const struct search *search, const char *relative)
{
	return search->missing ? open_directory_in_root(search->root_fd, relative) : NULL;
}

/* Compares lookups or bare ids, which works because the id is a lookup's first member. */
static int by_id(const void *a, const void *b)
{
	return memcmp(a, b, CONTAINER_ID_BYTES);
}

static void copy_name(char *out, size_t room_bytes, struct bytes name)
{
	(void)snprintf(out, room_bytes, "%.*s", (int)MIN(name.length, room_bytes), name.data ?: "");
}

static bool is_for_pod(const struct container_lookup *lookup)
{
	return !strcmp(lookup->id, lookup->pod_uid);
}

bool container_lookup_is_done(const struct container_lookup *lookup)
{
	return is_for_pod(lookup) ? *lookup->names.pod : *lookup->names.name;
}

/* A user's files may name only that user's own containers. */
static bool is_wanted(const struct search *search, const struct container_lookup *lookup)
{
	return !*lookup->names.name && !is_for_pod(lookup) &&
	       (!search->uid || lookup->uid == search->uid);
}

static void copy_pod(struct container_names *out, const struct container_event *names)
{
	copy_name(out->pod, sizeof(out->pod), names->pod);
	copy_name(out->pod_namespace, sizeof(out->pod_namespace), names->pod_namespace);
}

static void on_names(void *context, const struct container_event *names)
{
	struct search *search = context;
	struct container_lookup *lookup =
		bsearch(names->id.data, search->lookups, search->count, sizeof(*lookup), by_id);

	if (!lookup || !is_wanted(search, lookup))
		return;
	/* Docker's file changes a last time when the container stops, so that ends the watch. */
	const bool has_stopped =
		lookup->source_changed.tv_sec &&
		bytes_contain(buffer_bytes(&search->contents), "\"Running\":false");

	copy_name(lookup->names.name, sizeof(lookup->names.name), names->name);
	copy_pod(&lookup->names, names);
	search->missing -= *lookup->names.name != '\0';
	if (search->allows_renaming && !has_stopped && !names->pod.length) {
		copy_name(lookup->source, sizeof(lookup->source), bytes_of(search->path));
		lookup->source_changed = search->status.st_mtim;
	}
}

static void on_pod_names(void *context, const struct container_event *names)
{
	const struct search *search = context;

	for (size_t at = 0; at < search->count; at++)
		if (!*search->lookups[at].names.pod &&
		    bytes_is(names->id, search->lookups[at].pod_uid))
			copy_pod(&search->lookups[at].names, names);
}

/* Reads the OCI configuration of each wanted container, at DIRECTORY/BELOW/ID/FILE. */
static void search_bundles(struct search *search, const char *directory, const char *below,
			   const char *file)
{
	for (size_t at = 0; at < search->count; at++) {
		const char *id = search->lookups[at].id;

		if (is_wanted(search, &search->lookups[at]))
			parse_oci_config(
				read_metadata(search, "%s/%s/%s/%s", directory, below, id, file),
				bytes_of(id), search->sink);
	}
}

static void search_containerd(struct search *search, const char *tasks)
{
	DIR *directory = open_directory(search, tasks);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (*entry->d_name != '.')
			search_bundles(search, tasks, entry->d_name, "config.json");
	(void)closedir(directory);
}

/* Passes the name of each entry of the directory to a parser. */
static void parse_entries(const struct search *search, const char *path,
			  void (*parse)(struct bytes name, struct names_sink sink),
			  struct names_sink sink)
{
	DIR *directory = open_directory(search, path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		parse(bytes_of(entry->d_name), sink);
	(void)closedir(directory);
}

static void search_docker(struct search *search, const char *home, const char *data_root)
{
	for (size_t at = 0; at < search->count; at++)
		if (is_wanted(search, &search->lookups[at]))
			parse_docker_config(read_metadata(search,
							  "%s%s/containers/%s/config.v2.json", home,
							  data_root, search->lookups[at].id),
					    search->sink);
}

/* With userns-remap, Docker keeps its files one level down, in a directory called UID.GID. */
static void search_docker_root(struct search *search, const char *data_root)
{
	search_docker(search, "", data_root);
	DIR *directory = open_directory(search, data_root);
	char below[NAME_MAX + 2];

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		(void)snprintf(below, sizeof(below), "/%s", entry->d_name);
		if (*entry->d_name >= '0' && *entry->d_name <= '9')
			search_docker(search, data_root, below);
	}
	(void)closedir(directory);
}

/* Reads the lists of the containers/storage library, which Podman and CRI-O use. */
static void search_container_storage(struct search *search, const char *home,
				     const char *graph_root)
{
	static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };
	static const char *const lists[] = { "volatile-containers.json", "containers.json" };

	for (size_t driver = 0; driver < ARRAY_SIZE(drivers); driver++)
		for (size_t list = 0; search->missing && list < ARRAY_SIZE(lists); list++)
			parse_storage_list(read_metadata(search, "%s%s/%s-containers/%s", home,
							 graph_root, drivers[driver], lists[list]),
					   search->sink);
}

static void search_system(struct search *search)
{
	CLEANUP(buffer_done) struct buffer data_root = { 0 };
	CLEANUP(buffer_done) struct buffer graph_root = { 0 };

	search->allows_renaming = false;
	parse_entries(search, "/var/log/containers", parse_kubelet_log_name, search->sink);
	for (size_t at = 0; at < ARRAY_SIZE(task_directories); at++)
		search_containerd(search, task_directories[at]);
	search_bundles(search, "/run/containers/storage", "overlay-containers",
		       "userdata/config.json");
	parse_entries(search, "/var/log/pods", parse_kubelet_pod_name,
		      (struct names_sink){ on_pod_names, search });
	if (!search->missing)
		return;
	search->allows_renaming = true;
	parse_docker_data_root(read_metadata(search, "/etc/docker/daemon.json"), &data_root);
	search_docker_root(search,
			   data_root.length ? buffer_string(&data_root) : "/var/lib/docker");
	search_docker(search, "", "/var/snap/docker/common/var-lib-docker");
	parse_storage_graph_root(read_metadata(search, "/etc/containers/storage.conf"),
				 &graph_root);
	search_container_storage(search, "",
				 graph_root.length ? buffer_string(&graph_root) :
						     "/var/lib/containers/storage");
	search_container_storage(search, "", "/run/containers/storage");
}

static void search_home(struct search *search)
{
	struct passwd account;
	struct passwd *found = NULL;
	char strings[4096];

	if (getpwuid_r(search->uid, &account, strings, sizeof(strings), &found) != 0 || !found)
		return;
	search_docker(search, found->pw_dir, "/.local/share/docker");
	search_container_storage(search, found->pw_dir, "/.local/share/containers/storage");
}

/* Returns the next higher uid that has a container without a name, or 0 if there is none. */
static uint32_t next_user(const struct search *search)
{
	uint32_t next = 0;

	for (size_t at = 0; at < search->count; at++) {
		const struct container_lookup *lookup = &search->lookups[at];

		if (!*lookup->names.name && lookup->uid > search->uid &&
		    (!next || lookup->uid < next))
			next = lookup->uid;
	}
	return next;
}

static void search_everywhere(int root_fd, struct container_lookup *lookups, size_t count)
{
	struct search search = { root_fd, lookups, count, .sink = { on_names, &search } };

	for (size_t at = 0; at < count; at++)
		search.missing += !container_lookup_is_done(&lookups[at]);
	if (count)
		qsort(lookups, count, sizeof(*lookups), by_id);
	if (!search.missing)
		return;
	search_system(&search);
	while ((search.uid = next_user(&search)))
		search_home(&search);
	buffer_done(&search.contents);
}

static void forget_if_changed(int root_fd, struct container_lookup *lookup)
{
	CLEANUP_CLOSE int fd = open_in_root(root_fd, lookup->source, O_PATH);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 &&
	    status.st_mtim.tv_sec == lookup->source_changed.tv_sec &&
	    status.st_mtim.tv_nsec == lookup->source_changed.tv_nsec)
		return;
	lookup->names = (struct container_names){ "" };
	*lookup->source = '\0';
}

/* The files of a runtime that runs inside a container are out of reach, so that one's name serves.
 */
static void use_outer_name(int root_fd, struct container_lookup *lookup)
{
	struct container_lookup outer = { .uid = lookup->uid };

	memcpy(outer.id, lookup->outer_id, sizeof(outer.id));
	search_everywhere(root_fd, &outer, 1);
	lookup->names = outer.names;
}

void look_up_containers(const char *root, struct container_lookup *lookups, size_t count)
{
	CLEANUP_CLOSE int root_fd = open_root(root);

	for (size_t at = 0; at < count; at++)
		if (*lookups[at].source)
			forget_if_changed(root_fd, &lookups[at]);
	search_everywhere(root_fd, lookups, count);
	for (size_t at = 0; at < count; at++)
		if (*lookups[at].outer_id && !*lookups[at].names.name && !*lookups[at].names.pod)
			use_outer_name(root_fd, &lookups[at]);
}

bool container_lookup_for(struct bytes cgroup_path, struct container_lookup *ret_lookup)
{
	struct cgroup_workload workload;

	parse_cgroup_workload(cgroup_path, &workload);
	const char *id = *workload.container_id ? workload.container_id : workload.pod_uid;

	if (!*id || workload.id_is_name)
		return false;
	*ret_lookup = (struct container_lookup){ 0 };
	copy_name(ret_lookup->id, sizeof(ret_lookup->id), bytes_of(id));
	memcpy(ret_lookup->outer_id, workload.outer_id, sizeof(workload.outer_id));
	memcpy(ret_lookup->pod_uid, workload.pod_uid, sizeof(workload.pod_uid));
	if (bytes_start_with(bytes_of(workload.unit), bytes_of("user@")))
		ret_lookup->uid = (uint32_t)strtoul(workload.unit + strlen("user@"), NULL, 10);
	return true;
}

/* The cgroupfs driver puts a task at NAMESPACE/ID, and systemd's at PREFIX-ID.scope. */
static struct bytes find_task_in(DIR *tasks, const char *task_namespace, struct bytes path)
{
	struct bytes parent = bytes_of("");
	char task[2 * NAME_MAX + 2];

	for (struct bytes name; bytes_split(&path, '/', &name); parent = name) {
		const struct bytes id = id_in_cgroup_name(name);

		if (!id.length || id.length > NAME_MAX || *id.data == '.' ||
		    (id.length == name.length && !bytes_is(parent, task_namespace)))
			continue;
		(void)snprintf(task, sizeof(task), "%s/%.*s", task_namespace, (int)id.length,
			       id.data);
		if (faccessat(dirfd(tasks), task, F_OK, AT_EACCESS) == 0)
			return id;
	}
	return bytes_of("");
}

struct bytes find_chosen_container_id(const char *root, struct bytes cgroup_path)
{
	struct cgroup_workload workload;
	struct bytes id = bytes_of("");

	parse_cgroup_workload(cgroup_path, &workload);
	if (*workload.container_id)
		return id;
	CLEANUP_CLOSE int root_fd = open_root(root);

	for (size_t at = 0; !id.length && at < ARRAY_SIZE(task_directories); at++) {
		DIR *tasks = open_directory_in_root(root_fd, task_directories[at]);

		if (!tasks)
			continue;
		for (const struct dirent *entry; !id.length && (entry = readdir(tasks));)
			if (*entry->d_name != '.')
				id = find_task_in(tasks, entry->d_name, cgroup_path);
		(void)closedir(tasks);
	}
	return id;
}

const char *host_root(void)
{
	return secure_getenv("PTALLY_HOST_ROOT") ?: "";
}
