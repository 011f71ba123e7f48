#include "cli/report.h"

#include "cli/commands.h"
#include "cli/input.h"
#include "render/report.h"

struct report_options {
	int32_t format;
	struct input_options input;
};

struct model_options report_model_options(void)
{
	return (struct model_options){ .keep = MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES };
}

int print_report(const struct model *model, enum format format, FILE *file)
{
	CLEANUP(report_done) struct report report = { 0 };
	const struct output output = output_for(file);
	const int result = report_build(model, &report);

	if (result < 0)
		return result;
	if (format == FORMAT_JSON)
		return render_report_json(file, &report);
	return format == FORMAT_CSV ? render_report_csv(&output, &report) :
				      render_report_text(&output, &report);
}

static int report_main(int argc, char **argv)
{
	CLEANUP(model_free_pointed) struct model *model = NULL;
	struct report_options options = { 0 };
	struct failure failure = { "" };
	struct operands operands;
	int status = command_parse(&report_command, argc, argv, &options, &operands);

	if (status < 0)
		status = check_one_input(&report_command, &options.input, &operands);
	if (status >= 0)
		return status;
	const int result =
		input_load(operands.items[0], &options.input, report_model_options(), &model, &failure) ?:
			print_report(model, (enum format)options.format, stdout);

	return finish_command(result, &failure);
}

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_CHOICE, offsetof(struct report_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "sum up a recording on one screen",
	.operands = "FILE",
	.description =
		"Prints the report that 'ptally run' ends with: wall time, CPU, parallelism, "
		"queue wait, I/O, memory, the costliest programs, and what failed or still runs.",
	.examples = (const char *const[]){ "ptally report build.ptally",
					   "ptally report --since 1s --format json build.ptally",
					   NULL },
	.groups = { { specs }, { input_specs, offsetof(struct report_options, input) } },
	.main = report_main,
};
