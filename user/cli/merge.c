#include "cli/merge.h"

int check_many_inputs(const struct command *command, const struct input_options *options,
		      const struct operands *operands)
{
	if (!operands->count)
		return usage_error(command, "give a recording, as made by 'ptally run -o FILE'");
	return check_input_options(command, options);
}

static int merge_one(const char *path, const struct input_options *options,
		     const struct merge *merge, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct failure cause = { "" };
	int result =
		input_load(path, options, merge->model_options(merge->context), &model, failure);

	if (result < 0)
		return result;
	result = require_metric(model, merge->metric, &cause);
	if (result < 0)
		return fail(failure, result, "%s: %s", path, cause.text);
	return merge->add(merge->context, model);
}

int merge_inputs(const struct operands *operands, const struct input_options *options,
		 const struct merge *merge, struct sources *sources, struct failure *failure)
{
	for (size_t at = 0; at < operands->count; at++) {
		struct skipped_source skipped = { .path = operands->items[at] };
		const int result = merge_one(skipped.path, options, merge, &skipped.reason);

		if (result == 0) {
			sources->read++;
			continue;
		}
		/* -k does not skip -ENOMEM, since a half-added model leaves a wrong result. */
		if (!options->keeps_going || result == -ENOMEM || operands->count == 1) {
			*failure = skipped.reason;
			return result;
		}
		if (!skipped.reason.text[0])
			failure_write(&skipped.reason, "%s: %s", skipped.path, strerror(-result));
		log_warning("skipped: %s", skipped.reason.text);
		if (vector_push(&sources->skipped, skipped) < 0)
			return -ENOMEM;
	}
	return sources->read ? 0 : fail(failure, -ENODATA, "none of the recordings could be read");
}
