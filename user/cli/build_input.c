#include "cli/build_input.h"

int build_input_load(const char *path, const struct input_options *options,
		     struct model_options wanted, struct build_input *build,
		     struct failure *failure)
{
	wanted.keep |= GRAPH_KEEP;
	const int result = input_load(path, options, wanted, &build->model, failure);

	if (result < 0)
		return result;
	if (build->model->capture.flags & CAPTURE_WAIT4_ONLY)
		return fail(
			failure, -ENODATA,
			"%s has only what wait4 reported, and no steps; record the build with privileges",
			path);
	if (steps_build(build->model, &build->steps) < 0)
		return -ENOMEM;
	return graph_build(&build->steps, top_process(build->model), &build->graph);
}

void build_input_done(struct build_input *build)
{
	graph_done(&build->graph);
	steps_done(&build->steps);
	model_free(build->model);
}

int require_files(const char *path, const struct build_input *build, struct failure *failure)
{
	if (build->graph.has_files)
		return 0;
	return fail(failure, -ENODATA,
		    "%s does not say which files were read; record it with 'ptally run --files'",
		    path);
}
