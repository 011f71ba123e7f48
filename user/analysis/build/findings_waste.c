/* Finds wasted CPU time: commands that ran more than once. */
#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"
#include "base/sort.h"

/* Returns the wall time that so much CPU time took, at the build's average parallelism. */
static uint64_t wall_share_ns(const struct report *report, uint64_t cpu_ns)
{
	return MIN(cpu_ns, scale(cpu_ns, report->wall_ns, report->totals[METRIC_CPU].total.value));
}

/*
 * Returns whether the process probably reads standard input. Equal arguments then do not mean equal
 * work.
 */
static bool reads_a_pipe(const struct process *process)
{
	static const char *const filters[] = { "awk", "gawk", "mawk",  "sed",  "grep",	"sort",
					       "cat", "cut",  "tr",    "tee",  "xargs", "gzip",
					       "xz",  "zstd", "bzip2", "head", "tail",	"wc" };

	return is_named_any(process, filters, ARRAY_SIZE(filters)) ||
	       !image_names_input(process->image);
}

/*
 * Returns whether the process executed a command whose arguments are all known, and is not an inner
 * part of a step.
 */
static bool is_whole_command(const struct report *report, size_t index)
{
	const struct process *process = model_visit(report->model, index);
	const struct step *step = step_at(&report->steps, index);

	return (!step || step->head == process) && (process->flags & PROCESS_OWN_IMAGE) &&
	       process->image && process->image->args && !(process->image->flags & IMAGE_ARGS_CUT);
}

/* Fills `hashes` with those of the argument lists that occur more than once, sorted. Returns how
 * many. */
static size_t find_repeated_hashes(const struct report *report, uint64_t *hashes)
{
	size_t repeated = 0;
	size_t commands = 0;

	for (size_t at = 0; at < report->model->processes.count; at++)
		if (is_whole_command(report, at))
			hashes[commands++] = report->model->processes.items[at]->image->args_hash;
	sort_numbers(hashes, commands);
	for (size_t at = 1; at < commands; at++)
		if (hashes[at] == hashes[at - 1] &&
		    (at + 1 == commands || hashes[at + 1] != hashes[at]))
			hashes[repeated++] = hashes[at];
	return repeated;
}

static int compare_hashes(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Returns each process's CPU time with that of its descendants, by index. The caller frees it. */
static uint64_t *subtree_cpu_ns(const struct model *model)
{
	uint64_t *cpu_ns = calloc(model->processes.count + 1, sizeof(*cpu_ns));

	for (size_t at = model->processes.count; cpu_ns && at-- > 0;) {
		const struct process *process = model->processes.items[at];
		const struct process *parent = older_parent(process);

		cpu_ns[at] = saturating_add(cpu_ns[at], process_cost(process, COUNTER_CPU_NS));
		if (parent)
			cpu_ns[parent->index] = saturating_add(cpu_ns[parent->index], cpu_ns[at]);
	}
	return cpu_ns;
}

int find_repeats(const struct report *report, struct findings *findings)
{
	const struct model *model = report->model;
	CLEANUP(tallies_done) struct hash_set by_command = { 0 };
	CLEANUP_FREE bool *is_counted = calloc(model->processes.count + 1, sizeof(*is_counted));
	CLEANUP_FREE uint64_t *cpu_ns = NULL;
	CLEANUP_FREE uint64_t *hashes = calloc(model->processes.count + 1, sizeof(*hashes));
	struct finding finding = { .kind = FINDING_REPEATED };

	if (!is_counted || !hashes)
		return -ENOMEM;
	const size_t repeated = find_repeated_hashes(report, hashes);

	for (size_t at = 0; repeated && at < model->processes.count; at++) {
		const struct process *process = model->processes.items[at];
		const struct process *parent = older_parent(process);

		is_counted[at] = parent && is_counted[parent->index];
		if (is_counted[at] || !is_whole_command(report, at) ||
		    !bsearch(&process->image->args_hash, hashes, repeated, sizeof(*hashes),
			     compare_hashes) ||
		    is_build_tool(process) || reads_a_pipe(process))
			continue;
		/* A command that runs itself does not do its work twice. */
		if (parent && parent->image &&
		    parent->image->args_hash == process->image->args_hash)
			continue;
		struct tally *tally = tally_get(&by_command, process->image->cwd,
						process->image->args_hash, process);

		cpu_ns = cpu_ns ?: subtree_cpu_ns(model);
		if (!tally || !cpu_ns)
			return -ENOMEM;
		/* Equal commands that run at the same time are a pool of workers, not a repeat. */
		if (tally->evidence.count &&
		    process_is_alive_at(tally->evidence.process, process->id.start_ns) &&
		    !step_of(&report->steps, process))
			continue;
		if (!tally->evidence.count++)
			continue;
		is_counted[at] = true;
		tally->evidence.amount = saturating_add(tally->evidence.amount, cpu_ns[at]);
		finding.amount = saturating_add(finding.amount, cpu_ns[at]);
		finding.count++;
	}
	tallies_add_evidence(&by_command, &finding);
	finding.stake_ns = wall_share_ns(report, finding.amount);
	findings_add_if_significant(findings, report, &finding);
	return 0;
}
