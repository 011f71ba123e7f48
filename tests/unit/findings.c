/* Each fault is planted in a build on 4 CPUs, and read back from the report. */
#include <signal.h>

#include "analysis/activity.h"
#include "analysis/build/args_summary.h"
#include "fixture.h"
#include "view/report/report.h"

/* Four compilations that fill the CPUs from `from` to `to`. */
#define BUSY(name, from, to)                                                                       \
	{ 1, "gcc -c " name "1.c", from, to, (to) - (from) },                                      \
		{ 1, "gcc -c " name "2.c", from, to, (to) - (from) },                              \
		{ 1, "gcc -c " name "3.c", from, to, (to) - (from) },                              \
	{                                                                                          \
		1, "gcc -c " name "4.c", from, to, (to) - (from)                                   \
	}

#define WITH_ACTIVITY                                                                              \
	(&(struct model_options){ .keep = MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES,                     \
				  .observers = { activity_observer() } })

typedef int renderer(const struct output *output, const struct report *report);

static int render_json(const struct output *output, const struct report *report)
{
	return render_report_json(output->file, report);
}

static const char *rendered(const struct model *model, renderer *render, size_t columns)
{
	CLEANUP(report_done) struct report report = { 0 };
	const struct output output = capture_output(columns);

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_int_eq(render(&output, &report), 0);
	return captured_text();
}

/* Frees the model. Each finding is expected as its kind and its first evidence. */
static json_t *assert_findings(struct model *model, const char *expected)
{
	CLEANUP(buffer_done) struct buffer found = { 0 };

	rendered(model, render_json, SIZE_MAX);
	model_free(model);
	json_t *findings = json_object_get(captured_json(), "findings");

	ck_assert(json_is_array(findings));
	for (size_t at = 0; at < json_array_size(findings); at++) {
		json_t *finding = json_array_get(findings, at);
		json_t *evidence = json_array_get(json_object_get(finding, "evidence"), 0);

		buffer_printf(&found, "%s%s: %s", at ? "; " : "",
			      json_string_value(json_object_get(finding, "kind")),
			      json_string_value(json_object_get(evidence, "text")));
	}
	ck_assert_str_eq(buffer_string(&found), expected);
	return json_array_get(findings, 0);
}

static void assert_about(json_t *finding, const char *key, uint64_t expected_ns)
{
	const json_int_t value = json_integer_value(json_object_get(finding, key));

	ck_assert_msg(llabs(value - (json_int_t)expected_ns) < (json_int_t)MS(50), "%s is %lld",
		      key, value);
}

START_TEST(a_clean_build_has_none)
{
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "make -j4", 0, 6200, 20 },
				{ 1, "gcc -x c /dev/null", 0, 10, 8, .status = 1 << 8 },
				BUSY("a", 10, 3000), BUSY("b", 3001, 6000),
				{ 1, "ld -o app", 6001, 6190, 180 }),
			"");
}
END_TEST

START_TEST(one_core_is_found)
{
	json_t *finding =
		assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "make", 0, 50000 }, BUSY("a", 0, 30000),
					{ 1, "ld -o app", 30000, 50000, 20000 }),
				"serial: ld app (20.0s)");

	assert_about(finding, "start_ns", BUILDER_START_NS + MS(30000));
	assert_about(finding, "stake_ns", MS(15000));
}
END_TEST

static struct model *with_other_load(struct model *model, uint32_t delay_ms)
{
	model->cpu_supply.delay_by_other_ns = MS(delay_ms);
	return model;
}

static struct finding finding_of(struct model *model, enum finding_kind kind)
{
	struct report report;
	struct finding found = { .kind = FINDING_KINDS };

	ck_assert_int_eq(report_build(model, &report), 0);
	for (size_t at = 0; at < report.findings.count; at++)
		if (report.findings.items[at].kind == kind)
			found = report.findings.items[at];
	report_done(&report);
	model_free(model);
	ck_assert_int_eq(found.kind, kind);
	return found;
}

/* Each step waits for a CPU four times as long as it runs. */
START_TEST(other_load_does_not_raise_a_stake)
{
	struct model *lone = FIXTURE(NULL, { 0, "make -j4", 0, 15000 },
				     { 1, "gcc -c a.c", 0, 10000, 2000, 8000 },
				     { 1, "ld -o app", 10000, 15000, 1000, 4000 });
	struct model *twice = FIXTURE(NULL, { 0, "make -j4", 0, 5000 },
				      { 1, "cc1 a.c -o 1.s", 0, 5000, 1000, 4000 },
				      { 1, "cc1 a.c -o 2.s", 0, 5000, 1000, 4000 });

	ck_assert_uint_eq(finding_of(with_other_load(lone, 12000), FINDING_SERIAL).stake_ns,
			  MS(2250));
	ck_assert_uint_eq(finding_of(with_other_load(twice, 4000), FINDING_DUPLICATE_WORK).stake_ns,
			  0);
}
END_TEST

