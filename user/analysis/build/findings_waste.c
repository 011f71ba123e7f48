/* Finds commands that ran again with the same arguments and the same input. */
#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"
#include "base/sort.h"

/* Waste is reported, whatever it costs in wall time, from this much CPU time and share of it. */
#define WASTE_CPU_NS (100 * NS_PER_MS)
#define WASTE_PERCENT 5

/* One run of a command whose arguments occur more than once, with all its descendants. */
struct run {
	const struct process *process;
	uint64_t cpu_ns;
	uint64_t input; /* a hash of what it read, and of where its output went */
};

struct runs {
	const struct report *report;
	VECTOR(struct run) all;
	uint32_t *of_process; /* by process index: the index of its run plus 1, or 0 */
};

static void runs_done(struct runs *runs)
{
	vector_done(&runs->all);
	free(runs->of_process);
}

/* Returns whether the process may read a pipe. Equal arguments then do not mean equal work. */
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
 * part of a compiler's step.
 */
static bool is_whole_command(const struct report *report, size_t index)
{
	const struct process *process = model_visit(report->model, index);
	const struct step *step = commanded_step_at(&report->steps, index);

	return (!step || step->head == process) && (process->flags & PROCESS_OWN_IMAGE) &&
	       process->image && process->image->args && !(process->image->flags & IMAGE_ARGS_CUT);
}

static bool begins_run(const struct report *report, const struct process *process)
{
	const struct process *parent = older_parent(process);
	const uint32_t node = report->graph.of_process[process->index];

	/* A command that runs itself does not do its work twice. */
	if (parent && parent->image && parent->image->args_hash == process->image->args_hash)
		return false;
	return node != NO_INDEX && report->graph.nodes.items[node].kind == NODE_STEP &&
	       !reads_a_pipe(process) &&
	       (report->graph.has_files || !is_trial_source(target_of(&report->steps, process)));
}

/* Returns a hash of the shell's command if that redirects any input or output, and otherwise 0. */
static uint64_t hash_redirections(const struct process *shell)
{
	if (!shell || !shell->image || tool_role(process_name(shell)) != ROLE_SHELL)
		return 0;
	return image_redirects(shell->image) ? shell->image->args_hash : 0;
}

static int list_runs(struct runs *runs)
{
	const struct report *report = runs->report;
	const struct model *model = report->model;
	CLEANUP_FREE uint64_t *hashes = calloc(model->processes.count + 1, sizeof(*hashes));
	size_t count = 0;

	if (!hashes)
		return -ENOMEM;
	for (size_t at = 0; at < model->processes.count; at++)
		if (is_whole_command(report, at))
			hashes[count++] = model->processes.items[at]->image->args_hash;
	count = keep_repeated_hashes(hashes, count);
	for (size_t at = 0; count && at < model->processes.count; at++) {
		const struct process *process = model->processes.items[at];

		runs->of_process[at] =
			older_parent(process) ? runs->of_process[process->parent->index] : 0;
		if (!runs->of_process[at] && is_whole_command(report, at) &&
		    has_number(hashes, count, process->image->args_hash) &&
		    begins_run(report, process)) {
			if (vector_push(&runs->all,
					(struct run){ process, .input = hash_redirections(
								       process->parent) }) < 0)
				return -ENOMEM;
			runs->of_process[at] = (uint32_t)runs->all.count;
		}
		if (!runs->all.items || !runs->of_process[at])
			continue;
		struct run *run = &runs->all.items[runs->of_process[at] - 1];

		run->cpu_ns = saturating_add(run->cpu_ns, process_cost(process, COUNTER_CPU_NS));
		/* Without files, the number of bytes read is all that tells two inputs apart. */
		if (!report->graph.has_files)
			run->input += process_cost(process, COUNTER_READ_CHARS) / 64;
	}
	return 0;
}

static uint32_t run_of(const struct runs *runs, struct process_id id)
{
	const struct process *process = model_find(runs->report->model, id);

	return process ? runs->of_process[process->index] : 0;
}

