/* `ptally export` converts a recording into a web page, a trace, a flame graph or a profile. */
#include "analysis/activity.h"
#include "analysis/footprint.h"
#include "export/export.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/live.h"
#include "encode/gzip.h"

static const char *const format_names[] = { "html", "perfetto",		"chrome", "pprof",
					    "svg",  "compile-commands", NULL };
static const struct exporter *const exporters[] = { &html_exporter,   &perfetto_exporter,
						    &chrome_exporter, &pprof_exporter,
						    &svg_exporter,    &compile_commands_exporter };

struct export_options {
	int32_t format;
	int32_t metric;
	const char *output;
	const char *redact;
	struct input_options input;
};

struct export_task {
	const struct exporter *exporter;
	struct export_request request;
	bool is_gzipped;
};

static int write_export(FILE *file, void *context)
{
	const struct export_task *task = context;
	FILE *stream = task->is_gzipped ? gzip_open(file) : file;

	if (!stream)
		return -ENOMEM;
	const int result = task->exporter->write(stream, &task->request);

	return stream != file && fclose(stream) != 0 && result == 0 ? -errno : result;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat of_a;
	struct stat of_b;

	return stat(a, &of_a) == 0 && stat(b, &of_b) == 0 && S_ISREG(of_a.st_mode) &&
	       of_a.st_dev == of_b.st_dev && of_a.st_ino == of_b.st_ino;
}

/* Removes the suffix if the name ends in it, ignoring case, and returns whether it did. */
static bool strip_suffix(struct bytes *name, const char *suffix)
{
	const size_t length = strlen(suffix);

	if (name->length < length ||
	    strncasecmp(name->data + name->length - length, suffix, length) != 0)
		return false;
	name->length -= length;
	return true;
}

/* Returns the index of the format that a file's name implies, or -1. */
static int32_t format_of_name(const char *path)
{
	/* The rows are in the order of `format_names`. */
	static const char *const suffixes[ARRAY_SIZE(exporters)][4] = {
		{ ".html", ".htm" }, { ".pftrace", ".perfetto", ".perfetto-trace" },
		{ ".json" },	     { ".pprof", ".prof", ".pb" },
		{ ".svg" },	     { "compile_commands.json" },
	};
	struct bytes name = bytes_of(path);

	(void)strip_suffix(&name, ".gz");
	/* The search goes backwards, so that the whole name in the last row wins over ".json". */
	for (size_t format = ARRAY_SIZE(suffixes); format-- > 0;)
		for (const char *const *suffix = suffixes[format]; *suffix; suffix++)
			if (strip_suffix(&name, *suffix))
				return (int32_t)format;
	return -1;
}

static int export_file(const char *path, const struct export_options *options,
		       struct failure *failure)
{
	CLEANUP(output_file_done) struct output_file file = OUTPUT_FILE_NONE;
	CLEANUP(model_freep) struct model *model = NULL;
	const struct exporter *exporter = exporters[options->format];
	struct bytes name = bytes_of(options->output);
	struct export_task task = {
		.exporter = exporter,
		.request.metric = (enum metric)options->metric,
		.is_gzipped = exporter->is_gzipped || strip_suffix(&name, ".gz"),
	};
	struct model_options wanted = { .keep = exporter->keep |
						metric_needs(task.request.metric) };
	int result = output_file_open(&file, options->output, failure);

	if (result < 0)
		return result;
	if ((exporter->is_binary || task.is_gzipped) && isatty(file.fd))
		return fail(failure, -ENOTTY, "this format is binary; give -o a file, or a pipe");
	/*
	 * Observe the usage as it is read, as the report does. Findings computed from merged
	 * samples would differ from those of the report.
	 */
	if (exporter->shows_findings) {
		wanted.observers[0] = activity_observer();
		wanted.observers[1] = footprint_observer();
	}
	result = input_load(path, &options->input, wanted, &model, failure);
	if (result == 0)
		result = require_metric(model, task.request.metric, failure);
	task.request.model = model;
	return result < 0 ? result : output_file_fill(&file, write_export, &task, failure);
}

static int export_main(void *values, const struct operands *operands, struct failure *failure)
{
	struct export_options *options = values;

	if (check_one_input(&export_command, &options->input, operands) != 0 ||
	    apply_redaction(&export_command, options->redact, &options->input.redactor) != 0)
		return EXIT_USAGE;
	if (options->format < 0 && options->output)
		options->format = format_of_name(options->output);
	if (options->format < 0)
		return usage_error(
			&export_command,
			"choose a --format: html, perfetto, chrome, pprof, svg or compile-commands; or end the name after -o in .html, .pftrace, .json, .pprof or .svg");
	if (!options->output && exporters[options->format] == &compile_commands_exporter)
		options->output = "-";
	if (!options->output)
		return usage_error(&export_command,
				   "say where to write: -o FILE, or -o - for a pipe");
	if (is_same_file(operands->items[0], options->output))
		return usage_error(&export_command,
				   "-o names the recording itself; choose another file");
	if (!metric_is_summable((enum metric)options->metric))
		return usage_error(&export_command,
				   "a flame graph needs a metric that adds up, which '%s' does not",
				   metrics[options->metric].name);
	if (metric_wait_reason((enum metric)options->metric) &&
	    exporters[options->format] != &svg_exporter) {
		/* The other formats know time stopped only as a state. */
		const char *name = metrics[options->metric].name;

		options->metric = metric_find(name);
		if (options->metric < 0)
			return usage_error(&export_command,
					   "only --format svg can be weighed by '%s'", name);
	}
	return export_file(operands->items[0], options, failure);
}

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_CHOICE, offsetof(struct export_options, format), "FORMAT",
	  .help = "what to write, unless the name of OUT tells", .choices = format_names },
	{ "output", 'o', OPTION_PATH, offsetof(struct export_options, output), "OUT",
	  .help = "the file to write, gzipped if it ends in .gz, or - for a pipe" },
	{ "metric", 0, OPTION_METRIC, offsetof(struct export_options, metric), "METRIC",
	  .help = "what weighs a flame graph or a profile (cpu)", .allows_wait_reason = true },
	REDACT_OPTION(offsetof(struct export_options, redact)),
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.summary = "write a web page, a trace, a flame graph, a profile or compile commands",
	.operands = "FILE [--format FORMAT] -o OUT",
	.description =
		"Converts a recording: 'html' is one page that works offline, 'perfetto' and 'chrome' "
		"are timelines for ui.perfetto.dev, 'svg' is a flame graph, and 'pprof' is a profile. "
		"'compile-commands' is a build's database for clangd; without -o it is printed.",
	.examples =
		(const char *const[]){
			"ptally export build.ptally -o build.html",
			"ptally export build.ptally --format perfetto -o build.pftrace.gz",
			"ptally export build.ptally -o compile_commands.json", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct export_options, input) } },
	.defaults = &(const struct export_options){ .format = -1, .metric = METRIC_CPU },
	.values_bytes = sizeof(struct export_options),
	.main = export_main,
};
