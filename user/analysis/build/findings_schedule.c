/* Finds where a build left CPUs or job slots unused, and what in its graph is the cause. */
#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"
#include "base/sort.h"

/* A step is long if it reaches this time, this share of the wall time and this many medians. */
#define LONG_STEP_NS (500 * NS_PER_MS)
#define LONG_STEP_PERCENT 15
#define LONG_STEP_MEDIANS 3
/* Configuring is reported from this share of the critical path. */
#define CONFIGURE_PERCENT 25
/* A shorter step is not worth splitting. */
#define SPLITTABLE_NS (400 * NS_PER_MS)

/* How much went unused while one step ran, as a share of all there was, times the duration. */
struct unused {
	double cpus_ns;
	double slots_ns;
};

struct step_event {
	uint64_t time_ns;
	uint32_t node;
	bool is_end;
};

int what_if_begin(struct what_if *what_if, const struct report *report)
{
	const size_t count = report->graph.nodes.count;

	*what_if = (struct what_if){ report, calloc(count + 1, sizeof(uint64_t)),
				     calloc(count + 1, sizeof(uint64_t)) };
	if (!what_if->own_ns || !what_if->finish_ns)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++)
		what_if->own_ns[at] = report->graph.nodes.items[at].own_ns;
	return 0;
}

void what_if_done(struct what_if *what_if)
{
	free(what_if->own_ns);
	free(what_if->finish_ns);
}

/*
 * Returns how far the wall time, without other load, is above both that span and what that much
 * work takes on the CPUs.
 */
static uint64_t room_ns(const struct report *report, uint64_t span_ns, uint64_t saved_cpu_ns)
{
	const uint64_t cpu_ns =
		saturating_sub(report->totals[METRIC_CPU].total.value, saved_cpu_ns);
	const double busy_ns = (double)cpu_ns / model_usable_cpus(report->model);
	const uint64_t wall_ns = unloaded_wall_ns(report);

	if (busy_ns >= (double)wall_ns)
		return 0;
	return saturating_sub(wall_ns, MAX(span_ns, (uint64_t)busy_ns));
}

uint64_t what_if_room_ns(const struct what_if *what_if, uint64_t saved_cpu_ns)
{
	const struct report *report = what_if->report;

	return room_ns(report, graph_span_with(&report->graph, what_if->own_ns, what_if->finish_ns),
		       saved_cpu_ns);
}

/* Like room_ns(), but the work must also fit into the job slots that the build had. */
static uint64_t room_in_slots_ns(const struct report *report, uint64_t span_ns)
{
	const struct graph *graph = &report->graph;

	return room_ns(report, MAX(span_ns, graph->slots > 1 ? graph->work_ns / graph->slots : 0),
		       0);
}

static bool is_cpu_bound(const struct graph_node *step)
{
	return step->cpu_ns >= step->own_ns / 2;
}

static bool is_compilation(const struct graph *graph, const struct graph_node *node)
{
	const struct step *step = step_of(graph->steps, node->main_process);

	return node->kind == NODE_STEP && step && step->kind == TARGET_SOURCE &&
	       step->part == PART_NONE;
}

static const struct runner *pool_of(const struct graph *graph, const struct graph_node *node)
{
	const uint32_t pool =
		node->runner == NO_INDEX ? NO_INDEX : graph->runners.items[node->runner].pool;

	return pool == NO_INDEX ? NULL : &graph->runners.items[pool];
}

static bool has_one_slot(const struct graph *graph, const struct graph_node *node)
{
	return pool_of(graph, node) && pool_of(graph, node)->slots == 1;
}

/* Adds up steps that ran one after another, to say how much sooner they could end side by side. */
struct sequence {
	uint64_t all_ns;
	uint64_t longest_ns;
};

static void add_to_sequence(struct sequence *sequence, uint64_t own_ns)
{
	sequence->all_ns = saturating_add(sequence->all_ns, own_ns);
	sequence->longest_ns = MAX(sequence->longest_ns, own_ns);
}

static uint64_t overlap_gain_ns(const struct sequence *sequence, uint64_t at_once)
{
	return sequence->all_ns - MAX(sequence->longest_ns, sequence->all_ns / at_once);
}

/*
 * Reports a build tool that had one job slot. Without files, only compilations are known not to
 * need each other, so for other steps the finding promises nothing.
 */