START_TEST(a_serial_script_is_blamed_not_its_brief_steps)
{
	struct fixture_job jobs[46] = { { 0, "make", 0, 4000 },
					BUSY("a", 0, 2000),
					{ 1, "configure", 2000, 4000 } };

	for (uint32_t at = 0; at < 40; at++)
		jobs[6 + at] =
			(struct fixture_job){ 6, "check", 2000 + 50 * at, 2050 + 50 * at, 50 };
	assert_findings(fixture_model(WITH_ACTIVITY, jobs, ARRAY_SIZE(jobs)),
			"serial: configure (2.00s)");
}
END_TEST

static void assert_configure_remedy(const char *command, const char *expected, const char *remedy)
{
	json_t *finding = assert_findings(
		FIXTURE(NULL, { 0, "sh -c x", 0, 3400 }, { 1, command, 0, 3000, 3000 },
			{ 1, "make -j4", 3001, 3400 }, { 3, "cc -c a.c", 3002, 3300, 298 }),
		expected);

	assert_about(finding, "stake_ns", MS(3000));
	ck_assert_str_eq(json_string_value(json_object_get(finding, "remedy")), remedy);
}

START_TEST(configuring_is_found_and_not_split)
{
	assert_configure_remedy("sh configure", "configure: configure (3.00s)",
				"Keep the configured tree, or use configure -C.");
	assert_configure_remedy("sh configure -C", "configure: configure -C (3.00s)",
				"Keep the configured tree.");
	assert_configure_remedy("perl autoreconf -i", "configure: autoreconf -i (3.00s)",
				"Keep the configured tree.");
	assert_findings(FIXTURE(NULL, { 0, "sh -c x", 0, 4000 },
				{ 1, "sh autogen.sh", 0, 2000, 2000 },
				{ 1, "sh configure", 2001, 4000, 1999 }),
			"");
}
END_TEST

START_TEST(a_build_without_jobs_is_told_of_j)
{
	json_t *finding = assert_findings(
		FIXTURE(WITH_ACTIVITY, { 0, "make", 0, 3300 }, { 1, "cc -c a.c", 0, 1000, 1000 },
			{ 1, "cc -c b.c", 1000, 2300, 1300 }, { 1, "cc -c c.c", 2300, 3300, 1000 }),
		"serial: make (3.30s)");

	ck_assert_str_eq(json_string_value(json_object_get(finding, "remedy")), "Use -j4.");
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "gzip big", 0, 3000, 3000 }), "");
}
END_TEST

START_TEST(any_times_and_lineage_are_safe)
{
	static const char *const commands[] = { "make", "gcc -c a.c", "cc a.c b.c", "sh -c x",
						"sleep 1" };
	static const uint32_t times_ms[] = { 0, 1, 40, 41, 900, 901, 5000, UINT32_MAX };
	unsigned int seed = 1;

	for (size_t round = 0; round < 150; round++) {
		struct fixture_job jobs[16];

		for (uint32_t at = 0; at < ARRAY_SIZE(jobs); at++) {
			const uint32_t dice = (uint32_t)rand_r(&seed);

			jobs[at] =
				(struct fixture_job){ at ? 1 + dice % at : 0,
						      commands[(dice >> 4) % ARRAY_SIZE(commands)],
						      times_ms[dice >> 8 & 7],
						      times_ms[dice >> 11 & 7],
						      times_ms[dice >> 14 & 7],
						      times_ms[dice >> 17 & 7],
						      (dice >> 20 & 1) << 8 };
		}
		CLEANUP(model_freep)
		struct model *model = fixture_model(WITH_ACTIVITY, jobs, ARRAY_SIZE(jobs));
		CLEANUP(report_done) struct report report = { 0 };

		ck_assert_int_eq(report_build(model, &report), 0);
		ck_assert_uint_le(report.graph.span_ns, report.graph.work_ns);
		for (size_t at = 0; at < report.findings.count; at++)
			ck_assert_uint_le(report.findings.items[at].stake_ns, report.wall_ns);
		rendered(model, round % 2 ? render_report_text : render_report_full, 80);
	}
}
END_TEST

