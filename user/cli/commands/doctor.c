/* `ptally doctor` checks whether this host can capture, and names the remedy if it cannot. */
#include <signal.h>

#include "base/clock.h"
#include "capture/cgroup_paths.h"
#include "capture/host.h"
#include "capture/pid_namespace.h"
#include "capture/self_test.h"
#include "cli/commands.h"
#include "encode/json.h"
#include "encode/output.h"
#include "model/metric.h"

enum check_status {
	CHECK_OK,
	CHECK_WARNING,
	CHECK_FAILED,
	CHECK_SKIPPED
};

static const char *const status_names[] = { "ok", "warning", "failed", "skipped" };

/* The result of one check. Unless it is ok, the message is the cause, then "; " and the remedy. */
struct check {
	const char *name;
	enum check_status status;
	struct failure message;
};

/* The checks, in the order in which they are printed. */
enum {
	KERNEL,
	BTF,
	PRIVILEGES,
	LOCKDOWN,
	CGROUPS,
	PROGRAMS,
	COUNTERS,
	WORKLOAD,
	NAMESPACE,
	FEATURES,
	CHECKS
};

/* Sets a check's status from 0 or a negative errno, and returns whether it passed. */
static bool set_result(struct check *check, int result)
{
	check->status = result < 0 ? CHECK_FAILED : CHECK_OK;
	failure_write(&check->message, "%s", failure_text(&check->message, result));
	return result == 0;
}

static void check_cgroups(struct check *check)
{
	const char *mode = cgroup_mode();

	check->status = mode ? CHECK_OK : CHECK_WARNING;
	failure_write(
		&check->message, "%s",
		mode ?: "none is mounted, so --cgroup cannot work; mount -t cgroup2 none /sys/fs/cgroup");
}

static void check_namespace(struct check *check)
{
	const bool sees_host = check_pid_namespace(&check->message) == PID_NAMESPACE_HOST;

	check->status = sees_host ? CHECK_OK : CHECK_WARNING;
}

static void check_counters(struct check *check, const struct model *model)
{
	CLEANUP(buffer_done) struct buffer missing = { 0 };

	for (enum metric metric = 0; metric < METRIC_NET_SENT; metric++)
		if (!measurement_has_value(metric_support(model, metric)))
			buffer_printf(&missing, "%s%s", missing.length ? ", " : "",
				      metrics[metric].name);
	check->status = missing.length ? CHECK_WARNING : CHECK_OK;
	if (missing.length)
		failure_write(&check->message,
			      "the kernel does not count %s; build it with CONFIG_SCHED_INFO, "
			      "CONFIG_TASK_XACCT and CONFIG_TASK_IO_ACCOUNTING",
			      buffer_string(&missing));
	else
		failure_write(&check->message, "CPU, queue wait, I/O, faults and switches");
}

/* Checks the model of the self-test against its known processes and the CPU time from wait4(). */
static int compare_with_wait4(const struct model *model, const struct self_test *self_test,
			      struct failure *message)
{
	const uint64_t cpu_ns = metric_total(model, METRIC_CPU).total.value;
	/* wait4() can miss up to a tick of each process, and rounds down to microseconds. */
	const uint64_t max_ns = self_test->cpu_ns + self_test->processes * (10 * NS_PER_MS);
	const bool agrees = model->processes.count == self_test->processes &&
			    cpu_ns >= self_test->cpu_ns && cpu_ns <= max_ns;

	return fail(message, agrees ? 0 : -EDOM,
		    "%zu of %u processes, %s of CPU against %s from wait4%s",
		    model->processes.count, self_test->processes, format_duration(cpu_ns).text,
		    format_duration(self_test->cpu_ns).text,
		    agrees ? "" : "; report this as a bug, with the kernel's version");
}

/* Loads the BPF programs and captures a small workload, for the three checks that need this. */
static void check_capture(struct check *checks)
{
	const struct capture_options options = {
		.has_args = true, .has_states = true, .has_files = true, .interval_ns = NS_PER_S
	};
	CLEANUP(model_freep) struct model *model = model_new(&(struct model_options){ 0 });
	CLEANUP(capture_freep) struct capture *capture = NULL;
	struct failure *message = &checks[WORKLOAD].message;
	struct self_test self_test;

	checks[PROGRAMS].message = checks[WORKLOAD].message = (struct failure){ "" };
	int result = model ? capture_open(&options, &capture, &checks[PROGRAMS].message) : -ENOMEM;

	if (!set_result(&checks[PROGRAMS], result) || !model) {
		failure_write(message, "the programs did not load");
		return;
	}
	failure_write(&checks[PROGRAMS].message,
		      "loaded and attached, those for --states and --files too");
	if (capture_is_last_resort(capture)) {
		checks[PROGRAMS].status = CHECK_WARNING;
		failure_write(
			&checks[PROGRAMS].message,
			"only the slower ones loaded, which are as exact; report this as a bug, with what PTALLY_DEBUG=1 prints");
	}
	result = capture_start(capture, model_sink(model), message);
	if (result == 0)
		result = self_test_run(capture, &self_test, message);
	if (result == 0)
		result = compare_with_wait4(model, &self_test, message);
	if (set_result(&checks[WORKLOAD], result))
		check_counters(&checks[COUNTERS], model);
}