static int find_missing_jobs(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_pool = { 0 };
	const struct graph *graph = &report->graph;
	const uint32_t cpus = model_whole_cpus(report->model);
	struct finding finding = { .kind = FINDING_SERIAL, .cause = CAUSE_ONE_SLOT };
	struct sequence all = { 0 };
	struct sequence compilations = { 0 };

	VECTOR_FOR_EACH(node, &graph->nodes) {
		if (node->kind != NODE_STEP || !has_one_slot(graph, node))
			continue;
		const struct process *tool = pool_of(graph, node)->process;
		struct tally *tally = tally_get(&by_pool, tool, 0, tool);

		if (!tally)
			return -ENOMEM;
		tally->evidence.count++;
		tally->evidence.amount = saturating_add(tally->evidence.amount, node->own_ns);
		finding.count++;
		add_to_sequence(&all, node->own_ns);
		add_to_sequence(&compilations, is_compilation(graph, node) ? node->own_ns : 0);
	}
	const uint64_t most_ns =
		MIN(MIN(overlap_gain_ns(&all, cpus), room_ns(report, graph->span_ns, 0)),
		    saturating_sub(graph->work_ns, graph->span_ns));

	if (!is_significant(report, most_ns))
		return 0;
	finding.amount = all.all_ns;
	finding.stake_ns =
		graph->has_files ? most_ns : MIN(most_ns, overlap_gain_ns(&compilations, cpus));
	finding.stake_ns = is_significant(report, finding.stake_ns) ? finding.stake_ns : 0;
	tallies_add_evidence(&by_pool, &finding);
	findings_add(findings, &finding);
	return 0;
}

static enum finding_cause cause_of_order(const struct graph *graph, const struct process *process)
{
	const struct runner *runner = graph->runners.items;

	while (runner->process != process)
		runner++;
	if (runner->kind == RUNNER_SCRIPT)
		return CAUSE_SCRIPT;
	if (runner->kind != RUNNER_MAKE || runner->runs_in_parallel || runner->jobs < 2)
		return CAUSE_PREREQUISITES;
	return graph->runners.items[runner->pool].process == process ? CAUSE_SERIAL_MAKE :
								       CAUSE_SERIAL_SUB_MAKE;
}

/* A script can pass results on in its variables, or sleep on purpose. Neither shows in the files.
 */
static bool could_overlap(const struct graph *graph, const struct runner *runner,
			  const struct graph_node *step)
{
	const uint32_t at = (uint32_t)(step - graph->nodes.items);

	if (runner->kind != RUNNER_SCRIPT)
		return true;
	if (is_configuring(runner->process) || is_trial_source(node_target(graph, step)))
		return false;
	if (!graph->has_files)
		return is_compilation(graph, step);
	return is_cpu_bound(step) || list_length(&graph->writes, at);
}

/*
 * Goes back along the critical path, and charges each step to the runner whose order edge comes
 * last before it. `by_recipe` gets the part that follows edges between the lines of one recipe.
 */
static int charge_order_edges(const struct graph *graph, struct hash_set *by_runner,
			      struct hash_set *by_recipe, struct finding *finding)
{
	const struct graph_node *node = &graph->nodes.items[*vector_last(&graph->path)];
	const struct graph_node *longest = NULL;
	uint64_t after_ns = 0;

	while (node->deciding_edge != NO_INDEX) {
		const struct graph_edge *edge = &graph->edges.items[node->deciding_edge];

		after_ns = saturating_add(after_ns, node->own_ns);
		longest = longest && longest->own_ns >= node->own_ns ? longest : node;
		if (edge->kind == EDGE_ORDER && after_ns) {
			const struct runner *runner = &graph->runners.items[node->runner];
			struct tally *tally = tally_get(by_runner, runner, 0, runner->process);
			struct tally *lines =
				tally_get(by_recipe, runner->process, 0, runner->process);

			if (!tally || !lines)
				return -ENOMEM;
			after_ns = could_overlap(graph, runner, longest) ? after_ns : 0;
			tally->evidence.count += after_ns > 0;
			tally->evidence.amount = saturating_add(tally->evidence.amount, after_ns);
			if (node->previous_line)
				lines->evidence.amount =
					saturating_add(lines->evidence.amount, after_ns);
			finding->count += after_ns > 0;
			finding->amount = saturating_add(finding->amount, after_ns);
			after_ns = 0;
			longest = NULL;
		}
		node = &graph->nodes.items[edge->from];
	}
	return 0;
}

