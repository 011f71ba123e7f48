/* The flight recorder, from a builder to a directory and back. The truth is the builder's
 * arithmetic.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "container_fixtures.h"
#include "event_builder.h"
#include "recording/reader.h"
#include "recording/store_files.h"
#include "recording/store_reader.h"
#include "scratch.h"
#include "serve/store/store.h"

#define SECONDS(count) MS(1000 * (uint64_t)(count))
/* Each second the server uses 100 ms, starts a job of 10 ms, and has one of 1 ms spilled. */
#define CPU_PER_SECOND_NS MS(111)
/* A file lasts an eighth of this: 100 s. */
#define RETAIN_NS SECONDS(800)

struct daemon {
	struct event_builder builder;
	struct store *store;
	struct process_info server;
	uint32_t first_second;
	uint32_t second;
};

static int on_event(void *context, const struct event *event)
{
	struct daemon *daemon = context;
	const int result = model_apply(daemon->builder.model, event);

	if (result == 0)
		store_add_event(daemon->store, event);
	return result;
}

/* A builder's seconds pass at once, so the filesystem has to be given time to catch up. */
static void await_disk(struct daemon *daemon)
{
	ck_assert(store_wait(daemon->store, SECONDS(60)));
}

/* It starts `second` into the builder's clock, and `unix_second` into its wall clock. */
static void start(struct daemon *daemon, struct store_options options, const char *boot,
		  uint32_t second, uint32_t unix_second)
{
	const uint64_t time_ns = BUILDER_START_NS + SECONDS(second);
	struct event_builder *builder = &daemon->builder;
	struct failure failure = { "" };

	*daemon = (struct daemon){ .first_second = second, .second = second };
	builder->model = model_new(&(struct model_options){ .keep = STORE_MODEL_KEEP });
	builder->sink = (struct event_sink){ .handle = on_event, .context = daemon };
	options.retain_ns = options.retain_ns ?: RETAIN_NS;
	ck_assert_msg(store_open(&options, builder->model, &daemon->store, &failure) == 0, "%s",
		      failure.text);
	builder_send(builder,
		     (struct event){ EVENT_START, time_ns,
				     .start = { .unix_ns = BUILDER_UNIX_NS + SECONDS(unix_second),
						.supported_counters = UINT32_MAX,
						.boot_id = bytes_of(boot) } });
	builder_send(builder,
		     (struct event){ EVENT_USER, time_ns, .user = { 7, bytes_of("ada") } });
	builder_send(builder, (struct event){ EVENT_CGROUP, time_ns,
					      .cgroup = { 5, 0,
							  bytes_of(*boot == 'a' ? "/docker/" ID :
										  "/other") } });
	builder_send(builder, (struct event){ EVENT_CONTAINER, time_ns,
					      .container = { bytes_of(ID), bytes_of("web") } });
	struct process_info launcher = make_process_info(10, NULL, 0);

	launcher.cgroup = 5;
	launcher.uid = 7;
	builder_exec(builder, &launcher, SECONDS(second), "/bin/launcher");
	daemon->server = builder_fork(builder, 11, &launcher, 0);
	builder_exec(builder, &daemon->server, SECONDS(second), "/bin/server --port 80");
	builder_exit(builder, &launcher, SECONDS(second), 0, 0);
	await_disk(daemon);
}

