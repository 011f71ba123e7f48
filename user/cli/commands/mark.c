#include "cli/commands/mark.h"

#include "analysis/marks.h"
#include "capture/mark.h"
#include "cli/commands.h"
#include "model/mark.h"

struct mark_options {
	const char *states;
	const char *units;
	const char *range;
};

int warn_of_marks(const struct model *model)
{
	enum {
		LISTED_LIMIT = 5
	};
	CLEANUP(marks_done) struct marks marks = { 0 };

	if (marks_build(model, NULL, 1, &marks) < 0)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(marks.rejected.count, (size_t)LISTED_LIMIT); at++) {
		const struct mark *mark = marks.rejected.items[at].mark;

		log_warning(
			"mark '%.80s' = '%.80s', by pid %u at %s, contradicts its recorder and is "
			"left out of its history: %s",
			mark->name->data, mark->value->data, mark->process.pid,
			format_duration(saturating_sub(mark->time_ns, model->first_ns)).text,
			marks.rejected.items[at].problem);
	}
	if (marks.rejected.count > LISTED_LIMIT)
		log_warning("%s more marks are left out; 'ptally history --format json' lists them",
			    format_count(marks.rejected.count - LISTED_LIMIT).text);
	return 0;
}

static int mark_main(int argc, char **argv)
{
	CLEANUP(mark_meaning_done) struct mark_meaning meaning = { 0 };
	struct mark_options options = { 0 };
	struct failure failure = { "" };
	const char *problem = NULL;
	struct operands operands;
	const int status = command_parse(&mark_command, argc, argv, &options, &operands);

	if (status >= 0)
		return status;
	if (operands.count != 2)
		return usage_error(&mark_command, "give a NAME and a VALUE");
	const struct mark_event mark = { bytes_of(operands.items[0]), bytes_of(operands.items[1]),
					 bytes_of(options.states), bytes_of(options.units),
					 bytes_of(options.range) };
	const int result = mark_read(&mark, &meaning, &problem) ?: mark_send(&mark);

	if (result == -E2BIG)
		problem = "a mark's name, value and options must fit in 2 KiB together";
	return problem ? usage_error(&mark_command, "%s", problem) :
			 finish_command(result, &failure);
}

static const struct option_spec specs[] = {
	{ "states", 0, OPTION_TEXT, offsetof(struct mark_options, states), "A=0,B=1",
	  .help = "an enum's names and numbers; without it, names are numbered as they appear" },
	{ "units", 0, OPTION_TEXT, offsetof(struct mark_options, units), "UNITS",
	  .help = "what a number measures" },
	{ "range", 0, OPTION_TEXT, offsetof(struct mark_options, range), "MIN:MAX",
	  .help = "a number's usual range, which scales plots and rejects nothing" },
	{ 0 },
};

const struct command mark_command = {
	.name = "mark",
	.summary = "record a state of your own from inside a traced job",
	.operands = "NAME VALUE",
	.description =
		"Adds a value to the recorder NAME in every capture that is watching the caller. A "
		"value that is not a number makes an enum. It needs no privileges, and outside a "
		"capture it does nothing and succeeds. 'ptally history' shows the result.",
	.examples = (const char *const[]){ "ptally mark phase link",
					   "ptally mark battery 87 --units percent --range 0:100",
					   "ptally mark charger on --states off=0,on=1", NULL },
	.groups = { { specs } },
	.takes_negative_numbers = true,
	.main = mark_main,
};
