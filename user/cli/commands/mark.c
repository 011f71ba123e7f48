/* `ptally mark` sends a named value to every capture that is watching the caller. */
#include <errno.h>

#include "capture/mark.h"
#include "cli/commands.h"
#include "model/mark.h"

struct mark_options {
	const char *states;
	const char *units;
	const char *range;
};

static int mark_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(mark_meaning_done) struct mark_meaning meaning = { 0 };
	const struct mark_options *options = values;
	const char *problem = NULL;

	(void)failure;
	if (operands->count != 2)
		return usage_error(&mark_command, "give a NAME and a VALUE");
	const struct mark_event mark = { bytes_of(operands->items[0]), bytes_of(operands->items[1]),
					 bytes_of(options->states), bytes_of(options->units),
					 bytes_of(options->range) };
	int result = mark_read(&mark, &meaning, &problem);

	if (result == 0)
		result = mark_send(&mark);
	if (result == -E2BIG)
		problem = "a mark's name, value and options must fit in 2 KiB together";
	return problem ? usage_error(&mark_command, "%s", problem) : result;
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
	.defaults = &(const struct mark_options){ 0 },
	.values_bytes = sizeof(struct mark_options),
	.main = mark_main,
};