static void run_for(struct daemon *daemon, uint32_t seconds)
{
	struct event_builder *builder = &daemon->builder;

	while (seconds--) {
		const uint64_t at_ns = SECONDS(daemon->second++);
		const uint64_t time_ns = BUILDER_START_NS + at_ns;
		const uint64_t count = daemon->second - daemon->first_second;
		struct process_info job =
			builder_fork(builder, 100, &daemon->server, at_ns + MS(200));

		builder_exec(builder, &job, at_ns + MS(201), "/bin/job");
		builder_exit(builder, &job, at_ns + MS(300), MS(10), 0);
		builder_send(builder, (struct event){ EVENT_DROPS, time_ns + MS(500),
						      .drops = { time_ns + MS(400), { count } } });
		builder_send(builder,
			     (struct event){
				     EVENT_LOST_TOTALS, time_ns + MS(500),
				     .lost = { 5, { count, .counters = { { count * MS(1) } } } } });
		builder_sample(builder, &daemon->server, at_ns + MS(1000), count * MS(100), MIB(3));
		builder_sweep(builder, at_ns + MS(1000));
		if (model_prune(builder->model, UINT64_MAX) < 0)
			ck_abort();
	}
	await_disk(daemon);
}

static void stop(struct daemon *daemon)
{
	builder_send(&daemon->builder,
		     (struct event){ EVENT_END, BUILDER_START_NS + SECONDS(daemon->second) });
	store_free(daemon->store);
	model_free(daemon->builder.model);
}

static void record(struct store_options options, uint32_t seconds)
{
	struct daemon daemon;

	start(&daemon, options, "a", 0, 0);
	run_for(&daemon, seconds);
	stop(&daemon);
}

static struct store_files files_of(const char *directory)
{
	CLEANUP_CLOSE int fd = open(directory, O_RDONLY);
	struct store_files files = { 0 };

	ck_assert_int_eq(store_files_list(fd, true, &files), 0);
	return files;
}

/* It lasts until the next call. */
static const char *path_of(const char *directory, size_t index)
{
	CLEANUP(store_files_done) struct store_files files = files_of(directory);
	static char path[256];

	ck_assert_uint_lt(index, files.all.count);
	snprintf(path, sizeof(path), "%s/%s", directory,
		 store_file_name(&files.all.items[index]).text);
	return path;
}

static int try_load(struct store_query query, struct model **ret_model, struct failure *failure)
{
	int result = store_resolve_window(&query, failure);

	*ret_model = model_new(&(struct model_options){ UINT32_MAX, query.since, query.until });
	result = result ?: store_read(&query, model_sink(*ret_model), failure);
	return result ?: model_finish(*ret_model);
}

static struct model *load(struct store_query query)
{
	struct failure failure = { "" };
	struct model *model;

	ck_assert_msg(try_load(query, &model, &failure) == 0, "%s", failure.text);
	return model;
}

/* Reads one file alone, and expects it to be whole. */
static struct model *load_file(const char *directory, size_t index)
{
	struct model *model = model_new(&(struct model_options){ .keep = UINT32_MAX });
	CLEANUP_CLOSE int fd = open(path_of(directory, index), O_RDONLY);
	struct reader_summary summary;
	struct failure failure;

	ck_assert_int_eq(recording_read(fd, model_sink(model), false, &summary, &failure), 0);
	ck_assert_int_eq(model_finish(model), 0);
	ck_assert(!summary.is_cut);
	return model;
}

static void assert_refused(struct store_query query, const char *words)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct failure failure = { "" };

	ck_assert_int_lt(try_load(query, &model, &failure), 0);
	ck_assert_msg(strstr(failure.text, words), "%s", failure.text);
}

static uint64_t total_cpu_ns(const struct model *model)
{
	uint64_t cpu_ns = model->loss.lost.counters.value[COUNTER_CPU_NS];

	VECTOR_FOR_EACH(process, &model->processes)
		cpu_ns += process_cost(*process, COUNTER_CPU_NS);
	return cpu_ns;
}

static void assert_holds(const struct model *model, uint64_t seconds, uint64_t gaps)
{
	ck_assert_uint_eq(total_cpu_ns(model), seconds * CPU_PER_SECOND_NS);
	ck_assert_uint_eq(model->loss.lost.processes, seconds);
	ck_assert_uint_eq(model->loss.drops[DROP_RING_FULL], seconds);
	ck_assert_uint_eq(model->loss.gaps, gaps);
}