/* Hashes the versions that each run read, other than of the files that such runs wrote themselves.
 */
static int hash_inputs(struct runs *runs)
{
	const struct file_log *log = &runs->report->model->files;
	CLEANUP_FREE uint32_t *last_writer = calloc(log->files.count + 1, sizeof(*last_writer));

	if (!last_writer)
		return -ENOMEM;
	VECTOR_FOR_EACH(write, &log->writes) {
		const uint32_t run = run_of(runs, write->process);

		last_writer[write->file] = run;
		if (run && write->kind == WRITE_INHERITED)
			runs->all.items[run - 1].input += hash_pair((uintptr_t)write->path, 0);
	}
	VECTOR_FOR_EACH(batch, &log->reads) {
		const uint32_t run = run_of(runs, batch->process);

		for (uint32_t at = 0; run && at < batch->count; at++) {
			const uint32_t version = log->read_versions.items[batch->first + at];
			const uint32_t writer = last_writer[log->versions.items[version].file];

			if (!writer || runs->all.items[writer - 1].process->image->args_hash !=
					       runs->all.items[run - 1].process->image->args_hash)
				runs->all.items[run - 1].input += hash_pair(version, 1);
		}
	}
	return 0;
}

int find_repeats(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_command = { 0 };
	CLEANUP(waste_done) struct waste waste = { report, { .kind = FINDING_REPEATED } };
	CLEANUP(runs_done)
	struct runs runs = { report, .of_process = calloc(report->model->processes.count + 1,
							  sizeof(*runs.of_process)) };

	if (!runs.of_process || list_runs(&runs) < 0 || (runs.all.count && hash_inputs(&runs) < 0))
		return -ENOMEM;
	VECTOR_FOR_EACH(run, &runs.all) {
		const struct process *process = run->process;
		struct tally *tally =
			tally_get(&by_command, process->image->cwd,
				  hash_pair(process->image->args_hash, run->input), process);

		if (!tally)
			return -ENOMEM;
		/* Equal commands that run at the same time are a pool of workers, not a repeat. */
		if (tally->evidence.count &&
		    process_is_alive_at(tally->evidence.process, process->id.start_ns) &&
		    !commanded_step_at(&report->steps, process->index))
			continue;
		if (tally->evidence.count++ && waste_add(&waste, tally, process, run->cpu_ns) < 0)
			return -ENOMEM;
	}
	waste_report(&waste, &by_command, findings);
	return 0;
}

int waste_add(struct waste *waste, struct tally *tally, const struct process *process,
	      uint64_t cpu_ns)
{
	const uint32_t node = waste->report->graph.of_process[process->index];

	if (!waste->without.report && what_if_begin(&waste->without, waste->report) < 0)
		return -ENOMEM;
	if (node != NO_INDEX)
		waste->without.own_ns[node] = saturating_sub(waste->without.own_ns[node], cpu_ns);
	tally->evidence.amount = saturating_add(tally->evidence.amount, cpu_ns);
	waste->finding.amount = saturating_add(waste->finding.amount, cpu_ns);
	waste->finding.count++;
	return 0;
}

void waste_report(struct waste *waste, const struct hash_set *tallies, struct findings *findings)
{
	const struct report *report = waste->report;
	struct finding *finding = &waste->finding;
	const uint64_t share_ns = scale(finding->amount, unloaded_wall_ns(report),
					report->totals[METRIC_CPU].total.value);

	if (!finding->count)
		return;
	tallies_add_evidence(tallies, finding);
	finding->stake_ns = MIN(MIN(finding->amount, share_ns),
				what_if_room_ns(&waste->without, finding->amount));
	/* Wasted CPU time is worth knowing of, even beside a longer chain that hides it. */
	if (is_significant(report, finding->stake_ns) ||
	    (finding->amount >= WASTE_CPU_NS &&
	     finding->amount >= scale(report->totals[METRIC_CPU].total.value, WASTE_PERCENT, 100)))
		findings_add(findings, finding);
}

void waste_done(struct waste *waste)
{
	what_if_done(&waste->without);
}