START_TEST(waiting_is_told_from_a_daemon)
{
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "sh", 0, 3000 }, { 1, "sleep 3", 0, 3000 }),
			"idle: sleep 3 (3.00s)");
	json_t *finding = assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "sh", 0, 3000 },
						  { 1, "java GradleWrapperMain", 0, 3000, 100 }),
					  "daemon: GradleWrapperMain (3.00s)");

	ck_assert_ptr_nonnull(
		strstr(json_string_value(json_object_get(finding, "remedy")), "--include"));
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "sh", 0, 3000 },
				{ 1, "bazel build", 0, 3000, 100 },
				{ 0, "server", 0, 3000, 12000 }),
			"");
}
END_TEST

START_TEST(one_long_step_holds_the_build_up)
{
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "make", 0, 9000 }, BUSY("a", 0, 1000),
				{ 1, "rustc --crate-name huge", 1000, 9000, 16000 }),
			"long_step: rustc huge (8.00s)");
}
END_TEST

START_TEST(a_command_that_runs_again)
{
	json_t *finding =
		assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "make", 0, 3000 }, BUSY("a", 0, 1000),
					BUSY("a", 1000, 2000), BUSY("a", 2000, 3000)),
				"repeated: gcc a1.c (3 runs, 2.00s)");

	assert_about(finding, "time_ns", MS(8000));
	assert_about(finding, "stake_ns", MS(2000));
}
END_TEST

#define TEN_FLAGS " -Wall -Wall -Wall -Wall -Wall -Wall -Wall -Wall -Wall -Wall"
#define LONG(program, rest) program TEN_FLAGS TEN_FLAGS TEN_FLAGS " " rest

/* All that tells these commands apart lies beyond what is kept of them. */
START_TEST(truncated_arguments_give_the_same_findings)
{
	struct model_options options = { .keep = MODEL_KEEP_ARGS,
					 .args_truncation = args_summary_truncation() };

	for (int is_truncated = 0; is_truncated < 2; is_truncated++) {
		options.args_truncation.after_bytes = is_truncated ? 0 : UINT64_MAX;
		struct model *model = FIXTURE(&options, { 0, "make", 0, 3000 },
					      { 1, LONG("gcc", "-c a.c"), 0, 1000, 1000 },
					      { 1, LONG("gcc", "-c b.c"), 0, 1000, 1000 },
					      { 1, LONG("gcc", "-c a.c"), 1000, 3000, 2000 },
					      { 1, LONG("gcc", "-c c.c"), 1000, 3000, 2000 },
					      { 1, LONG("lint", "a"), 0, 500, 500 },
					      { 1, LONG("lint", "b"), 501, 3000, 2400 },
					      { 1, LONG("lint", "-"), 0, 500, 500 },
					      { 1, LONG("lint", "-"), 501, 3000, 2400 });

		ck_assert_int_eq(!!(model->processes.items[1]->image->flags & IMAGE_ARGS_TRUNCATED),
				 is_truncated);
		assert_about(assert_findings(model, "repeated: gcc a.c (2 runs, 2.00s)"), "time_ns",
			     MS(2000));
	}
}
END_TEST

START_TEST(a_lone_dash_is_found_wherever_it_is)
{
	struct text_pool texts = { 0 };

	for (size_t at = 1; at < 60; at++) {
		char args[64];

		memset(args, '-', sizeof(args));
		args[at] = args[sizeof(args) - 1] = '\0';
		ck_assert(image_names_input(&(struct image){
			.args = text_copy(&texts, (struct bytes){ args, sizeof(args) }) }));
		args[at + 2] = '\0';
		ck_assert(!image_names_input(&(struct image){
			.args = text_copy(&texts, (struct bytes){ args, sizeof(args) }) }));
	}
	text_pool_done(&texts);
}
END_TEST

START_TEST(a_dash_beside_a_source_is_input_only_as_an_operand)
{
	static const char to_output[] = "gcc\0-S\0a.c\0-o\0-";
	static const char from_input[] = "gcc\0a.c\0-x\0c\0-";
	struct text_pool texts = { 0 };
	struct image image = { .name = text_copy(&texts, bytes_of("gcc")) };

	image.args = text_copy(&texts, (struct bytes){ to_output, sizeof(to_output) });
	ck_assert(image_names_input(&image));
	image.args = text_copy(&texts, (struct bytes){ from_input, sizeof(from_input) });
	ck_assert(!image_names_input(&image));
	text_pool_done(&texts);
}
END_TEST