static const struct process *server_of(const struct model *model)
{
	const struct process *server =
		model_find(model, (struct process_id){ BUILDER_START_NS, 11 });

	ck_assert_ptr_nonnull(server);
	return server;
}

static void overwrite(const char *path, off_t offset, const char *text)
{
	CLEANUP_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

	ck_assert_int_eq(pwrite(fd, text, strlen(text), offset), strlen(text));
}

static off_t size_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return status.st_size;
}

START_TEST(each_file_reads_alone)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();

	record((struct store_options){ directory }, 350);
	for (size_t index = 0; index < 4; index++) {
		CLEANUP(model_freep) struct model *model = load_file(directory, index);
		const struct process *server = server_of(model);

		assert_holds(model, index < 3 ? 100 : 50, 0);
		ck_assert_uint_eq(model_start_ns(model), BUILDER_START_NS + SECONDS(100 * index));
		ck_assert_mem_eq(server->image->args->data, "/bin/server\0--port", 19);
		ck_assert_str_eq(server->cgroup->container->data, "web");
		ck_assert_str_eq(process_name(server->parent).data, "launcher");
		ck_assert_int_eq(process_exit_code(server->parent), 0);
		ck_assert_str_eq(model_user_name(model, server->uid).data, "ada");
	}
}
END_TEST

START_TEST(a_run_reads_as_one)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();

	record((struct store_options){ directory }, 350);
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });

	assert_holds(model, 350, 0);
	ck_assert_uint_eq(model->processes.count, 352);
	ck_assert_uint_eq(server_of(model)->execs, 1);
	ck_assert_uint_eq(server_of(model)->children, 350);
	ck_assert(model->has_end);
}
END_TEST

START_TEST(a_window_opens_only_its_files)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	const struct store_query windows[] = {
		{ directory, { INSTANT_OFFSET, SECONDS(150) }, { INSTANT_OFFSET, SECONDS(300) } },
		{ directory,
		  { INSTANT_WALL, BUILDER_UNIX_NS + SECONDS(100) },
		  { INSTANT_WALL, BUILDER_UNIX_NS + SECONDS(250) } },
	};

	record((struct store_options){ directory }, 350);
	overwrite(path_of(directory, 0), 0, "ruined");
	overwrite(path_of(directory, 3), 0, "ruined");
	for (size_t at = 0; at < ARRAY_SIZE(windows); at++) {
		CLEANUP(model_freep) struct model *model = load(windows[at]);

		assert_holds(model, 150, 0);
		ck_assert_uint_eq(server_of(model)->children, 150);
	}
	assert_refused((struct store_query){ directory }, "-k skips this file");
	assert_refused((struct store_query){ directory, .until = { INSTANT_WALL, 1 } },
		       "it begins at");
}
END_TEST

START_TEST(limits_delete_only_its_own_files)
{
	static const char *const strangers[] = { "build.ptally", "1-20200101T000000.000000Z.ptally",
						 "00000001-20200101T000000.000000Z.ptally.bak" };
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct daemon daemon;

	ck_assert_int_eq(chdir(directory), 0);
	for (size_t at = 0; at < ARRAY_SIZE(strangers); at++)
		overwrite(strangers[at], 0, "mine");
	ck_assert_int_eq(symlink("build.ptally", "00000000-20200101T000000.000000Z.ptally"), 0);
	record((struct store_options){ directory }, 2050);
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });

	assert_holds(model, 850, 0);
	start(&daemon,
	      (struct store_options){ directory, .retain_bytes = MIB(1) / 4,
				      .retain_ns = UINT64_MAX },
	      "a", 3000, 3000);
	for (uint32_t step = 0; step < 30; step++) {
		uint64_t size_bytes = 0;

		run_for(&daemon, 1000);
		CLEANUP(store_files_done) struct store_files files = files_of(directory);

		VECTOR_FOR_EACH(file, &files.all)
			size_bytes += file->size_bytes;
		ck_assert_uint_le(size_bytes, MIB(1) / 4);
		ck_assert_uint_eq(size_bytes, store_status(daemon.store).size_bytes);
	}
	ck_assert_uint_gt(store_status(daemon.store).size_bytes, MIB(1) / 8);
	CLEANUP(store_files_done) struct store_files kept = files_of(directory);

	ck_assert_uint_lt(kept.all.count, 30 * 1000 / 600);
	stop(&daemon);
	for (size_t at = 0; at < ARRAY_SIZE(strangers); at++)
		ck_assert_int_eq(size_of(strangers[at]), 4);
	ck_assert_int_eq(size_of("00000000-20200101T000000.000000Z.ptally"), 4);
}
END_TEST

