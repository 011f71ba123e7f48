/* `ptally simulate` predicts a build's time and memory for other numbers of jobs and CPUs. */
#include "view/simulate/simulate.h"

#include "analysis/build/args_summary.h"
#include "analysis/footprint.h"
#include "base/paths.h"
#include "cli/build_input.h"
#include "cli/commands.h"

/* A step can be made faster by at most this factor. */
#define LARGEST_FACTOR 1e9

struct simulate_options {
	const char *jobs;
	uint64_t cpus;
	uint64_t memory_bytes;
	struct text_list speed_ups;
	int32_t format;
	struct input_options input;
};

struct speed_up {
	struct bytes target;
	double factor;
};

/* The values of --jobs and --speed-up, parsed. */
struct question {
	uint32_t jobs[FORECAST_RUN_LIMIT];
	size_t job_count;
	struct speed_up speed_ups[TEXT_LIST_LIMIT];
	size_t speed_up_count;
};

/* Takes numbers that commas or spaces divide. Returns 0, or EXIT_USAGE after printing an error. */
static int parse_jobs(const char *text, struct question *question)
{
	const char *rest = skip_spaces(text);

	do {
		const size_t digits = strspn(rest, "0123456789");
		const unsigned long long jobs = digits ? strtoull(rest, NULL, 10) : 0;

		if (!jobs || jobs > MOST_JOBS || question->job_count == FORECAST_RUN_LIMIT)
			return usage_error(
				&simulate_command,
				"--jobs takes up to %d numbers from 1 to %u, such as 2,4,8, not '%s'",
				FORECAST_RUN_LIMIT, MOST_JOBS, text);
		question->jobs[question->job_count++] = (uint32_t)jobs;
		rest = skip_spaces(rest + digits);
		rest = skip_spaces(rest + (*rest == ','));
	} while (*rest);
	return 0;
}

static bool parse_speed_up(const char *text, struct speed_up *ret_speed_up)
{
	const char *equals = strrchr(text = skip_spaces(text), '=');
	char *end;

	if (!equals)
		return false;
	*ret_speed_up =
		(struct speed_up){ { text, (size_t)(equals - text) }, strtod(equals + 1, &end) };
	while (bytes_end_with(ret_speed_up->target, bytes_of(" ")))
		ret_speed_up->target.length--;
	if (bytes_start_with(ret_speed_up->target, bytes_of("./")))
		ret_speed_up->target = bytes_after(ret_speed_up->target, 2);
	const char *rest = skip_spaces(end);

	return ret_speed_up->target.length &&
	       !*skip_spaces(rest + (*rest == 'x' || *rest == 'X')) && ret_speed_up->factor >= 1 &&
	       ret_speed_up->factor <= LARGEST_FACTOR;
}

static int parse_question(const struct simulate_options *options, struct question *question)
{
	if (options->cpus != UINT64_MAX && (!options->cpus || options->cpus > MOST_JOBS))
		return usage_error(&simulate_command, "--cpus takes a number from 1 to %u",
				   MOST_JOBS);
	if (!options->memory_bytes)
		return usage_error(&simulate_command,
				   "--memory takes a size above zero, such as 4GiB");
	for (size_t at = 0; at < options->speed_ups.count; at++)
		if (!parse_speed_up(options->speed_ups.items[at], &question->speed_ups[at]))
			return usage_error(
				&simulate_command,
				"--speed-up takes a target and a factor of 1 or more, such as parser.c=2, not '%s'",
				options->speed_ups.items[at]);
	question->speed_up_count = options->speed_ups.count;
	return options->jobs ? parse_jobs(options->jobs, question) : 0;
}

static int apply_speed_ups(struct forecast *forecast, const struct question *question,
			   struct failure *failure)
{
	const struct graph *graph = forecast->simulator.graph;
	const size_t processes = graph->model->processes.count;
	CLEANUP_FREE double *factors = calloc(processes + 1, sizeof(*factors));

