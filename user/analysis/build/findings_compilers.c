/* Finds sources that were compiled several times, and counts ccache's hits and misses. */
#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"
#include "base/sort.h"

/* Returns whether the process itself translated its step's source, as cc1 or clang does. */
static bool is_compiler(const struct steps *steps, const struct process *process)
{
	const struct step *step = step_of(steps, process);

	if (!step || step->kind != TARGET_SOURCE || step->part != PART_NONE || process->children ||
	    !(process->flags & PROCESS_OWN_IMAGE) || is_ccache(process->image))
		return false;
	const struct target target = target_of_image(process->image);

	return target.kind == TARGET_SOURCE && !target.only_preprocesses &&
	       tool_role(process_name(process)) != ROLE_ASSEMBLER;
}

/* Returns the version of its source that the step read, or 0 if that is not known. */
static uint64_t source_version(const struct graph *graph, const struct step *step)
{
	const uint32_t node = graph->of_process[step->head->index];

	if (node == NO_INDEX)
		return 0;
	/* A longer step, such as configure, may have read many versions. Each then counts as
	 * another. */
	if (step_of(graph->steps, graph->nodes.items[node].main_process) != step)
		return is_trial_source(text_bytes(step->target)) ? step->start_ns : 0;
	FOR_EACH_INDEX(version, &graph->reads, node)
		if (bytes_equal(text_bytes(graph->model->files.versions.items[*version].path),
				text_bytes(step->target)))
			return *version;
	return is_trial_source(text_bytes(step->target)) ? step->start_ns : 0;
}

static uint64_t source_hash(const struct step *step)
{
	return hash_bytes(text_bytes(step->target));
}

/* Fills `hashes` with those of the sources that have several steps, or a step like libtool's. */
static size_t find_shared_sources(const struct steps *steps, uint64_t *hashes)
{
	size_t count = 0;

	VECTOR_FOR_EACH(step, &steps->all) {
		if ((size_t)(step - steps->all.items) + FETCH_AHEAD < steps->all.count)
			__builtin_prefetch(&step[FETCH_AHEAD].head->children);
		if (step->kind != TARGET_SOURCE)
			continue;
		hashes[count++] = source_hash(step);
		if (step->head->children > 2)
			hashes[count++] = source_hash(step);
	}
	return keep_repeated_hashes(hashes, count);
}

int find_duplicate_work(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->steps;
	CLEANUP(tallies_done) struct hash_set by_source = { 0 };
	CLEANUP(tallies_done) struct hash_set by_command = { 0 };
	CLEANUP(waste_done) struct waste waste = { report, { .kind = FINDING_DUPLICATE_WORK } };
	CLEANUP_FREE uint64_t *hashes = calloc(2 * steps->all.count + 1, sizeof(*hashes));

	if (!hashes)
		return -ENOMEM;
	const size_t count = find_shared_sources(steps, hashes);
	uint64_t libtool_ns = 0;

	for (size_t at = 0; count && at < report->model->processes.count; at++) {
		const struct process *process = report->model->processes.items[at];
		const struct step *step = step_at(steps, at);

		if (!step || process->children || !has_number(hashes, count, source_hash(step)) ||
		    !is_compiler(steps, process))
			continue;
		struct tally *command = tally_get(
			&by_command, step->head->image->cwd,
			hash_pair(step->head->image->args_hash, source_hash(step)), step->head);
		struct tally *source = tally_get(
			&by_source, NULL,
			hash_pair(source_hash(step), source_version(&report->graph, step)),
			step->head);

		if (!command || !source)
			return -ENOMEM;
		/* The very same command again is a repeat, which has a finding of its own. */
		if (command->evidence.process != step->head)
			continue;
		const uint64_t cpu_ns = process_cost(process, COUNTER_CPU_NS);

		if (source->evidence.count++ && waste_add(&waste, source, process, cpu_ns) < 0)
			return -ENOMEM;
		/* libtool's second compilation is the one for the static library. */
		if (command->evidence.count++ &&
		    bytes_is(script_of_image(step->head->image).name, "libtool"))
			libtool_ns = saturating_add(libtool_ns, cpu_ns);
	}
	if (libtool_ns > waste.finding.amount / 2)
		waste.finding.cause = CAUSE_LIBTOOL;
	waste_report(&waste, &by_source, findings);
	return 0;
}

/* The model has far fewer distinct texts than processes. */
static bool may_have_ccache(const struct model *model)
{
	size_t position = 0;

	for (const struct text *text; (text = hash_set_next(&model->texts.texts, &position));)
		if (is_ccache(&(const struct image){ .exe = (struct text *)text }))
			return true;
	return false;
}

int find_cache_misses(const struct report *report, struct findings *findings)
{
	if (!may_have_ccache(report->model))
		return 0;
	const struct steps *steps = &report->steps;
	/* By process index, this is the ccache that it descends from, plus 1. */
	CLEANUP_FREE uint32_t *cache_of =
		calloc(report->model->processes.count + 1, sizeof(*cache_of));
	struct finding finding = { .kind = FINDING_CCACHE };
	uint64_t calls = 0;

	if (!cache_of)
		return -ENOMEM;
	for (uint32_t at = 0; at < report->model->processes.count; at++) {
		const struct step *step = step_at(steps, at);

		if (!step || step->kind != TARGET_SOURCE)
			continue;
		const struct process *process = report->model->processes.items[at];

		cache_of[at] = older_parent(process) ? cache_of[process->parent->index] : 0;
		if (!cache_of[at] && has_own_command(process) && is_ccache(process->image)) {
			cache_of[at] = at + 1;
			calls++;
		} else if (cache_of[at] && is_compiler(steps, process) && finding.count < calls) {
			finding.count++;
			finding.amount = saturating_add(finding.amount,
							process_cost(process, COUNTER_CPU_NS));
			finding_add_evidence(&finding, step->head,
					     process_cost(process, COUNTER_CPU_NS), 1);
		}
	}
	finding.cache_hits = calls - finding.count;
	if (calls)
		findings_add(findings, &finding);
	return 0;
}
