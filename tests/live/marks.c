/* `ptally mark`, by an ordinary user, comes back in every format. */
#include "support/csv.h"
#include "support/live.h"
#include "support/series.h"

static const char script[] =
	"set -e\n"
	"ptally mark level 98 --units percent --range 0:100\n"
	"ptally mark charging Discharging --states Discharging=0,Charging=1,Full=7\n"
	"ptally mark level 98\n"
	"ptally mark level -2.5\n"
	"ptally mark charging Charging\n"
	"ptally mark level empty\n"
	"ptally mark level 101\n"
	"ptally mark charging Full\n";
static const char *const levels[] = { "98", "98", "-2.5", "101" };
static const char *const charges[] = { "Discharging", "Charging", "Full" };

static char *history_as(const char *format)
{
	struct job *job = job_run(ARGS("ptally", "history", RECORDING, "--name", "level", "--name",
				       "charging", "--format", format),
				  NULL);

	assert_status(job, 0);
	assert_matches(job->err.text, "mark 'level' = 'empty'.*contradicts");
	return job->out.text;
}

static long long time_of(json_t *recorder, size_t i)
{
	return int_at(recorder, text_format("history.%zu.time_ns", i));
}

static void assert_json_holds(const struct capture *capture, json_t *level, json_t *charging)
{
	static const size_t level_makers[] = { 1, 3, 4, 7 };

	assert_json(level, "type", "\"numeric\"");
	assert_json(level, "units", "\"percent\"");
	assert_json(level, "range", "{\"min_inc\": 0, \"max_inc\": 100}");
	assert_json(charging, "type", "\"enum\"");
	assert_json(charging, "states", "{\"Discharging\": 0, \"Charging\": 1, \"Full\": 7}");
	ck_assert_uint_eq(size_at(level, "history"), COUNT_OF(levels));
	ck_assert_uint_eq(size_at(charging, "history"), COUNT_OF(charges));
	for (size_t i = 0; i < COUNT_OF(levels); i++) {
		json_t *maker = json_array_get(capture->rows, level_makers[i]);

		assert_json(level, text_format("history.%zu.value", i), levels[i]);
		assert_between(time_of(level, i), int_at(maker, "start_ns"),
			       int_at(maker, "end_ns"));
		ck_assert_int_eq(int_at(maker, "uid"), USER_UID);
		ck_assert_str_eq(string_at(maker, "thread_rows.0.name"), "ptally");
	}
	for (size_t i = 0; i < COUNT_OF(charges); i++)
		ck_assert_str_eq(string_at(charging, text_format("history.%zu.value", i)),
				 charges[i]);
}

static char *inspect_history(json_t *recorder, const char *const *values, size_t count)
{
	char *text = "      history:\n";

	for (size_t i = 0; i < count; i++)
		text = text_format("%s        %zu:\n          @time = %lld\n          value = %s\n",
				   text, i, time_of(recorder, i), values[i]);
	return text;
}

static void assert_texts_hold(json_t *level, json_t *charging)
{
	json_t *records = csv_parse(history_as("csv"));
	const char *table = history_as("table");

	ck_assert_str_eq(history_as("inspect"),
			 text_format("root:\n"
				     "  power_observability_state_recorders:\n"
				     "    charging:\n"
				     "      metadata:\n"
				     "        name = charging\n"
				     "        type = enum\n"
				     "        states:\n"
				     "          Discharging = 0\n"
				     "          Charging = 1\n"
				     "          Full = 7\n"
				     "%s"
				     "    level:\n"
				     "      metadata:\n"
				     "        name = level\n"
				     "        type = numeric\n"
				     "        units = percent\n"
				     "        range:\n"
				     "          min_inc = 0\n"
				     "          max_inc = 100\n"
				     "%s",
				     inspect_history(charging, charges, COUNT_OF(charges)),
				     inspect_history(level, levels, COUNT_OF(levels))));
	ck_assert_uint_eq(json_array_size(records), COUNT_OF(charges) + COUNT_OF(levels));
	for (size_t i = 0; i < COUNT_OF(charges) + COUNT_OF(levels); i++) {
		const size_t at = i < 3 ? i : i - 3;

		ck_assert_str_eq(string_at(json_array_get(records, i), "value"),
				 i < 3 ? charges[at] : levels[at]);
		ck_assert_str_eq(string_at(json_array_get(records, i), "time_ns"),
				 text_format("%lld", time_of(i < 3 ? charging : level, at)));
	}
	assert_matches(table, "^charging .* D=Discharging [0-9]+% C=Charging [0-9]+% F=Full");
	assert_matches(table, "^level .* -2.5 to 101 percent, last 101$");
}

static void assert_trace_holds(json_t *tracks, json_t *level, json_t *charging)
{
	json_t *counts = array_at(trace_track(tracks, "level"), "counts"), *item;
	json_t *slices = array_at(trace_track(tracks, "charging"), "slices");
	size_t i;

	assert_json(trace_track(tracks, "level"), "units", "\"percent\"");
	ck_assert_uint_eq(json_array_size(counts), COUNT_OF(levels));
	ck_assert_uint_eq(json_array_size(slices), COUNT_OF(charges));
	for (i = 0; i < COUNT_OF(levels); i++) {
		item = json_array_get(counts, i);
		ck_assert_str_eq(text_format("%g", json_real_value(value_at(item, "value"))),
				 levels[i]);
		ck_assert_int_eq(int_at(item, "time_ns"), time_of(level, i));
	}
	for (i = 0; i < COUNT_OF(charges); i++) {
		item = json_array_get(slices, i);
		ck_assert_str_eq(string_at(item, "name"), charges[i]);
		ck_assert_int_eq(int_at(item, "start_ns"), time_of(charging, i));
	}
}

START_TEST(a_battery_comes_back_in_every_format)
{
	json_t *history, *level, *charging;
	struct capture capture;

	user_create(NULL);
	capture = capture_run(ARGS(RUN, "--no-args", "--user", USER_NAME, "--", "sh", "-c",
				   text_format("%s:", script)));
	history = document_parse(history_as("json"));
	level = series_named(history, "level");
	charging = series_named(history, "charging");
	ck_assert_uint_eq(size_at(history, "rejected_marks"), 1);
	assert_json_holds(&capture, level, charging);
	assert_texts_hold(level, charging);
	assert_trace_holds(exported_trace("perfetto"), level, charging);
	assert_trace_holds(exported_trace("chrome"), level, charging);
}
END_TEST

static void assert_refused(const char *const *operands, const char *cause)
{
	struct job *job = job_run(args_join(ARGS("ptally", "mark"), operands), NULL);

	assert_status(job, 2);
	assert_contains(job->err.text, cause);
}

START_TEST(outside_a_capture_only_wrong_usage_fails)
{
	struct job *job = job_run(ARGS("ptally", "mark", "offset", "-4", "--range", "-9:-1"), NULL);

	assert_status(job, 0);
	ck_assert_uint_eq(job->out.size + job->err.size, 0);
	assert_refused(ARGS("phase"), "NAME and a VALUE");
	assert_refused(ARGS("power", "up", "--states", "off=0,on=1"), "not among");
	assert_refused(ARGS("note", text_format("%3000d", 1)), "2 KiB");
}
END_TEST

HOST_SUITE(marks, a_battery_comes_back_in_every_format, outside_a_capture_only_wrong_usage_fails);
