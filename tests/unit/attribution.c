/* From cgroup paths and runtimes' files to units, containers and pods. */
#include <poll.h>
#include <pwd.h>
#include <sys/stat.h>

#include "container/files.h"
#include "container/metadata.h"
#include "container/namer.h"
#include "container_fixtures.h"
#include "event_builder.h"
#include "model/internal.h"
#include "scratch.h"

#define UID "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
#define SLICE_UID "0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0"
#define STEP_ID "x7k2m9q4w1e8r5t3y6u0i2o4p"
#define POD_SLICE                                                                                  \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"

static const struct {
	const char *path, *unit, *id, *pod;
} paths[] = {
	{ "/", "", "", "" },
	{ "/system.slice/nginx.service/worker.scope", "nginx.service", "", "" },
	{ "/user.slice/user-7.slice/session-2.scope", "session-2.scope", "", "" },
	{ "/system.slice/_cpu.service", "cpu.service", "", "" },
	{ "/jobs/a.service", "", "", "" },
	{ "/docker/" ID, "", ID, "" },
	{ "/system.slice/docker-" ID ".scope", "", ID, "" },
	{ "/system.slice/nerdctl-" ID ".scope", "", ID, "" },
	{ "/kubepods/besteffort/pod" UID "/" ID, "", ID, UID },
	{ "/kubepods/pod" UID "/crio-" ID, "", ID, UID },
	{ "/kubepods/pod0123456789abcdef0123456789abcdef", "", "",
	  "0123456789abcdef0123456789abcdef" },
	{ POD_SLICE "/cri-containerd-" ID ".scope", "", ID, UID },
	{ POD_SLICE "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "", UID },
	{ "/system.slice/containerd.service/kubepods-pod" SLICE_UID ".slice:cri-containerd:" ID,
	  "containerd.service", ID, UID },
	{ "/machine.slice/libpod-" ID ".scope/container", "", ID, "" },
	{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "", "" },
	{ PODMAN_CGROUP, "", PODMAN_ID, "" },
	{ "/docker/" ID "/docker/" OTHER_ID "/init.scope", "", OTHER_ID, "" },
	{ "/docker/" ID "/libpod-conmon-" OTHER_ID, "", ID, "" },
	{ "/docker/buildkit/" STEP_ID, "", STEP_ID, "" },
	{ "/system.slice/docker-" STEP_ID ".scope", "", STEP_ID, "" },
	{ "/system.slice/system.slice:docker:" STEP_ID, "", STEP_ID, "" },
	{ "/jobs/" STEP_ID, "", "", "" },
	{ "/docker/0" ID, "", "", "" },
	{ "/system.slice/" ID ".service", ID ".service", "", "" },
	{ "/lxc.payload.web/system.slice/cron.service", "", "web", "" },
	{ "/lxc/web", "", "web", "" },
	{ "/lxc.monitor.web", "", "", "" },
	{ "/machine.slice/systemd-nspawn@a.service/payload/init.scope", "systemd-nspawn@a.service",
	  "a", "" },
	{ "/machine.slice/systemd-nspawn@a.service/supervisor", "systemd-nspawn@a.service", "",
	  "" },
	{ "/machine.slice/machine-a\\x2db.scope/payload", "machine-a\\x2db.scope", "a-b", "" },
	{ "/machine.slice/machine-qemu\\x2d1.scope/libvirt", "machine-qemu\\x2d1.scope", "", "" },
};

START_TEST(paths_of_every_runtime)
{
	for (size_t at = 0; at < ARRAY_SIZE(paths); at++) {
		struct cgroup_workload owner;

		parse_cgroup_workload(bytes_of(paths[at].path), &owner);
		ck_assert_msg(!strcmp(owner.unit, paths[at].unit) &&
				      !strcmp(owner.container_id, paths[at].id) &&
				      !strcmp(owner.pod_uid, paths[at].pod),
			      "%s gives '%s', '%s', '%s'", paths[at].path, owner.unit,
			      owner.container_id, owner.pod_uid);
	}
}
END_TEST

static void count_names(void *count, const struct container_event *names)
{
	ck_assert(is_container_id(names->id));
	++*(size_t *)count;
}

/* Each piece has an allocation of its own, so the sanitizer sees a read past either end. */
static size_t parse_piece(const char *text, size_t length)
{
	CLEANUP(buffer_done) struct buffer path = { 0 };
	CLEANUP_FREE char *copy = malloc(length);
	const struct bytes piece = { memcpy(copy, text, length), length };
	struct cgroup_workload owner;
	size_t count = 0;
	const struct names_sink sink = { count_names, &count };

	parse_cgroup_workload(piece, &owner);
	parse_kubelet_log_name(piece, sink);
	parse_oci_config(piece, bytes_of(ID), sink);
	parse_docker_config(piece, sink);
	parse_storage_list(piece, sink);
	parse_docker_data_root(piece, &path);
	parse_storage_graph_root(piece, &path);
	return count;
}

START_TEST(cut_and_mistyped_input_names_nothing)
{
	static const char *const files[] = { DOCKER_CONFIG, CONTAINERD_CONFIG, PODMAN_LIST,
					     "a_b_c-" ID ".log" };
	static const char *const mistyped[] = {
		"[1,null,{\"id\":7,\"names\":{}},{\"id\":\"" ID "\",\"names\":[]}]",
		"{\"ID\":\"../x\",\"Name\":\"a\",\"annotations\":[],\"Config\":3}",
		"graphroot = \"",
	};
	char long_name[1024];

	for (size_t at = 0; at < ARRAY_SIZE(files); at++) {
		for (size_t length = 1; length < strlen(files[at]); length++)
			ck_assert_uint_eq(parse_piece(files[at], length), 0);
		ck_assert_uint_eq(parse_piece(files[at], strlen(files[at])), 1);
	}
	for (size_t at = 0; at < ARRAY_SIZE(mistyped); at++)
		ck_assert_uint_eq(parse_piece(mistyped[at], strlen(mistyped[at])), 0);
	for (size_t at = 0; at < ARRAY_SIZE(paths); at++)
		for (size_t length = 1; length <= strlen(paths[at].path); length++)
			parse_piece(paths[at].path, length);
	snprintf(long_name, sizeof(long_name), "/lxc/%01000d", 0);
	parse_piece(long_name, strlen(long_name));
}
END_TEST

static void name_cgroup(struct event_builder *builder, uint64_t serial, const char *path,
			uint64_t at_ns)
{
	builder_send(builder, (struct event){ EVENT_CGROUP, BUILDER_START_NS + at_ns,
					      .cgroup = { serial, 0, bytes_of(path) } });
}

static void name_container(struct event_builder *builder, const char *id, const char *name)
{
	builder_send(builder,
		     (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
				     .container = { bytes_of(id), bytes_of(name),
						    bytes_of("shop-1"), bytes_of("prod") } });
}

static struct cgroup *cgroup_of(struct event_builder *builder, uint64_t serial)
{
	return get_cgroup(builder->model, serial);
}

START_TEST(names_apply_in_either_order)
{
	struct event_builder builder = builder_begin(NULL, 0);

	name_cgroup(&builder, 1, "/kubepods/pod" UID "/" ID, 0);
	name_cgroup(&builder, 2, "/lxc.payload.box", 0);
	ck_assert_str_eq(cgroup_of(&builder, 1)->places[PLACE_CONTAINER]->data, ID);
	ck_assert_str_eq(cgroup_of(&builder, 1)->pod->data, UID);
	const uint32_t revision = cgroup_of(&builder, 1)->revision;

	name_container(&builder, ID, "web");
	name_cgroup(&builder, 3, "/kubepods/pod" UID "/" ID "/inner", 0);
	ck_assert_uint_gt(cgroup_of(&builder, 1)->revision, revision);
	for (uint64_t serial = 1; serial <= 3; serial += 2) {
		ck_assert_str_eq(cgroup_of(&builder, serial)->container->data, "web");
		ck_assert_str_eq(cgroup_of(&builder, serial)->pod->data, "shop-1");
		ck_assert_str_eq(cgroup_of(&builder, serial)->pod_namespace->data, "prod");
	}
	ck_assert_str_eq(cgroup_of(&builder, 2)->container->data, "box");
	ck_assert_ptr_null(cgroup_of(&builder, 2)->pod);
	model_free(builder.model);
}
END_TEST

START_TEST(pruning_keeps_only_what_is_needed)
{
	struct event_builder builder = builder_begin(&(struct model_options){ 0 }, 0);
	const struct event lost = { EVENT_LOST_TOTALS, BUILDER_START_NS,
				    .lost = { 3, { .processes = 5 } } };
	struct process_info mover = make_process_info(10, NULL, 0);
	struct model *model = builder.model;

	for (mover.cgroup = 1; mover.cgroup <= 2; mover.cgroup++) {
		name_cgroup(&builder, mover.cgroup, "/docker/" ID, 0);
		builder_send(&builder,
			     (struct event){ EVENT_PROCESS, BUILDER_START_NS + MS(1), mover });
	}
	builder_send(&builder, lost);
	name_cgroup(&builder, 4, "/recent", MS(5000));
	const size_t texts = model->texts.texts.count;

	for (uint32_t serial = 100; serial < 1100; serial++) {
		struct process_info brief = make_process_info(serial, NULL, MS(2));
		char path[80];

		snprintf(path, sizeof(path), "/docker/%064x", serial);
		name_cgroup(&builder, brief.cgroup = serial, path, MS(2));
		name_container(&builder, path + strlen("/docker/"), path);
		builder_exit(&builder, &brief, MS(3), MS(1), 0);
	}
	ck_assert_int_eq(model_prune(model, UINT64_MAX), 0);
	ck_assert_int_eq(model_prune_cgroups(model, BUILDER_START_NS + MS(4000)), 0);
	ck_assert_uint_eq(model->cgroups.by_serial.count, 4);
	ck_assert_uint_eq(model->cgroups.containers.count, 1);
	ck_assert_uint_eq(model->texts.texts.count, texts);

	builder_send(&builder, lost);
	ck_assert_uint_eq(model->loss.lost.processes, 5);
	mover.cgroup = 1099;
	name_cgroup(&builder, mover.cgroup, "/again", MS(6000));
	builder_send(&builder, (struct event){ EVENT_PROCESS, BUILDER_START_NS + MS(6000), mover });
	ck_assert_str_eq(model_find(model, mover.id)->cgroup->path->data, "/again");
	model_free(model);
}
END_TEST

static void put_file(const char *root, const char *relative, const char *contents)
{
	char path[1024];

	snprintf(path, sizeof(path), "%s%s", root, relative);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	CLEANUP_FCLOSE FILE *file = fopen(path, "we");

	ck_assert_ptr_nonnull(file);
	fputs(contents, file);
}

#define TASKS "/run/containerd/io.containerd.runtime.v2.task/"
#define DOCKER_FILE "/containers/" ID "/config.v2.json"

static const struct {
	const char *path, *contents, *id, *expected;
} layouts[] = {
	{ "/var/lib/docker" DOCKER_FILE, DOCKER_CONFIG, ID, "web||" },
	{ "/var/lib/docker/100000.100000" DOCKER_FILE, DOCKER_CONFIG, ID, "web||" },
	{ "/data" DOCKER_FILE, DOCKER_CONFIG, ID, "web||" },
	{ "/var/lib/docker" DOCKER_FILE, DOCKER_POD_CONFIG, ID, "web|shop-1|prod" },
	{ TASKS "k8s.io/" ID "/config.json", CONTAINERD_CONFIG, ID, "web|shop-1|prod" },
	{ TASKS "k8s.io/" ID "/config.json", SANDBOX_CONFIG, ID, "POD|shop-1|prod" },
	{ TASKS "default/" ID "/config.json", NERDCTL_CONFIG, ID, "web||" },
	{ "/run/containers/storage/overlay-containers/" ID "/userdata/config.json", CRIO_CONFIG, ID,
	  "web|shop-1|prod" },
	{ "/var/log/containers/shop-1_prod_web-app-" ID ".log", "", ID, "web-app|shop-1|prod" },
	{ "/var/lib/containers/storage/vfs-containers/containers.json", PODMAN_LIST, PODMAN_ID,
	  "kept||" },
	{ "/graph/overlay-containers/volatile-containers.json", CRIO_LIST, ID, "web|shop-1|prod" },
	{ "/var/lib/docker" DOCKER_FILE, DOCKER_CONFIG, OTHER_ID, "||" },
};

START_TEST(files_of_every_runtime)
{
	for (size_t at = 0; at < ARRAY_SIZE(layouts); at++) {
		CLEANUP(scratch_remove) char *root = scratch_create();
		struct container_lookup lookup = { 0 };
		char found[1024];

		if (strstr(layouts[at].path, "/data/") == layouts[at].path)
			put_file(root, "/etc/docker/daemon.json", "{\"data-root\": \"/data\"}");
		if (strstr(layouts[at].path, "/graph/"))
			put_file(root, "/etc/containers/storage.conf",
				 "[storage]\n# graphroot = \"/no\"\n graphroot = \"/graph\"\n");
		put_file(root, layouts[at].path, layouts[at].contents);
		memcpy(lookup.id, layouts[at].id, CONTAINER_ID_BYTES);
		look_up_containers(root, &lookup, 1);
		snprintf(found, sizeof(found), "%s|%s|%s", lookup.names.name, lookup.names.pod,
			 lookup.names.pod_namespace);
		ck_assert_msg(!strcmp(found, layouts[at].expected), "%s gives %s", layouts[at].path,
			      found);
	}
}
END_TEST

static struct container_lookup look_up_path(const char *root, const char *path)
{
	struct container_lookup lookup;

	ck_assert(container_lookup_for(bytes_of(path), &lookup));
	look_up_containers(root, &lookup, 1);
	return lookup;
}

START_TEST(names_that_no_file_gives_directly)
{
	CLEANUP(scratch_remove) char *root = scratch_create();
	char link[1024];

	put_file(root, "/var/log/pods/prod_shop_" UID "/none", "");
	ck_assert_str_eq(look_up_path(root, "/kubepods/pod" UID "/" ID).names.pod, "shop");
	ck_assert_str_eq(
		look_up_path(root, POD_SLICE "/crio-conmon-" ID ".scope").names.pod_namespace,
		"prod");

	/* The link is absolute, so it must be followed inside the host's root. */
	put_file(root, "/elsewhere" DOCKER_FILE, DOCKER_CONFIG);
	put_file(root, "/var/lib/none", "");
	snprintf(link, sizeof(link), "%s/var/lib/docker", root);
	ck_assert_int_eq(symlink("/elsewhere", link), 0);
	ck_assert_str_eq(look_up_path(root, "/docker/" ID "/kubelet/" OTHER_ID).names.name, "web");

	put_file(root, TASKS "shop/web/config.json", "");
	ck_assert(bytes_is(find_chosen_container_id(root, bytes_of("/shop/web/below")), "web"));
	ck_assert(bytes_is(find_chosen_container_id(root, bytes_of("/system.slice/ctr-web.scope")),
			   "web"));
	ck_assert(!find_chosen_container_id(root, bytes_of("/other/web")).length);
}
END_TEST

START_TEST(a_rename_is_found)
{
	CLEANUP(scratch_remove) char *root = scratch_create();

	put_file(root, "/var/lib/docker" DOCKER_FILE, DOCKER_CONFIG);
	struct container_lookup lookup = look_up_path(root, "/docker/" ID);

	put_file(root, "/var/lib/docker" DOCKER_FILE, "{\"ID\":\"" ID "\",\"Name\":\"/new\"}");
	/* A file's time is coarse, so this stands for the time that has passed. */
	lookup.source_changed.tv_sec--;
	look_up_containers(root, &lookup, 1);
	ck_assert_str_eq(lookup.names.name, "new");
	ck_assert(*lookup.source);
}
END_TEST

START_TEST(a_home_names_only_its_users_containers)
{
	CLEANUP(scratch_remove) char *root = scratch_create();
	const struct passwd *user = getuid() ? getpwuid(getuid()) : getpwnam("nobody");
	struct container_lookup lookups[2];
	char path[1024];

	snprintf(path, sizeof(path), "/user.slice/user@%u.service/user.slice/libpod-" ID ".scope",
		 user->pw_uid);
	ck_assert(container_lookup_for(bytes_of(path), &lookups[0]));
	ck_assert(container_lookup_for(bytes_of("/docker/" OTHER_ID), &lookups[1]));
	snprintf(path, sizeof(path),
		 "%s%s/.local/share/containers/storage/overlay-containers/containers.json", root,
		 user->pw_dir);
	put_file("", path,
		 "[{\"id\":\"" ID "\",\"names\":[\"mine\"]},{\"id\":\"" OTHER_ID
		 "\",\"names\":[\"theirs\"]}]");
	ck_assert_int_eq(chown(path, user->pw_uid, (gid_t)-1), 0);
	look_up_containers(root, lookups, 2);
	ck_assert_str_eq(lookups[0].names.name, "mine");
	ck_assert_str_eq(lookups[1].names.name, "");
}
END_TEST

START_TEST(a_late_file_is_read_on_a_retry)
{
	CLEANUP(scratch_remove) char *root = scratch_create();
	struct container_namer *namer = container_namer_new(root);
	struct pollfd ready = { container_namer_fd(namer), POLLIN };
	struct event_builder builder = builder_begin(NULL, 0);

	name_cgroup(&builder, 1, "/docker/" ID, 0);
	container_namer_add_cgroup(namer, bytes_of("/docker/" ID));
	container_namer_flush(namer, 100 * NS_PER_S);
	ck_assert_int_eq(poll(&ready, 1, 0), 0);

	put_file(root, "/var/lib/docker" DOCKER_FILE, DOCKER_CONFIG);
	ck_assert_int_eq(poll(&ready, 1, -1), 1);
	ck_assert_int_eq(container_namer_collect(namer, builder.sink, BUILDER_START_NS), 0);
	ck_assert_str_eq(cgroup_of(&builder, 1)->container->data, "web");
	ck_assert_int_eq(poll(&ready, 1, 0), 0);
	container_namer_free(namer);
	model_free(builder.model);
}
END_TEST

TEST_SUITE(attribution, paths_of_every_runtime, cut_and_mistyped_input_names_nothing,
	   names_apply_in_either_order, pruning_keeps_only_what_is_needed, files_of_every_runtime,
	   names_that_no_file_gives_directly, a_rename_is_found,
	   a_home_names_only_its_users_containers, a_late_file_is_read_on_a_retry);
