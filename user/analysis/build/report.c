#include "analysis/build/report.h"

static bool has_name(const void *program, const void *name)
{
	return ((const struct program_cost *)program)->name == name;
}

static struct program_cost *get_program(struct hash_set *programs, const struct text *name,
					const struct process *process)
{
	const uint64_t hash = hash_pair((uintptr_t)name, 0);
	struct program_cost *program = hash_set_find(programs, hash, has_name, name);

	if (program)
		return program;
	program = calloc(1, sizeof(*program));
	if (!program || hash_set_add(programs, hash, program) < 0) {
		free(program);
		return NULL;
	}
	program->name = name;
	program->first = process;
	return program;
}

/*
 * Nearly all processes have exact counters that fit 32 bits. Those are summed here as plain
 * numbers, which is faster than adding measurements.
 */
struct plain_totals {
	uint64_t processes;
	struct counters counters;
};

static void add_to_totals(struct report *report, struct plain_totals *plain,
			  const struct process *process)
{
	if (process->flags & (PROCESS_INEXACT | PROCESS_WIDE_COST)) {
		for (enum metric metric = 0; metric_is_summable(metric); metric++)
			sum_add(&report->totals[metric],
				metric_read(report->model, process, metric));
		return;
	}
	plain->processes++;
	add_narrow_cost(plain->counters.value, process->narrow_cost);
}

static void finish_totals(struct report *report, const struct plain_totals *plain)
{
	for (enum metric metric = 0; metric_is_summable(metric); metric++) {
		const struct sum sum =
			metric_of_many(report->model, metric, plain->processes, &plain->counters);

		if (sum.members)
			sum_merge(&report->totals[metric], &sum);
		sum_add_loss(&report->totals[metric], report->model, metric);
	}
}

static void move_part(struct measurement *whole, uint64_t part_ns, struct sum *sum)
{
	struct measurement part = *whole;

	part.value = MIN(part_ns, whole->value);
	whole->value -= part.value;
	sum_add(sum, part);
}

static int add_process(struct report *report, struct hash_set *programs,
		       const struct process *process)
{
	const struct model *model = report->model;
	const struct measurement rss = metric_read(model, process, METRIC_RSS);
	struct program_cost *program =
		get_program(programs, process->image ? process->image->name : NULL, process);
	const struct runtime_cost *part = process_runtime_cost(process);
	struct program_cost *runtime = part ? get_program(programs, part->name, process) : NULL;
	struct measurement cpu = metric_read(model, process, METRIC_CPU);
	struct measurement runqueue = metric_read(model, process, METRIC_RUNQUEUE);

	if (!program || (part && !runtime))
		return -ENOMEM;
	if (runtime) {
		runtime->processes++;
		move_part(&cpu, part->cost.value[COUNTER_CPU_NS], &runtime->cpu);
		move_part(&runqueue, part->cost.value[COUNTER_RUNQUEUE_NS], &runtime->runqueue);
	}
	if (!program->processes++ || rss.value > program->peak_rss.value)
		program->peak_rss = rss;
	sum_add(&program->cpu, cpu);
	sum_add(&program->runqueue, runqueue);
	report->execs += process->execs;
	if (!report->largest || rss.value > report->largest_bytes) {
		report->largest = process;
		report->largest_bytes = rss.value;
	}
	if (process_failed(process) && process->exit_info.end_ns >= model->since_ns)
		return vector_push(&report->failed, process);
	return process->exit_info.end_ns ? 0 : vector_push(&report->still_running, process);
}

static void move_between(struct sum *from, struct sum *to, uint64_t value, uint64_t members)
{
	from->total.value = saturating_sub(from->total.value, value);
	to->total.value = saturating_add(to->total.value, value);
	to->contributors += to->contributors ? members : 0;
	to->members += members;
}