/* Returns the longest node from which an order edge leads to a step of the critical path, or
 * NO_INDEX. */
static uint32_t longest_awaited(const struct graph *graph)
{
	const struct graph_node *nodes = graph->nodes.items;
	uint32_t longest = NO_INDEX;

	VECTOR_FOR_EACH(step, &graph->path) {
		const uint32_t at = nodes[*step].deciding_edge;
		const struct graph_edge *edge = at == NO_INDEX ? NULL : &graph->edges.items[at];

		if (edge && edge->kind == EDGE_ORDER &&
		    (longest == NO_INDEX || nodes[edge->from].own_ns > nodes[longest].own_ns))
			longest = edge->from;
	}
	return longest;
}

/* Reports the order that the build's description imposes, and that its files do not call for. */
static int find_needless_order(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_runner = { 0 };
	CLEANUP(tallies_done) struct hash_set by_recipe = { 0 };
	const struct graph *graph = &report->graph;
	struct finding finding = { .kind = FINDING_SERIALIZED };
	struct sequence compilations = { 0 };

	if (charge_order_edges(graph, &by_runner, &by_recipe, &finding) < 0)
		return -ENOMEM;
	tallies_add_evidence(&by_runner, &finding);
	if (!finding.evidence_count)
		return 0;
	const struct evidence *worst = &finding.evidence[0];
	const struct tally *lines = tally_get(&by_recipe, worst->process, 0, worst->process);

	if (!lines)
		return -ENOMEM;
	finding.cause = lines->evidence.amount > worst->amount / 2 ?
				CAUSE_RECIPE_LINES :
				cause_of_order(graph, worst->process);
	const uint64_t most_ns = MIN(MIN(finding.amount, graph->span_ns - graph->data_span_ns),
				     room_in_slots_ns(report, graph->data_span_ns));

	if (graph->has_files) {
		const uint32_t awaited = longest_awaited(graph);

		if (finding.cause == CAUSE_PREREQUISITES && awaited != NO_INDEX &&
		    makes_directory_or_link(graph, awaited))
			finding.cause = CAUSE_UNSEEN_PREREQUISITE;
		finding.stake_ns = most_ns;
		findings_add_if_significant(findings, report, &finding);
		return 0;
	}
	/* Without files, a prerequisite may well be needed. A make that never overlaps is a fact.
	 */
	VECTOR_FOR_EACH(at, &graph->path)
		if (is_compilation(graph, &graph->nodes.items[*at]))
			add_to_sequence(&compilations, graph->nodes.items[*at].own_ns);
	finding.stake_ns = MIN(most_ns, overlap_gain_ns(&compilations, UINT32_MAX));
	finding.stake_ns = is_significant(report, finding.stake_ns) ? finding.stake_ns : 0;
	if (finding.cause != CAUSE_PREREQUISITES && is_significant(report, most_ns) &&
	    (finding.stake_ns || (finding.cause != CAUSE_SCRIPT && finding.count > 1)))
		findings_add(findings, &finding);
	return 0;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct step_event *)left)->time_ns,
		       ((const struct step_event *)right)->time_ns);
}

/* Fills `unused`, by node. A step's demand for CPUs includes its wait for one. */
static int measure_unused(const struct report *report, struct unused *unused)
{
	const struct graph *graph = &report->graph;
	const double slots = graph->slots > 1 ? graph->slots : UNLIMITED_SLOTS;
	const double cpus = MIN(model_usable_cpus(report->model), slots);
	CLEANUP_FREE struct step_event *events = calloc(2 * graph->step_count + 1, sizeof(*events));
	struct unused so_far = { 0 };
	double demand = 0;
	double running = 0;
	size_t count = 0;

	if (!events)
		return -ENOMEM;
	for (uint32_t at = 0; at < graph->nodes.count; at++) {
		if (!graph->nodes.items[at].own_ns)
			continue;
		events[count++] = (struct step_event){ graph->nodes.items[at].start_ns, at, false };
		events[count++] = (struct step_event){ graph->nodes.items[at].end_ns, at, true };
	}
	qsort(events, count, sizeof(*events), by_time);
	for (size_t at = 0; at < count; at++) {
		const struct graph_node *step = &graph->nodes.items[events[at].node];
		const double passed_ns =
			at ? (double)(events[at].time_ns - events[at - 1].time_ns) : 0;
		const double sign = events[at].is_end ? 1 : -1;

		if (running < slots) {
			so_far.cpus_ns += passed_ns * MAX(0, cpus - demand) / cpus;
			so_far.slots_ns += passed_ns * (slots - running) / slots;
		}
		unused[events[at].node].cpus_ns += sign * so_far.cpus_ns;
		unused[events[at].node].slots_ns += sign * so_far.slots_ns;
		running -= sign;
		demand -= sign * ((double)step->cpu_ns + (double)step->queue_ns) /
			  (double)(step->end_ns - step->start_ns);
	}
	return 0;
}

