#include "analysis/diff/conditions.h"

#include "analysis/build/target.h"
#include "base/sort.h"
#include "model/metric.h"

/* One build's page cache was colder if it read this many times the other's bytes, and this more. */
#define COLD_READ_FACTOR 4
#define COLD_READ_BYTES (UINT64_C(8) << 20)

/* Returns the number in the last -j or --jobs, as `conditions.jobs` has it. */
static uint32_t parse_jobs(struct bytes args)
{
	uint32_t jobs = 0;

	for (struct bytes word; bytes_split(&args, '\0', &word);) {
		char text[32];
		char digits[8] = "";

		(void)snprintf(text, sizeof(text), "%.*s", (int)MIN(word.length, sizeof(text)),
			       word.data);
		/* These are the letters of make that take no value, and so can stand before the j.
		 */
		const char *after_flags =
			text[0] == '-' ? text + 1 + strspn(text + 1, "Beikrsw") : "";

		if (!strcmp(text, "--jobs") || !strcmp(after_flags, "j"))
			jobs = JOBS_UNLIMITED;
		else if (sscanf(after_flags, "j%6[0-9]", digits) == 1 ||
			 sscanf(text, "--jobs=%6[0-9]", digits) == 1 ||
			 (jobs == JOBS_UNLIMITED && sscanf(text, "%6[0-9]", digits) == 1))
			jobs = (uint32_t)strtoul(digits, NULL, 10) ?: JOBS_UNLIMITED;
	}
	return jobs;
}

static bool is_compiler(const struct process *process)
{
	static const char *const names[] = {
		"cc1", "cc1plus", "f951", "rustc", "compile", "javac"
	};

	return has_own_command(process) &&
	       (is_named_any(process, names, ARRAY_SIZE(names)) ||
		bytes_start_with(process_name(process), bytes_of("clang")));
}

/* Returns the most children that the tool had at once, or -ENOMEM. */
static int64_t count_most_children(const struct model *model, const struct process *tool)
{
	CLEANUP_FREE uint64_t *ends_ns = calloc(tool->children + 1, sizeof(*ends_ns));
	size_t count = 0;
	size_t ended = 0;
	size_t started = 0;
	size_t most = 0;

	if (!ends_ns)
		return -ENOMEM;
	VECTOR_FOR_EACH(process, &model->processes)
		if ((*process)->parent == tool && count < tool->children)
			ends_ns[count++] = (*process)->exit_info.end_ns ?: UINT64_MAX;
	sort_numbers(ends_ns, count);
	VECTOR_FOR_EACH(process, &model->processes) {
		if ((*process)->parent != tool)
			continue;
		while (ended < MIN(started, count) && ends_ns[ended] <= (*process)->id.start_ns)
			ended++;
		started++;
		most = MAX(most, started - ended);
	}
	return (int64_t)most;
}

int conditions_find(const struct model *model, struct conditions *ret_conditions)
{
	const struct process *busiest_tool = NULL;
	struct conditions found = { .cpus = model_whole_cpus(model),
				    .read_bytes = metric_total(model, METRIC_READ).total.value,
				    .lacks_processes = model->capture.flags & CAPTURE_WAIT4_ONLY };

	(void)snprintf(found.cpu_model, sizeof(found.cpu_model), "%s",
		       model->capture.cpu_model ? model->capture.cpu_model->data : "");
	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);

		found.compilations += is_compiler(process);
		if (!process->children || !has_own_command(process) || !is_build_tool(process))
			continue;
		found.jobs = found.jobs ?: parse_jobs(image_args(process->image));
		if (!busiest_tool || process->children > busiest_tool->children)
			busiest_tool = process;
	}
	const int64_t most_jobs = busiest_tool ? count_most_children(model, busiest_tool) : 0;

	found.most_jobs = (uint32_t)MAX(most_jobs, 0);
	*ret_conditions = found;
	return most_jobs < 0 ? -ENOMEM : 0;
}

static bool are_far_apart(uint64_t a, uint64_t b, uint64_t factor, uint64_t least_difference)
{
	return MAX(a, b) / factor >= MIN(a, b) && MAX(a, b) - MIN(a, b) >= least_difference;
}

bool conditions_differ(const struct conditions *a, const struct conditions *b,
		       enum condition condition)
{
	switch (condition) {
	case CONDITION_CPU_MODEL:
		return a->cpu_model[0] && b->cpu_model[0] &&
		       strcmp(a->cpu_model, b->cpu_model) != 0;
	case CONDITION_CPUS:
		return a->cpus != b->cpus;
	case CONDITION_JOBS:
		/* A tool can also get its -j from the environment, which is not recorded. */
		if (a->jobs && b->jobs)
			return a->jobs != b->jobs;
		return a->most_jobs && b->most_jobs &&
		       are_far_apart(a->most_jobs, b->most_jobs, 2, 1);
	case CONDITION_PAGE_CACHE:
		return are_far_apart(a->read_bytes, b->read_bytes, COLD_READ_FACTOR,
				     COLD_READ_BYTES);
	default:
		return !a->lacks_processes && !b->lacks_processes &&
		       are_far_apart(a->compilations, b->compilations, 2, 3);
	}
}