START_TEST(a_swarm_of_tiny_processes)
{
	enum {
		COUNT = 2000
	};
	CLEANUP_FREE struct fixture_job *jobs = calloc(COUNT + 1, sizeof(*jobs));

	jobs[0] = (struct fixture_job){ 0, "make", 0, 1000 };
	for (uint32_t at = 0; at < COUNT; at++)
		jobs[1 + at] = (struct fixture_job){ 1, "basename", at / 4 * 2, at / 4 * 2 + 2, 2 };
	assert_findings(fixture_model(WITH_ACTIVITY, jobs, COUNT + 1),
			"swarm: basename (2,000 runs, 4.00s)");
}
END_TEST

START_TEST(the_failure_that_mattered)
{
	json_t *finding = assert_findings(
		FIXTURE(WITH_ACTIVITY, { 0, "sh", 0, 100, .status = 2 << 8 },
			{ 1, "grep x", 1, 2, .status = 1 << 8 }, { 1, "uname", 3, 4 },
			{ 1, "make", 5, 99, .status = 2 << 8 },
			{ 4, "gcc -x c /dev/null", 6, 7, .status = 1 << 8 },
			{ 4, "gcc -c bad.c", 8, 20, .status = 1 << 8 },
			{ 6, "cc1 bad.c", 9, 19, .status = 1 << 8 },
			{ 4, "gcc -c good.c", 21, 98 }),
		"failed: gcc bad.c (exit 1, pid 6)");

	ck_assert_int_eq(json_integer_value(json_object_get(finding, "count")), 1);
}
END_TEST

START_TEST(memory_is_charged_to_steps)
{
	assert_findings(FIXTURE(WITH_ACTIVITY, { 0, "make -k", 0, 100 },
				{ 1, "gcc -c big.c", 1, 99 },
				{ 2, "cc1 big.c", 2, 98, .status = SIGKILL, .peak_mib = 2048,
				  .is_oom_killed = true }),
			"oom_killed: cc1 big.c (2.00GiB); memory_peak: gcc big.c (2.00GiB)");
}
END_TEST

static size_t count_of(const char *text, char byte)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == byte;
	return count;
}

START_TEST(the_worst_build_fits_a_screen_and_stays_text)
{
	CLEANUP(model_freep)
	struct model *model = FIXTURE(
		WITH_ACTIVITY, { 0, "make <b>|`x`", 0, 12000, .status = 2 << 8 },
		BUSY("a", 0, 1000), BUSY("a", 1000, 2000), { 1, "sleep 2", 2000, 4000 },
		{ 1, "left", 1, 0 }, { 1, "over", 1, 0 }, { 1, "tr", 1, 2 }, { 1, "wc", 1, 2 },
		{ 1, "gcc -c \033[2J<img>|*.c", 4000, 12000, 8000, 0, SIGKILL, 4096, true });

	for (size_t columns = 20; columns <= 140; columns += 20) {
		const char *text = rendered(model, render_report_text, columns);

		ck_assert_uint_le(count_of(text, '\n'), 24);
		ck_assert_uint_eq(count_of(text, '\033'), 0);
	}
	ck_assert_ptr_nonnull(
		strstr(rendered(model, render_report_text, 80), "more in 'ptally report --full'"));
	ck_assert_ptr_nonnull(
		strstr(rendered(model, render_report_full, 80), "Memory peaked at 4.00GiB"));
	const char *markdown = rendered(model, render_report_markdown, SIZE_MAX);

	ck_assert_ptr_nonnull(strstr(markdown, "critical path"));
	ck_assert_ptr_nonnull(strstr(markdown, "img"));
	ck_assert(!strstr(markdown, "<img") && !strstr(markdown, "<b>") &&
		  !strstr(markdown, "|*") && !strpbrk(markdown, "`\033"));
}
END_TEST

TEST_SUITE(findings, truncated_arguments_give_the_same_findings,
	   a_lone_dash_is_found_wherever_it_is, a_clean_build_has_none,
	   a_build_without_jobs_is_told_of_j, any_times_and_lineage_are_safe, one_core_is_found,
	   configuring_is_found_and_not_split, other_load_does_not_raise_a_stake,
	   a_serial_script_is_blamed_not_its_brief_steps, waiting_is_told_from_a_daemon,
	   one_long_step_holds_the_build_up, a_command_that_runs_again,
	   a_dash_beside_a_source_is_input_only_as_an_operand, a_swarm_of_tiny_processes,
	   the_failure_that_mattered, memory_is_charged_to_steps,
	   the_worst_build_fits_a_screen_and_stays_text);