/* Returns the median own time of a sample of the steps that are not tiny, or 0 if they are few. */
static uint64_t median_own_ns(const struct graph *graph)
{
	enum {
		SAMPLE_LIMIT = 1024,
		FEWEST = 3
	};
	uint64_t own_ns[SAMPLE_LIMIT];
	size_t count = 0;

	for (size_t at = 0; at < graph->nodes.count; at += graph->nodes.count / SAMPLE_LIMIT + 1)
		if (graph->nodes.items[at].own_ns >= TINY_CPU_NS)
			own_ns[count++] = graph->nodes.items[at].own_ns;
	sort_numbers(own_ns, count);
	return count < FEWEST ? 0 : own_ns[(count - 1) / 2];
}

/* Returns how long the step waited for a job slot, after all that it needed had ended. */
static uint64_t slot_wait_ns(const struct graph *graph, const struct graph_node *step)
{
	if (!graph->has_files || !pool_of(graph, step))
		return 0;
	uint64_t ready_ns =
		graph->nodes.items[graph->runners.items[step->runner].start_node].end_ns;

	for (uint32_t at = 0; at < step->edge_count; at++)
		ready_ns = MAX(ready_ns, graph->nodes.items[edges_to(graph, step)[at].from].end_ns);
	return saturating_sub(step->start_ns, saturating_add(ready_ns, step->lead_ns));
}

/* Returns that part of the step's duration as the same part of its own time. */
static uint64_t as_own_ns(const struct graph_node *step, double elapsed_ns)
{
	return scale((uint64_t)MAX(0, elapsed_ns), step->own_ns, step->end_ns - step->start_ns);
}

static void add_step_to_finding(struct finding *finding, const struct graph_node *step,
				uint64_t gain_ns)
{
	finding_add_evidence(finding, step->main_process, step->own_ns, 1);
	finding->count++;
	finding->stake_ns = saturating_add(finding->stake_ns, gain_ns);
	if (step->end_ns - step->start_ns > finding->end_ns - finding->start_ns) {
		finding->start_ns = step->start_ns;
		finding->end_ns = step->end_ns;
	}
}

/*
 * Looks at the steps of at least `least_ns` that ran while CPUs or slots went unused. It reports
 * those to start sooner if that gains at least half as much as splitting, which is harder.
 */
static int find_lone_steps(const struct report *report, const struct unused *unused,
			   uint64_t least_ns, struct finding *finding)
{
	CLEANUP(what_if_done) struct what_if what_if = { 0 };
	const struct graph *graph = &report->graph;
	struct finding sooner = *finding;

	if (what_if_begin(&what_if, report) < 0)
		return -ENOMEM;
	for (size_t at = 0; at < graph->nodes.count; at++) {
		const struct graph_node *step = &graph->nodes.items[at];

		if (step->own_ns < least_ns || has_one_slot(graph, step))
			continue;
		const uint64_t cpus_ns = as_own_ns(step, unused[at].cpus_ns);
		const uint64_t sooner_ns = MIN(
			scale(slot_wait_ns(graph, step), unloaded_wall_ns(report), report->wall_ns),
			is_cpu_bound(step) ? cpus_ns : as_own_ns(step, unused[at].slots_ns));

		if (sooner_ns >= step->own_ns / 10)
			add_step_to_finding(&sooner, step, sooner_ns);
		if (!is_cpu_bound(step) || cpus_ns < step->own_ns / 10 ||
		    is_configuring(step->main_process))
			continue;
		add_step_to_finding(finding, step, cpus_ns);
		what_if.own_ns[at] /= model_whole_cpus(report->model);
	}
	finding->stake_ns = MIN(finding->stake_ns, what_if_room_ns(&what_if, 0));
	sooner.stake_ns = MIN(sooner.stake_ns, room_in_slots_ns(report, graph->span_ns));
	sooner.cause = CAUSE_LATE_START;
	if (is_significant(report, sooner.stake_ns) && sooner.stake_ns >= finding->stake_ns / 2)
		*finding = sooner;
	return 0;
}