/* Running out of descriptors stops it as a full disk does, which the live tests bring about. */
START_TEST(an_outage_is_a_visible_hole)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct rlimit limit;
	struct daemon daemon;

	getrlimit(RLIMIT_NOFILE, &limit);
	start(&daemon, (struct store_options){ directory }, "a", 0, 0);
	const struct process_info doomed = builder_fork(&daemon.builder, 12, &daemon.server, 0);

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	while (daemon.second < 119)
		run_for(&daemon, 1);
	builder_exit(&daemon.builder, &doomed, SECONDS(119), MS(5), 0);
	ck_assert_int_eq(store_status(daemon.store).error, -EMFILE);
	setrlimit(RLIMIT_NOFILE, &limit);
	run_for(&daemon, 31);
	ck_assert_int_eq(store_status(daemon.store).error, 0);
	ck_assert_uint_eq(store_status(daemon.store).outages, 1);
	stop(&daemon);
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });

	assert_holds(model, 130, 1);
	ck_assert(!process_is_alive_at(model_find(model, doomed.id),
				       BUILDER_START_NS + SECONDS(110)));
	ck_assert(process_is_alive_at(server_of(model), BUILDER_START_NS + SECONDS(140)));
}
END_TEST

START_TEST(a_restart_leaves_a_torn_file_alone)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct failure failure = { "" };
	struct daemon daemon;
	struct store *second;

	record((struct store_options){ directory }, 150);
	const off_t torn_bytes = size_of(path_of(directory, 1)) - 20;

	ck_assert_int_eq(truncate(path_of(directory, 1), torn_bytes), 0);
	/* After a power cut, a file can end in zeros. */
	ck_assert_int_eq(truncate(path_of(directory, 1), torn_bytes + 4096), 0);
	start(&daemon, (struct store_options){ directory }, "a", 200, 200);
	ck_assert_int_eq(store_open(&(struct store_options){ directory }, NULL, &second, &failure),
			 -EBUSY);
	run_for(&daemon, 30);
	stop(&daemon);
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });

	ck_assert_int_eq(size_of(path_of(directory, 1)), torn_bytes + 4096);
	assert_holds(model, 130, 1);
	ck_assert_uint_eq(server_of(model)->children, 130);
	ck_assert_uint_eq(server_of(model)->threads, 1);
}
END_TEST

/* The second boot has the same pids, start times and cgroup numbers as the first. */
START_TEST(a_reboot_joins_nothing)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct daemon daemon;

	record((struct store_options){ directory }, 150);
	start(&daemon, (struct store_options){ directory, .retain_ns = SECONDS(8000) }, "b", 0,
	      2000);
	run_for(&daemon, 30);
	stop(&daemon);
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });
	const struct process *last = *vector_last(&model->processes);

	assert_holds(model, 180, 1);
	ck_assert_uint_eq(model->processes.count, 184);
	ck_assert_uint_eq(last->parent->children, 30);
	ck_assert_str_eq(last->cgroup->path->data, "/other");
	ck_assert_str_eq(server_of(model)->cgroup->container->data, "web");
	ck_assert_uint_eq(model_unix_ns(model, last->id.start_ns), BUILDER_UNIX_NS + MS(2029200));

	CLEANUP(model_freep)
	struct model *window = load((struct store_query){
		directory, { INSTANT_OFFSET, SECONDS(140) }, { INSTANT_OFFSET, SECONDS(2010) } });

	assert_holds(window, 20, 1);
}
END_TEST

