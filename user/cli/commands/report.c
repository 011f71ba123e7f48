/* `ptally report` prints the summary of a recording. */
#include "cli/commands/report.h"

#include "analysis/activity.h"
#include "analysis/build/args_summary.h"
#include "analysis/build/inner_processes.h"
#include "analysis/footprint.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "view/incident/incident.h"
#include "view/report/report.h"

struct report_options {
	int32_t format;
	bool is_full;
	struct input_options input;
};

const char *const report_formats[] = { "table", "json", "csv", "markdown", NULL };

struct model_options report_model_options(void)
{
	return (struct model_options){ .keep = GRAPH_KEEP | MODEL_KEEP_JOB_WAIT_SPANS,
				       .args_truncation = args_summary_truncation(),
				       .observers = { activity_observer(), footprint_observer() },
				       .merging = inner_process_merging(),
				       .is_read_at_end = true };
}

int print_report(const struct model *model, enum format format, bool is_full, FILE *file)
{
	CLEANUP(report_done) struct report report = { 0 };
	const struct output output = output_for(file);
	const int result = report_build(model, &report);

	if (result < 0)
		return result;
	if (format == FORMAT_JSON)
		return render_report_json(file, &report);
	if (format == FORMAT_CSV)
		return render_report_csv(&output, &report);
	if (incident_of(model))
		return render_incident(&output, format, is_full, &report);
	if (format == FORMAT_MARKDOWN)
		return render_report_markdown(&output, &report);
	return is_full ? render_report_full(&output, &report) :
			 render_report_text(&output, &report);
}

static int report_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	const struct report_options *options = values;

	if (check_one_input(&report_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	struct model_options wanted = report_model_options();
	const struct selection selection = input_selection(&options->input);

	if (selection_is_given(&selection))
		wanted.observers[2] = incident_observer();
	const int result = input_load(operands->items[0], &options->input, wanted, &model, failure);

	if (result < 0)
		return result;
	return print_report(model, (enum format)options->format, options->is_full, stdout);
}

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_CHOICE, offsetof(struct report_options, format), "FORMAT",
	  .help = "how to print it", .choices = report_formats },
	{ "full", 0, OPTION_FLAG, offsetof(struct report_options, is_full),
	  .help = "every finding and program and the whole critical path, however long" },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "sum up a recording on one screen",
	.operands = "FILE",
	.description =
		"Prints the report that 'ptally run' ends with: wall time, CPU, parallelism, "
		"queue wait, I/O, memory, what failed or still runs, the critical path, "
		"findings ranked by the time at stake, and the longest steps or costliest programs. "
		"With --pod, --container, --namespace or --unit it says what happened there: spikes, "
		"throttling, who took the CPU, restarts, fatal signals and OOM kills.",
	.examples = (const char *const[]){ "ptally report build.ptally",
					   "ptally report --full build.ptally",
					   "ptally report --since 1s --format json build.ptally",
					   NULL },
	.groups = { { specs }, { input_specs, offsetof(struct report_options, input) } },
	.defaults = &(const struct report_options){ 0 },
	.values_bytes = sizeof(struct report_options),
	.main = report_main,
};