/* Fills in every check, and returns whether a capture works. */
static bool run_checks(struct check *checks)
{
	static const char *const names[CHECKS] = { "kernel",   "btf",	   "privileges",
						   "lockdown", "cgroups",  "programs",
						   "counters", "workload", "namespace",
						   "features" };
	static int (*const conditions[])(struct failure *) = { describe_kernel, check_btf,
							       check_privileges, check_lockdown };
	bool can_load = true;

	for (size_t at = 0; at < CHECKS; at++)
		checks[at] =
			(struct check){ names[at], CHECK_SKIPPED, { "an earlier check failed" } };
	for (size_t at = 0; at < ARRAY_SIZE(conditions); at++)
		can_load &= set_result(&checks[at], conditions[at](&checks[at].message));
	check_cgroups(&checks[CGROUPS]);
	check_namespace(&checks[NAMESPACE]);
	/*
	 * A feature that seems to be missing may only have another name in this kernel, so this is
	 * a warning, and loading the programs decides.
	 */
	if (checks[BTF].status == CHECK_OK &&
	    !set_result(&checks[FEATURES], check_kernel_features(&checks[FEATURES].message)))
		checks[FEATURES].status = CHECK_WARNING;
	if (can_load)
		check_capture(checks);
	return checks[WORKLOAD].status == CHECK_OK;
}

/* Splits a check's message. Returns the remedy, or NULL if there is none. */
static const char *remedy_of(const struct check *check, struct bytes *ret_cause)
{
	const char *text = check->message.text;
	const char *split = check->status == CHECK_OK ? NULL : strstr(text, "; ");

	*ret_cause = (struct bytes){ text, split ? (size_t)(split - text) : strlen(text) };
	return split ? split + 2 : NULL;
}

static void print_text(const struct check *checks)
{
	static const enum style styles[] = { STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_DIM };
	const struct output output = output_for(stdout);

	for (const struct check *check = checks; check < checks + CHECKS; check++) {
		struct bytes cause;
		const char *remedy = remedy_of(check, &cause);
		const size_t used = output_fitted(&output, bytes_of(status_names[check->status]), 8,
						  styles[check->status]);

		(void)printf("%*s%-11s %.*s\n", (int)(9 - used), "", check->name, (int)cause.length,
			     cause.data);
		if (remedy)
			(void)printf("%9s%-11s %s\n", "", "  remedy:", remedy);
	}
}

static int print_json(const struct check *checks, bool is_healthy)
{
	struct json json;

	json_begin_document(&json, stdout);
	json_bool(&json, "ok", is_healthy);
	json_begin_array(&json, "checks");
	for (const struct check *check = checks; check < checks + CHECKS; check++) {
		struct bytes cause;
		const char *remedy = remedy_of(check, &cause);

		json_begin_object(&json, NULL);
		json_text(&json, "name", check->name);
		json_text(&json, "status", status_names[check->status]);
		json_bytes(&json, "detail", cause);
		json_text(&json, "remedy", remedy);
		json_end_object(&json);
	}
	json_end_array(&json);
	return json_end_document(&json);
}

static int doctor_main(void *values, const struct operands *operands, struct failure *failure)
{
	const int32_t *format = values;
	struct check checks[CHECKS];
	int result = 0;

	if (operands->count)
		return usage_error(&doctor_command, "unexpected '%s'", operands->items[0]);
	/* A write past 'ulimit -f' then fails with an error, and does not kill ptally. */
	(void)signal(SIGXFSZ, SIG_IGN);
	const bool is_healthy = run_checks(checks);

	if (*format == FORMAT_JSON)
		result = print_json(checks, is_healthy);
	else
		print_text(checks);
	const int status = finish_command(result, failure);

	return is_healthy ? status : EXIT_FAILED;
}

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_CHOICE, 0, "FORMAT", .help = "how to print it",
	  .choices = (const char *const[]){ "table", "json", NULL } },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "check that this host can capture, and say what to do if not",
	.description = "Checks the kernel, its BTF, privileges, lockdown, cgroups and the pid "
		       "namespace, loads the BPF programs, "
		       "and accounts a small workload of known cost. Exits with 1 if any of "
		       "that fails.",
	.examples = (const char *const[]){ "sudo ptally doctor", NULL },
	.groups = { { specs } },
	.defaults = &(const int32_t){ FORMAT_TABLE },
	.values_bytes = sizeof(int32_t),
	.main = doctor_main,
};
