#include "analysis/build/top_directory.h"

#include "analysis/build/target.h"
#include "base/paths.h"

static int by_address(const void *left, const void *right)
{
	const struct text *a = *(const struct text *const *)left;
	const struct text *b = *(const struct text *const *)right;

	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

/* Texts are interned, so sorting brings equal ones together. */
static const struct text *most_frequent(const struct text **directories, size_t count)
{
	const struct text *best = NULL;
	size_t best_run = 0;

	qsort(directories, count, sizeof(const struct text *), by_address);
	for (size_t at = 0, run = 1; at < count; at++, run++) {
		if (at + 1 < count && directories[at + 1] == directories[at])
			continue;
		if (run > best_run || (run == best_run && bytes_compare(text_bytes(directories[at]),
									text_bytes(best)) < 0)) {
			best = directories[at];
			best_run = run;
		}
		run = 0;
	}
	return best;
}

int find_top_directory(const struct model *model, const struct text **ret_top)
{
	CLEANUP_FREE const struct text **directories =
		calloc(model->processes.count + 1, sizeof(const struct text *));
	const struct process *launcher = model->root.pid ? model_find(model, model->root) : NULL;
	const struct text *launch_directory = NULL;
	size_t count = 0;

	if (!directories)
		return -ENOMEM;
	VECTOR_FOR_EACH(item, &model->processes) {
		const struct process *process = *item;
		const struct text *directory =
			has_own_command(process) ? process->image->cwd : NULL;

		if (launcher && process->parent == launcher && launcher->children == 1)
			launcher = process;
		if (process == launcher)
			launch_directory = directory ?: launch_directory;
		else if (directory && directory->length > 1)
			directories[count++] = directory;
	}
	const struct text *top = count ? most_frequent(directories, count) : launch_directory;

	for (size_t at = 0; at < count; at++)
		if (directories[at] != top && (!at || directories[at] != directories[at - 1]) &&
		    path_is_within(text_bytes(top), text_bytes(directories[at])))
			top = directories[at];
	*ret_top = top;
	return 0;
}