/* Gives back to an inner program the cost that the model merged into its parents. */
static int add_inner_program(struct report *report, struct hash_set *programs,
			     const struct inner_program *inner)
{
	struct program_cost *program = get_program(programs, inner->name, NULL);
	struct program_cost *outer = get_program(programs, inner->outer_name, NULL);

	if (!program || !outer)
		return -ENOMEM;
	move_between(&outer->cpu, &program->cpu, inner->cpu_ns, inner->processes);
	move_between(&outer->runqueue, &program->runqueue, inner->runqueue_ns, inner->processes);
	program->processes += inner->processes;
	report->processes = saturating_add(report->processes, inner->processes);
	report->execs += inner->execs;
	return 0;
}

static int costlier_first(const void *left, const void *right)
{
	const struct program_cost *a = left;
	const struct program_cost *b = right;

	return COMPARE(b->cpu.total.value, a->cpu.total.value) ?:
		       bytes_compare(text_bytes(a->name), text_bytes(b->name));
}

static uint64_t start_of(const struct model *model, const struct process *root)
{
	return MAX(root ? root->id.start_ns : 0, model_start_ns(model));
}

/*
 * Returns the last moment for which any process was charged. A process that is still running was
 * charged up to the capture's last sweep, which comes a little before the capture's end.
 */
static uint64_t last_measured_ns(const struct model *model)
{
	const uint64_t read_ns = model->has_end ? model->recent_sweeps_ns[0] : UINT64_MAX;

	return model->has_running ? MAX(model->last_end_ns, MIN(read_ns, model_end_ns(model))) :
				    model->last_end_ns;
}

uint64_t elapsed_ns(const struct model *model, const struct process *root)
{
	const bool has_ended = root && root->exit_info.end_ns;

	return saturating_sub(has_ended ? last_measured_ns(model) : model_end_ns(model),
			      start_of(model, root));
}

static int analyze_build(struct report *report)
{
	const struct process *top = top_process(report->model);
	int result = steps_build(report->model, &report->steps);

	/* Without a wrapped command, only a single tree that runs a build counts as one. */
	report->is_build = report->root || (top && (is_build_tool(top) || report->steps.all.count));
	if (result == 0 && report->failed.count)
		result = failures_build(&report->steps, report->root, &report->failures);
	if (result == 0 && report->is_build)
		result = graph_build(&report->steps, top, &report->graph);
	if (result < 0)
		return result;
	return findings_build(report, &report->findings);
}

int report_build(const struct model *model, struct report *report)
{
	struct hash_set programs = { 0 };
	struct plain_totals plain = { 0 };
	size_t position = 0;
	int result = 0;

	*report = (struct report){
		.model = model,
		.root = model->root.pid ? model_find(model, model->root) : NULL,
		.processes = saturating_add(model->processes.count, model->loss.lost.processes),
		.execs = model->loss.lost.execs,
	};
	for (size_t at = 0; result == 0 && at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);

		/* This one ended before the window, and is in the model only as an ancestor. */
		if (process->exit_info.end_ns && process->exit_info.end_ns < model->since_ns &&
		    !process_cost(process, COUNTER_CPU_NS)) {
			report->processes--;
			continue;
		}
		add_to_totals(report, &plain, process);
		result = add_process(report, &programs, process);
	}
	VECTOR_FOR_EACH(inner, &model->inner_programs) {
		plain.processes += inner->processes;
		if (result == 0)
			result = add_inner_program(report, &programs, inner);
	}
	for (struct program_cost *program; (program = hash_set_next(&programs, &position));) {
		if (result == 0)
			result = vector_push(&report->programs, *program);
		free(program);
	}
	hash_set_done(&programs);
	vector_sort(&report->programs, costlier_first);
	finish_totals(report, &plain);
	report->start_ns = start_of(model, report->root);
	report->wall_ns = elapsed_ns(model, report->root);
	if (result < 0)
		return result;
	return analyze_build(report);
}

void report_done(struct report *report)
{
	vector_done(&report->programs);
	vector_done(&report->failed);
	vector_done(&report->still_running);
	graph_done(&report->graph);
	failures_done(&report->failures);
	wait_chains_done(&report->findings.blockage.chain);
	steps_done(&report->steps);
}