/* Returns whether the process is a configure script that was given no cache. */
static bool lacks_config_cache(const struct process *process)
{
	const struct script script = script_of_image(process->image);
	struct bytes rest = script.args;

	for (struct bytes word; bytes_split(&rest, '\0', &word);)
		if (bytes_is(word, "-C") || bytes_is(word, "--config-cache") ||
		    bytes_start_with(word, bytes_of("--cache-file")))
			return false;
	return bytes_is(script.name, "configure");
}

/* Reports the configure steps that make up much of the critical path, if a build tool ran too. */
static int find_configuring(const struct report *report, struct findings *findings)
{
	CLEANUP(what_if_done) struct what_if what_if = { 0 };
	const struct graph *graph = &report->graph;
	struct finding finding = { .kind = FINDING_CONFIGURE };
	uint64_t cpu_ns = 0;

	if (what_if_begin(&what_if, report) < 0)
		return -ENOMEM;
	VECTOR_FOR_EACH(at, &graph->path) {
		const struct graph_node *step = &graph->nodes.items[*at];

		if (!is_configuring(step->main_process))
			continue;
		add_step_to_finding(&finding, step, step->own_ns);
		cpu_ns = saturating_add(cpu_ns, step->cpu_ns);
		what_if.own_ns[*at] = 0;
		if (lacks_config_cache(step->main_process))
			finding.cause = CAUSE_NO_CONFIG_CACHE;
	}
	finding.amount = finding.stake_ns;
	finding.stake_ns = MIN(finding.amount, what_if_room_ns(&what_if, cpu_ns));
	if (graph->slots && finding.amount >= scale(graph->span_ns, CONFIGURE_PERCENT, 100))
		findings_add_if_significant(findings, report, &finding);
	return 0;
}

static bool has_finding(const struct findings *findings, enum finding_kind kind)
{
	for (size_t at = 0; at < findings->count; at++)
		if (findings->items[at].kind == kind)
			return true;
	return false;
}

int find_unused_capacity(const struct report *report, struct findings *findings)
{
	const struct graph *graph = &report->graph;

	if (graph->step_count < 2 || graph->is_partial ||
	    !is_significant(report, room_ns(report, 0, 0)))
		return 0;
	CLEANUP_FREE struct unused *unused = calloc(graph->nodes.count, sizeof(*unused));
	struct finding long_step = { .kind = FINDING_LONG_STEP, .amount = median_own_ns(graph) };
	struct finding serial = { .kind = FINDING_SERIAL };
	const uint64_t least_ns =
		MAX(MAX(LONG_STEP_NS, scale(unloaded_wall_ns(report), LONG_STEP_PERCENT, 100)),
		    scale(long_step.amount, LONG_STEP_MEDIANS, 1));

	if (!unused || find_configuring(report, findings) < 0 ||
	    find_missing_jobs(report, findings) < 0 || find_needless_order(report, findings) < 0 ||
	    measure_unused(report, unused) < 0 ||
	    (long_step.amount && find_lone_steps(report, unused, least_ns, &long_step) < 0))
		return -ENOMEM;
	if (graph->has_files && !has_finding(findings, FINDING_SERIALIZED) &&
	    find_shared_prerequisite(report, findings) < 0)
		return -ENOMEM;
	findings_add_if_significant(findings, report, &long_step);
	if (has_finding(findings, FINDING_SERIAL) || has_finding(findings, FINDING_SERIALIZED) ||
	    has_finding(findings, FINDING_LONG_STEP))
		return 0;
	if (find_lone_steps(report, unused, SPLITTABLE_NS, &serial) < 0)
		return -ENOMEM;
	serial.amount = serial.stake_ns;
	findings_add_if_significant(findings, report, &serial);
	return 0;
}