START_TEST(damage_inside_a_file_needs_keep_going)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();

	assert_refused((struct store_query){ directory }, "no store");
	record((struct store_options){ directory }, 250);
	/* This lies in the keyframe, which is the second chunk. */
	overwrite(path_of(directory, 1), 150, "ruined");
	assert_refused((struct store_query){ directory }, "use -k");
	CLEANUP(model_freep)
	struct model *model = load((struct store_query){ directory, .keeps_going = true });

	ck_assert_uint_eq(total_cpu_ns(model), 250 * CPU_PER_SECOND_NS);
	ck_assert_uint_gt(model->loss.skipped_bytes, 0);
}
END_TEST

struct slow_reader {
	const char *directory;
	struct model *model;
	size_t doomed_count;
};

/* It deletes the oldest files at its first event, as retention does while a reader is held up. */
static int take_slowly(void *context, const struct event *event)
{
	struct slow_reader *reader = context;

	for (; reader->doomed_count; reader->doomed_count--)
		ck_assert_int_eq(unlink(path_of(reader->directory, 0)), 0);
	return model_apply(reader->model, event);
}

static struct model *load_slowly(const char *directory, size_t doomed_count)
{
	struct slow_reader reader = { directory,
				      model_new(&(struct model_options){ .keep = UINT32_MAX }),
				      doomed_count };
	const struct event_sink sink = { .handle = take_slowly, .context = &reader };
	struct failure failure = { "" };

	ck_assert_msg(store_read(&(struct store_query){ directory }, sink, &failure) == 0, "%s",
		      failure.text);
	ck_assert_int_eq(model_finish(reader.model), 0);
	return reader.model;
}

START_TEST(a_slow_reader_gets_files_that_are_deleted_meanwhile)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();

	record((struct store_options){ directory }, 350);
	CLEANUP(model_freep) struct model *model = load_slowly(directory, 4);

	assert_holds(model, 350, 0);
}
END_TEST

/* With 32 descriptors it holds the first file and 16 more. These files last 10 s each. */
START_TEST(a_reader_short_of_descriptors_says_what_was_deleted)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct daemon daemon;
	char log[1024] = "";

	for (uint32_t run = 0; run < 24; run++) {
		start(&daemon, (struct store_options){ directory }, "a", 10 * run, 10 * run);
		run_for(&daemon, 10);
		stop(&daemon);
	}
	const int log_fd = memfd_create("log", 0);

	dup2(log_fd, STDERR_FILENO);
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }), 0);
	CLEANUP(model_freep) struct model *model = load_slowly(directory, 24);

	ck_assert_uint_eq(total_cpu_ns(model), 170 * CPU_PER_SECOND_NS);
	ck_assert(!model->has_end);
	ck_assert_int_gt(pread(log_fd, log, sizeof(log) - 1, lseek(log_fd, -200, SEEK_END)), 0);
	ck_assert_msg(strstr(log, "was deleted while"), "%s", log);
}
END_TEST

static void run_job_as(struct daemon *daemon, uint32_t uid)
{
	const uint64_t at_ns = SECONDS(daemon->second);
	struct process_info job = make_process_info(200 + uid % 1000, &daemon->server, at_ns);

	job.uid = uid;
	builder_exec(&daemon->builder, &job, at_ns, "/bin/job");
	builder_exit(&daemon->builder, &job, at_ns, 0, 0);
}

static void name_user(struct daemon *daemon, uint32_t uid, const char *name)
{
	builder_send(&daemon->builder,
		     (struct event){ EVENT_USER, BUILDER_START_NS + SECONDS(daemon->second),
				     .user = { uid, bytes_of(name) } });
}