	if (!factors)
		return -ENOMEM;
	for (size_t at = 0; at < processes; at++)
		factors[at] = 1;
	for (size_t at = 0; at < question->speed_up_count; at++) {
		const struct speed_up speed_up = question->speed_ups[at];
		const int result = speed_up_named(graph, speed_up.target, speed_up.factor, factors);

		if (result == -ENOENT)
			return fail(failure, result,
				    "no step has the target, program or id '%.*s'; %s",
				    (int)speed_up.target.length, speed_up.target.data,
				    bytes_contain(speed_up.target, "=") ?
					    "give each one its own --speed-up" :
					    "'ptally graph' lists them");
		if (result < 0)
			return result;
	}
	for (size_t at = 0; at < forecast->run_count; at++)
		forecast->runs[at].unchanged_wall_ns =
			MAX(forecast_jobs(forecast, forecast->runs[at].jobs).wall_ns, UINT64_C(1));
	forecast_forget(forecast);
	return simulator_speed_up(&forecast->simulator, factors);
}

static int answer(struct forecast *forecast, const struct question *question, uint64_t memory_bytes,
		  struct failure *failure)
{
	for (size_t at = 0; at < question->job_count; at++)
		forecast_add_run(forecast, question->jobs[at]);
	if (!question->job_count) {
		forecast_find_useful_jobs(forecast);
		forecast_add_default_runs(forecast);
	}
	const int result =
		question->speed_up_count ? apply_speed_ups(forecast, question, failure) : 0;

	if (result < 0)
		return result;
	if (question->job_count || question->speed_up_count)
		forecast_find_useful_jobs(forecast);
	if (memory_bytes != UINT64_MAX)
		forecast_fit_memory(forecast, memory_bytes);
	forecast_simulate_runs(forecast);
	return 0;
}

static int print_forecast(const struct graph *graph, const struct simulate_options *options,
			  const struct question *question, struct failure *failure)
{
	CLEANUP(forecast_done) struct forecast forecast = { 0 };
	const struct output output = output_for(stdout);

	if (!graph->step_count)
		return fail(
			failure, -ENODATA,
			"there are no build steps to simulate; record a build with 'ptally run --files'");
	if (forecast_begin(&forecast, graph,
			   options->cpus == UINT64_MAX ? 0 : (uint32_t)options->cpus, true) < 0)
		return -ENOMEM;
	const int result = answer(&forecast, question, options->memory_bytes, failure);

	if (result < 0)
		return result;
	if (options->format == FORMAT_JSON)
		return render_forecast_json(stdout, &forecast);
	return options->format == FORMAT_CSV ? render_forecast_csv(&output, &forecast) :
					       render_forecast_table(&output, &forecast);
}

static int simulate_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(build_input_done) struct build_input build = { 0 };
	const struct simulate_options *options = values;
	const struct model_options wanted = { .args_truncation = args_summary_truncation(),
					      .observers = { footprint_observer() } };
	struct question question = { 0 };

	if (check_one_input(&simulate_command, &options->input, operands) != 0 ||
	    parse_question(options, &question) != 0)
		return EXIT_USAGE;
	const int result =
		build_input_load(operands->items[0], &options->input, wanted, &build, failure);

	return result < 0 ? result : print_forecast(&build.graph, options, &question, failure);
}

static const struct option_spec specs[] = {
	{ "jobs", 'j', OPTION_TEXT, offsetof(struct simulate_options, jobs), "N,N,...",
	  .help = "the numbers of jobs to try (powers of two, until more stop helping)" },
	{ "cpus", 0, OPTION_COUNT, offsetof(struct simulate_options, cpus), "N",
	  .help = "the machine's CPUs (as many as jobs)" },
	{ "memory", 0, OPTION_SIZE, offsetof(struct simulate_options, memory_bytes), "SIZE",
	  .help = "find the most jobs that are safe in this much memory" },
	{ "speed-up", 0, OPTION_TEXTS, offsetof(struct simulate_options, speed_ups),
	  "TARGET=FACTOR",
	  .help = "make the steps of that target or program so many times faster; can be repeated" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct simulate_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command simulate_command = {
	.name = "simulate",
	.summary = "predict a build's time and memory for any number of jobs and CPUs",
	.operands = "FILE",
	.description =
		"Schedules the recorded steps again, and says where more jobs stop helping, what the "
		"best order would gain, and how far it is off on the recorded run. Record the build "
		"with --files, so that it knows what each step needs.",
	.examples =
		(const char *const[]){
			"ptally simulate build.ptally",
			"ptally simulate --jobs 2,4,16 --cpus 4 --memory 4GiB build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct simulate_options, input) } },
	.defaults =
		&(const struct simulate_options){ .cpus = UINT64_MAX, .memory_bytes = UINT64_MAX },
	.values_bytes = sizeof(struct simulate_options),
	.main = simulate_main,
};
