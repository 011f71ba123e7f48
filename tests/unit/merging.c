/* A model that merges ended processes must give the same answers as one that keeps them all. */
#include "analysis/activity.h"
#include "analysis/build/args_summary.h"
#include "analysis/build/inner_processes.h"
#include "analysis/footprint.h"
#include "event_builder.h"
#include "view/report/report.h"
#include "view/stacks/stacks.h"
#include "view/tree/tree.h"

enum {
	DIRECTORIES = 40,
	JOBS_PER_DIRECTORY = 100
};

struct build {
	struct event_builder builder;
	uint64_t random;
	uint64_t now_ns;
	uint32_t pid;
};

static uint64_t noise(struct build *build, uint64_t below)
{
	return next_random(&build->random) % below;
}

static struct process_info start(struct build *build, const struct process_info *parent,
				 const char *format, uint32_t number)
{
	struct process_info process =
		builder_fork(&build->builder, ++build->pid, parent, build->now_ns += 1000);
	char command[128];

	snprintf(command, sizeof(command), format, number, number);
	builder_exec_after(&build->builder, &process, build->now_ns += 1000, command, 500);
	return process;
}

/* The process works for a while, and ends. A few work for seconds, and a few fail. */
static void finish(struct build *build, const struct process_info *process)
{
	const uint64_t cpu_ns = 1000 + noise(build, noise(build, 500) ? MS(9) : MS(9000));
	struct event last = make_usage_event(process, build->now_ns += cpu_ns, cpu_ns);

	builder_send(&build->builder,
		     (struct event){ EVENT_EXIT, last.time_ns, *process,
				     .exit = { last.time_ns, 4096 * (1 + noise(build, 90000)),
					       noise(build, 400) ? 0 : 256 } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	last.usage.counters.value[COUNTER_WRITE_BYTES] = 4096 * noise(build, 9);
	builder_send(&build->builder, last);
}

static void run(struct build *build, const struct process_info *parent, const char *format,
		uint32_t number)
{
	const struct process_info process = start(build, parent, format, number);

	finish(build, &process);
}

/* With -pipe, the assembler sleeps while the compiler works, so it must stay in the table. */
static void compile_through_pipe(struct build *build, const struct process_info *shell,
				 uint32_t job)
{
	const struct process_info ccache = start(build, shell, "ccache gcc -pipe -c p%u.c", job);
	const struct process_info gcc = start(build, &ccache, "gcc -pipe -c p%u.c", job);
	const struct process_info assembler = start(build, &gcc, "as -o p%u.o", job);

	run(build, &gcc, "cc1 p%u.c", job);
	build->now_ns += MS(200);
	finish(build, &assembler);
	finish(build, &gcc);
	finish(build, &ccache);
}

/* Most jobs compile one source. Some compile two with one driver, and some run other programs. */
static void run_job(struct build *build, const struct process_info *make, uint32_t job)
{
	const struct process_info shell = start(build, make, "sh -c job%u", job);
	const uint64_t shape = noise(build, 10);

	if (shape == 3) {
		compile_through_pipe(build, &shell, job);
	} else if (shape > 1) {
		const struct process_info gcc = start(
			build, &shell, shape == 2 ? "gcc -c f%u.c g%u.c" : "gcc -c f%u.c", job);

		run(build, &gcc, "cc1 f%u.c", job);
		run(build, &gcc, "as -o f%u.o /tmp/t.s", job);
		if (shape == 2) {
			run(build, &gcc, "cc1 g%u.c", job);
			run(build, &gcc, "as -o g%u.o /tmp/t.s", job);
		}
		finish(build, &gcc);
	} else if (shape == 1) {
		run(build, &shell, "python3 generate%u.py", job);
	}
	finish(build, &shell);
}

/* Every fifth directory's make calls exec after its jobs, which moves them all to another stack. */
static struct model *model_of_build(struct model_options options, bool merges)
{
	options.merging.kind = merges ? options.merging.kind : MERGE_NONE;
	options.merging.after_processes = 50;
	options.is_read_at_end = merges;
	struct build build = { builder_begin(&options, 0), RANDOM_SEED };
	const struct process_info top = start(&build, NULL, "make -j%u", 1);

	builder_send(&build.builder, (struct event){ EVENT_ROOT, top.id.start_ns, .root = top.id });
	for (uint32_t directory = 0; directory < DIRECTORIES; directory++) {
		struct process_info make = start(&build, &top, "make -C d%u", directory);

		for (uint32_t job = 0; job < JOBS_PER_DIRECTORY; job++)
			run_job(&build, &make, directory * JOBS_PER_DIRECTORY + job);
		if (directory % 5 == 4)
			builder_exec(&build.builder, &make, build.now_ns += 1000, "gmake again");
		finish(&build, &make);
	}
	finish(&build, &top);
	return builder_end(&build.builder, build.now_ns);
}

/* Prints both models, and returns what the whole one gave. The other's is the captured text. */
static char *print_both(struct model_options options, void (*print)(const struct model *),
			size_t most_percent)
{
	CLEANUP(model_freep) struct model *whole = model_of_build(options, false);
	CLEANUP(model_freep) struct model *merged = model_of_build(options, true);

	ck_assert_uint_lt(merged->processes.count * 100, whole->processes.count * most_percent);
	print(whole);
	char *expected = strdup(captured_text());

	print(merged);
	return expected;
}

static void print_stacks(const struct model *model)
{
	CLEANUP(trie_done)
	struct trie trie = { .rules = { (enum metric)model->options.merging.counter,
					.keeps_values = true } };

	ck_assert(trie_add(&trie, model, NULL) == 0 && trie_finish(&trie) == 0);
	ck_assert_int_eq(render_stacks_json(capture_output(200).file,
					    &(struct stacks_view){ &trie, &(struct sources){ 0 } }),
			 0);
}

START_TEST(stacks_are_the_same)
{
	const enum metric wanted[] = { METRIC_CPU, METRIC_WRITE };

	for (size_t at = 0; at < ARRAY_SIZE(wanted); at++) {
		CLEANUP_FREE char *expected = print_both(
			trie_model_options(&(struct trie_rules){ wanted[at] }), print_stacks, 20);

		ck_assert_ptr_nonnull(strstr(expected, "gmake"));
		ck_assert(!strcmp(captured_text(), expected));
	}
}
END_TEST

static void print_tree(const struct model *model)
{
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	const struct output output = capture_output(200);

	ck_assert_int_eq(subtree_build(model, model->processes.items[0], &tree), 0);
	ck_assert_int_eq(
		render_tree_table(&output, &(struct tree_view){ &tree, NULL, UINT64_MAX, true }),
		0);
}

/* A line may lack the name of its costliest work, but must never give another. */
START_TEST(a_tree_is_the_same)
{
	CLEANUP_FREE char *expected =
		print_both((struct model_options){ MODEL_KEEP_ARGS, .merging = tree_table_merging(),
						   .args_truncation = args_summary_truncation() },
			   print_tree, 25);
	struct bytes got = bytes_of(captured_text());
	struct bytes want = bytes_of(expected);
	size_t named = 0;

	for (struct bytes a, b; bytes_split(&want, '\n', &b);) {
		ck_assert(bytes_split(&got, '\n', &a));
		ck_assert_msg(bytes_equal(a, b) || (bytes_start_with(b, a) &&
						    !strncmp(b.data + a.length, " [most", 6)),
			      "%s\ninstead of\n%s", captured_text(), expected);
		named += bytes_contain(a, "cc1") && bytes_contain(a, "[most");
	}
	ck_assert_uint_eq(got.length, 0);
	ck_assert_uint_ge(named, 1);
}
END_TEST

static void print_report(const struct model *model)
{
	CLEANUP(report_done) struct report report = { 0 };

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_int_eq(render_report_json(capture_output(200).file, &report), 0);
}

static struct model_options report_options(void)
{
	return (struct model_options){ GRAPH_KEEP, .merging = inner_process_merging(),
				       .args_truncation = args_summary_truncation(),
				       .observers = { activity_observer(), footprint_observer() },
				       .is_read_at_end = true };
}

static void assert_captured_report_is(const char *expected)
{
	json_t *want = json_loads(expected, 0, NULL);
	json_t *got = captured_json();
	const char *key;
	json_t *value;

	ck_assert_uint_gt(json_array_size(json_object_get(want, "programs")), 3);
	json_object_foreach(want, key, value)
		ck_assert_msg(json_equal(value, json_object_get(got, key)),
			      "%s differs:\n%.900s\n%.900s", key,
			      json_dumps(value, JSON_ENCODE_ANY),
			      json_dumps(json_object_get(got, key), JSON_ENCODE_ANY));
	json_decref(want);
}

START_TEST(a_report_is_the_same)
{
	CLEANUP_FREE char *expected = print_both(report_options(), print_report, 70);

	assert_captured_report_is(expected);
}
END_TEST

enum {
	BRIEF_JOBS = 3900,
	REDIRECTED_JOBS = BRIEF_JOBS / 10
};

/*
 * Each job takes 5 ms, of which the shell has up to one. The sweeps come at the given interval,
 * although they announce one of 250 ms.
 */
static struct model *model_of_brief_jobs(bool merges, uint64_t interval_ns)
{
	struct model_options options = report_options();

	options.merging.kind = merges ? MERGE_INNER : MERGE_NONE;
	options.merging.after_processes = 50;
	struct build build = { builder_begin(&options, CAPTURE_FOOTPRINT), RANDOM_SEED };
	const struct process_info make = start(&build, NULL, "make -j%u", 1);

	builder_send(&build.builder,
		     (struct event){ EVENT_ROOT, make.id.start_ns, .root = make.id });
	for (uint32_t job = 0; job < BRIEF_JOBS; job++) {
		build.now_ns = MS(1 + 5 * job);
		if (MS(5 * job) % interval_ns == 0)
			builder_send(&build.builder,
				     (struct event){ EVENT_SWEEP, BUILDER_START_NS + build.now_ns,
						     .sweep.interval_ns = MS(250) });
		const struct process_info shell =
			start(&build, &make, job % 10 ? "sh -c job%u" : "sh -c job%u>log", job);
		const struct process_info gcc = start(&build, &shell, "gcc -c f%u.c", job);
		const struct process_info cc1 = start(&build, &gcc, "cc1 f%u.c", job);

		builder_exit(&build.builder, &cc1, build.now_ns += MS(3), MS(3), 0);
		builder_exit(&build.builder, &gcc, build.now_ns += MS(1) / 2, MS(1) / 2, 0);
		builder_exit(&build.builder, &shell, build.now_ns += MS(1),
			     MS(1) - noise(&build, MS(1) / 4), 0);
	}
	builder_exit(&build.builder, &make, build.now_ns += MS(1), MS(1), 0);
	return builder_end(&build.builder, build.now_ns);
}

static size_t count_named(const struct model *model, const char *name, uint64_t born_from_ns)
{
	size_t count = 0;

	VECTOR_FOR_EACH(process, &model->processes)
		count += bytes_equal(process_name(*process), bytes_of(name)) &&
			 (*process)->id.start_ns >= BUILDER_START_NS + born_from_ns;
	return count;
}

START_TEST(merged_shells_still_count_as_tiny_processes)
{
	CLEANUP(model_freep) struct model *whole = model_of_brief_jobs(false, MS(250));
	CLEANUP(model_freep) struct model *merged = model_of_brief_jobs(true, MS(250));

	ck_assert_uint_ge(count_named(merged, "sh", 0), REDIRECTED_JOBS);
	ck_assert_uint_lt(count_named(merged, "sh", 0), REDIRECTED_JOBS + BRIEF_JOBS / 10);
	print_report(whole);
	CLEANUP_FREE char *expected = strdup(captured_text());

	ck_assert_ptr_nonnull(strstr(expected, "swarm"));
	print_report(merged);
	assert_captured_report_is(expected);
}
END_TEST

/* Only the next sweep shows whether they were in the peak of memory. The last one is at 16 s. */
START_TEST(those_since_the_last_sweep_stay)
{
	CLEANUP(model_freep) struct model *model = model_of_brief_jobs(true, MS(4000));

	ck_assert_uint_eq(count_named(model, "cc1", MS(16000)), BRIEF_JOBS - 16000 / 5);
	ck_assert_uint_lt(count_named(model, "cc1", 0), BRIEF_JOBS * 3 / 4);
}
END_TEST

START_TEST(a_driver_keeps_all_of_its_children_or_none)
{
	CLEANUP(model_freep) struct model *model = model_of_build(report_options(), true);
	size_t drivers_with[5] = { 0 };

	VECTOR_FOR_EACH(process, &model->processes) {
		ck_assert_uint_ne((*process)->image->args_hash, 0);
		if (bytes_equal(process_name(*process), bytes_of("gcc")))
			drivers_with[MIN((*process)->children, 4U)]++;
	}
	ck_assert_uint_gt(drivers_with[0], 1000);
	ck_assert_uint_eq(drivers_with[1], 0);
	ck_assert_uint_gt(drivers_with[2], 300);
}
END_TEST

/*
 * A shell's arguments are at first only copied, in case it is merged. Of these shells, one in three
 * redirects at the end of a long command, and one in three executes the driver itself.
 */
START_TEST(a_shell_that_stays_has_its_arguments_hashed_and_truncated)
{
	enum {
		JOBS = 6000,
		PADDING = 400
	};
	struct model_options options = report_options();

	options.merging.after_processes = 50;
	options.args_truncation.after_bytes = 0;
	struct build build = { builder_begin(&options, 0), RANDOM_SEED };
	const struct process_info make = start(&build, NULL, "make -j%u", 1);

	for (uint32_t job = 0; job < JOBS; job++) {
		struct process_info shell =
			builder_fork(&build.builder, ++build.pid, &make, build.now_ns += 1000);
		char command[2 * PADDING];

		snprintf(command, sizeof(command), "sh -c %0*u%s", PADDING, job,
			 job % 3 == 1 ? ">log" : "");
		builder_exec(&build.builder, &shell, build.now_ns += 1000, command);
		if (job % 3 == 2) {
			builder_exec(&build.builder, &shell, build.now_ns += 1000, "gcc -c a.c");
		} else {
			const struct process_info gcc = start(&build, &shell, "gcc -c f%u.c", job);
			const struct process_info cc1 = start(&build, &gcc, "cc1 f%u.c", job);

			builder_exit(&build.builder, &cc1, build.now_ns += MS(3), MS(3), 0);
			builder_exit(&build.builder, &gcc, build.now_ns += MS(1), MS(1), 0);
		}
		builder_exit(&build.builder, &shell, build.now_ns += MS(1), MS(1) / 2, 0);
	}
	builder_exit(&build.builder, &make, build.now_ns += MS(1), MS(1), 0);
	CLEANUP(model_freep) struct model *model = builder_end(&build.builder, build.now_ns);
	size_t shells = 0;

	VECTOR_FOR_EACH(process, &model->processes) {
		for (const struct image *image = (*process)->image; image;
		     image = image->previous) {
			ck_assert_uint_ne(image->args_hash, 0);
			ck_assert_uint_lt(image_args(image).length, PADDING);
			shells += bytes_is(image_name(image), "sh");
		}
	}
	ck_assert_uint_ge(shells, 2 * JOBS / 3);
	ck_assert_uint_lt(shells, 5 * JOBS / 6);
}
END_TEST

/* Each parent is first heard of after its child, which therefore comes first in the table. */
START_TEST(a_parent_that_is_seen_late_stays)
{
	struct model_options options = trie_model_options(&(struct trie_rules){ METRIC_CPU });

	options.merging.after_processes = 50;
	struct build build = { builder_begin(&options, 0), RANDOM_SEED };
	const struct process_info top = start(&build, NULL, "make -j%u", 1);

	for (uint32_t job = 0; job < 2000; job++) {
		struct process_info shell =
			make_process_info(++build.pid, &top, build.now_ns += 1000);
		const struct process_info child = start(&build, &shell, "cc1 f%u.c", job);

		builder_send(&build.builder,
			     (struct event){ EVENT_PROCESS, shell.id.start_ns, shell });
		builder_exec(&build.builder, &shell, build.now_ns += 1000, "sh -c job");
		finish(&build, &child);
		finish(&build, &shell);
	}
	finish(&build, &top);
	CLEANUP(model_freep) struct model *model = builder_end(&build.builder, build.now_ns);
	size_t children = 0;

	VECTOR_FOR_EACH(process, &model->processes)
		if (bytes_equal(process_name(*process), bytes_of("cc1"))) {
			ck_assert_uint_eq((*process)->parent->id.pid + 1, (*process)->id.pid);
			children++;
		}
	ck_assert_uint_eq(children, 2000);
}
END_TEST

TEST_SUITE(merging, stacks_are_the_same, a_tree_is_the_same, a_report_is_the_same,
	   merged_shells_still_count_as_tiny_processes, those_since_the_last_sweep_stay,
	   a_driver_keeps_all_of_its_children_or_none,
	   a_shell_that_stays_has_its_arguments_hashed_and_truncated,
	   a_parent_that_is_seen_late_stays);