static int count_names(void *count, const struct event *event)
{
	*(uint32_t *)count += event->kind == EVENT_USER;
	return 0;
}

/* One name comes within the first file, one in the second, and one in the third. */
START_TEST(each_file_names_its_users_once_however_late)
{
	static const char *const names[] = { "root", "bob", "eve" };
	CLEANUP(scratch_remove) char *directory = scratch_create();
	struct daemon daemon;

	start(&daemon, (struct store_options){ directory }, "a", 0, 0);
	for (uint32_t second = 0; second < 350; second++) {
		run_job_as(&daemon, second % 3 * 65536);
		if (second % 100 == 50)
			name_user(&daemon, second / 100 * 65536, names[second / 100]);
		run_for(&daemon, 1);
	}
	stop(&daemon);
	for (size_t index = 0; index < 4; index++) {
		CLEANUP(model_freep) struct model *model = load_file(directory, index);
		CLEANUP_CLOSE int fd = open(path_of(directory, index), O_RDONLY);
		uint32_t count = 0;
		const struct event_sink counter = { .handle = count_names, .context = &count };
		struct reader_summary summary;
		struct failure failure;

		assert_holds(model, index < 3 ? 100 : 50, 0);
		for (uint32_t user = 0; user < 3; user++)
			ck_assert_str_eq(model_user_name(model, user * 65536).data, names[user]);
		ck_assert_int_eq(recording_read(fd, counter, false, &summary, &failure), 0);
		/* The fourth is the server's user. */
		ck_assert_uint_eq(count, 4);
	}
	CLEANUP(model_freep) struct model *model = load((struct store_query){ directory });

	assert_holds(model, 350, 0);
}
END_TEST

static size_t count_files(const char *directory)
{
	CLEANUP(store_files_done) struct store_files files = files_of(directory);

	return files.all.count;
}

/* Only late events arrive, so one of them ends the file. */
START_TEST(a_late_event_does_not_backdate_a_file)
{
	CLEANUP(scratch_remove) char *directory = scratch_create();
	const struct store_options options = { directory, .retain_bytes = MIB(4) };
	struct daemon daemon;
	uint64_t noise = 1;
	bool has_asked = false;

	start(&daemon, options, "a", 0, 0);
	run_for(&daemon, 20);
	ck_assert(!store_awaits_sweep(daemon.store, UINT64_MAX));
	for (int round = 0; round < 100 && count_files(directory) < 2; round++) {
		uint64_t path[500];

		for (int event = 0; event < 10; event++) {
			for (size_t at = 0; at < ARRAY_SIZE(path); at++)
				path[at] = noise = hash_pair(noise, at);
			builder_send(&daemon.builder,
				     (struct event){
					     EVENT_WRITE, BUILDER_START_NS + SECONDS(5),
					     daemon.server,
					     .write = { { (const char *)path, sizeof(path) } } });
			has_asked |= store_awaits_sweep(daemon.store, UINT64_MAX);
		}
		await_disk(&daemon);
	}
	stop(&daemon);
	CLEANUP(store_files_done) struct store_files files = files_of(directory);

	ck_assert(has_asked);
	ck_assert_uint_eq(files.all.count, 2);
	ck_assert_uint_ge(files.all.items[1].unix_ns - files.all.items[0].unix_ns, SECONDS(19));
}
END_TEST

TEST_SUITE(store, a_late_event_does_not_backdate_a_file, each_file_reads_alone, a_run_reads_as_one,
	   a_window_opens_only_its_files, limits_delete_only_its_own_files,
	   an_outage_is_a_visible_hole, a_restart_leaves_a_torn_file_alone, a_reboot_joins_nothing,
	   damage_inside_a_file_needs_keep_going,
	   a_slow_reader_gets_files_that_are_deleted_meanwhile,
	   a_reader_short_of_descriptors_says_what_was_deleted,
	   each_file_names_its_users_once_however_late);
