#include "container/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/io.h"
#include "container/metadata.h"

enum {
	/*
	 * Sizes are limited because parsed JSON is many times larger, and users write some files.
	 */
	FILE_LIMIT_BYTES = 4 << 20,
	USER_FILE_LIMIT_BYTES = 512 << 10,
};

struct search {
	const char *root;
	struct container_lookup *lookups;
	size_t count;
	size_t missing;
	uint32_t uid; /* This user's files are being read; 0 means the system's. */
	struct buffer contents;
	struct names_sink sink;
};

/*
 * Reads a file below the root. Returns its contents, valid until the next call, or nothing if it is
 * unreadable, too large, not a regular file, or not owned by the user who is being searched.
 */
static PRINTF_LIKE(2, 3) struct bytes read_metadata(struct search *search, const char *format, ...)
{
	char relative[PATH_MAX];
	char path[2 * PATH_MAX];
	struct stat status;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(relative, sizeof(relative), format, arguments);
	va_end(arguments);
	(void)snprintf(path, sizeof(path), "%s%s", search->root, relative);
	/* A link in a user's home may lead anywhere, and merely opening a device can do harm. */
	CLEANUP_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);

	search->contents.length = 0;
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (search->uid && status.st_uid != search->uid))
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
	char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s%s", search->root, relative);
	return search->missing ? opendir(path) : NULL;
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

/* A user's files may name only that user's own containers. */
static bool is_wanted(const struct search *search, const struct container_lookup *lookup)
{
	return !*lookup->name && (!search->uid || lookup->uid == search->uid);
}

static void on_names(void *context, const struct container_event *names)
{
	struct search *search = context;
	struct container_lookup *lookup =
		bsearch(names->id.data, search->lookups, search->count, sizeof(*lookup), by_id);

	if (!lookup || !is_wanted(search, lookup))
		return;
	copy_name(lookup->name, sizeof(lookup->name), names->name);
	copy_name(lookup->pod, sizeof(lookup->pod), names->pod);
	copy_name(lookup->pod_namespace, sizeof(lookup->pod_namespace), names->pod_namespace);
	search->missing -= *lookup->name != '\0';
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

/* The `tasks` directory has a subdirectory for each of containerd's own namespaces. */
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

static void search_kubelet(struct search *search)
{
	DIR *directory = open_directory(search, "/var/log/containers");

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		parse_kubelet_log_name(bytes_of(entry->d_name), search->sink);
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

	search_containerd(search, "/run/containerd/io.containerd.runtime.v2.task");
	search_containerd(search, "/run/k3s/containerd/io.containerd.runtime.v2.task");
	search_bundles(search, "/run/containers/storage", "overlay-containers",
		       "userdata/config.json");
	parse_docker_data_root(read_metadata(search, "/etc/docker/daemon.json"), &data_root);
	search_docker(search, "", data_root.length ? buffer_string(&data_root) : "/var/lib/docker");
	search_docker(search, "", "/var/snap/docker/common/var-lib-docker");
	search_kubelet(search);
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

		if (!*lookup->name && lookup->uid > search->uid && (!next || lookup->uid < next))
			next = lookup->uid;
	}
	return next;
}

void look_up_containers(const char *root, struct container_lookup *lookups, size_t count)
{
	struct search search = { root, lookups, count, .missing = count,
				 .sink = { on_names, &search } };

	if (!count)
		return;
	qsort(lookups, count, sizeof(*lookups), by_id);
	search_system(&search);
	while ((search.uid = next_user(&search)))
		search_home(&search);
	buffer_done(&search.contents);
}

bool container_lookup_for(struct bytes cgroup_path, struct container_lookup *ret_lookup)
{
	struct cgroup_workload workload;

	parse_cgroup_workload(cgroup_path, &workload);
	if (!*workload.container_id || workload.id_is_name)
		return false;
	*ret_lookup = (struct container_lookup){ 0 };
	memcpy(ret_lookup->id, workload.container_id, CONTAINER_ID_BYTES);
	if (bytes_start_with(bytes_of(workload.unit), bytes_of("user@")))
		ret_lookup->uid = (uint32_t)strtoul(workload.unit + strlen("user@"), NULL, 10);
	return true;
}

const char *host_root(void)
{
	return secure_getenv("PTALLY_HOST_ROOT") ?: "";
}
