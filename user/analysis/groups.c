#include "analysis/groups.h"

#include "analysis/build/args_summary.h"
#include "analysis/build/top_directory.h"
#include "analysis/phases.h"
#include "base/clock.h"
#include "base/paths.h"
#include "analysis/graph/graph.h"

const char *const group_by_names[] = { "program", "user",   "cgroup", "container", "dir",  "target",
				       "phase",	  "script", "pod",    "namespace", "unit", NULL };

/* The total of the processes of one step. */
struct step_cost {
	struct sum sum;
	uint64_t inner_ns; /* the time in which steps inside it ran */
	uint64_t inner_end_ns;
};

/* The state that is needed while one model is added. */
struct pass {
	struct grouping *grouping;
	const struct model *model;
	const struct text *top;
	struct phases *phases;	      /* NULL for a process that is added early */
	struct steps *steps;	      /* likewise */
	struct step_cost *step_costs; /* by step */
	/* How many more times a charge may be split between phases. */
	uint64_t cuts_left;
	/* The rest describes the current process: its whole value, and its uid as text. */
	struct measurement whole;
	char uid[12];
};

static bool is_by_cgroup(enum group_by by)
{
	return by == GROUP_BY_CGROUP || by == GROUP_BY_CONTAINER || by >= GROUP_BY_POD;
}

static change_handler on_change;

static size_t *latest_charge_of(const struct model *model, const struct process *process)
{
	return (size_t *)process_slot(model, on_change, process);
}

/*
 * Keeps each charge in a list for its process. The model's own segments would cost several times as
 * much memory, and have no times.
 */
static int keep_charge(struct grouping *grouping, const struct change *change)
{
	size_t *latest = latest_charge_of(change->model, change->process);
	const struct group_charge charge = {
		.cgroup = change->charge->cgroup,
		.from_ns = change->charge->from_ns,
		.to_ns = change->charge->to_ns,
		.value = change->charge->cost.value[grouping->rules.metric],
		.previous = *latest,
	};

	if (charge.previous && is_by_cgroup(grouping->rules.by)) {
		struct group_charge *last = &grouping->charges.items[charge.previous - 1];

		if (last->cgroup == charge.cgroup) {
			last->value = saturating_add(last->value, charge.value);
			return 0;
		}
	}
	*latest = grouping->free_charge ?: grouping->charges.count + 1;
	if (!grouping->free_charge)
		return vector_push(&grouping->charges, charge);
	grouping->free_charge = grouping->charges.items[*latest - 1].previous;
	grouping->charges.items[*latest - 1] = charge;
	return 0;
}

static void free_charges(struct grouping *grouping, size_t next)
{
	while (next) {
		const size_t freed = next;

		next = grouping->charges.items[freed - 1].previous;
		grouping->charges.items[freed - 1].previous = grouping->free_charge;
		grouping->free_charge = freed;
	}
}

/*
 * Returns how long the model must keep a process that has ended, or 0 if its group depends on the
 * whole recording. The names of users and containers can come late. Any other group is known at
 * once, so 1 ns asks for the shortest wait that the model allows.
 */
static uint64_t needed_for_ns(const struct group_rules *rules)
{
	if (!rules->adds_early || rules->is_relative || rules->by == GROUP_BY_TARGET ||
	    rules->by == GROUP_BY_PHASE)
		return 0;
	return is_by_cgroup(rules->by) || rules->by == GROUP_BY_USER ? 330 * NS_PER_S : 1;
}

struct model_options grouping_model_options(struct grouping *grouping)
{
	const enum group_by by = grouping->rules.by;
	const bool needs_args = by == GROUP_BY_TARGET || by == GROUP_BY_SCRIPT;
	const bool needs_charges = metric_is_summable(grouping->rules.metric) &&
				   (is_by_cgroup(by) || by == GROUP_BY_PHASE);
	const uint32_t wanted = (needs_charges ? 1U << CHANGE_CHARGED : 0U) | 1U << CHANGE_DROPPED;

	/* A recording that could not be read to its end leaves its charges behind. */
	grouping->charges.count = grouping->free_charge = 0;
	return (struct model_options){
		.keep = (needs_args ? MODEL_KEEP_ARGS : 0U) |
			(by == GROUP_BY_TARGET ? MODEL_KEEP_FILES : 0U) |
			(by == GROUP_BY_PHASE ? MODEL_KEEP_MARKS : 0U),
		.observers = { { on_change, grouping, ~wanted, .needs_slot = needs_charges } },
		.args_truncation = args_summary_truncation(),
		.forgets_after_ns = needed_for_ns(&grouping->rules),
		.is_read_at_end = true,
	};
}

static bool has_key(const void *group, const void *key)
{
	return names_equal(text_bytes(((const struct group *)group)->key),
			   *(const struct bytes *)key);
}

const struct group *grouping_find(const struct grouping *grouping, struct bytes key)
{
	return hash_set_find(&grouping->by_key, hash_bytes(key), has_key, &key);
}

static struct group *get_group(struct grouping *grouping, struct bytes key)
{
	const uint64_t hash = hash_bytes(key);
	struct group *group = hash_set_find(&grouping->by_key, hash, has_key, &key);

	if (group)
		return group;
	group = calloc(1, sizeof(*group));
	if (!group || vector_push(&grouping->groups, group) < 0) {
		free(group);
		return NULL;
	}
	group->first_ns = UINT64_MAX;
	group->key = text_intern(&grouping->keys, key);
	return group->key && hash_set_add(&grouping->by_key, hash, group) == 0 ? group : NULL;
}

/* Adds part of the current process's cost to a group. The process counts as a member only once. */
static int add_share(struct pass *pass, struct bytes key, struct measurement share,
		     uint64_t from_ns)
{
	struct grouping *grouping = pass->grouping;
	struct group *group = get_group(grouping, key);

	if (!group)
		return -ENOMEM;
	group->first_ns = MIN(group->first_ns, saturating_sub(from_ns, pass->model->first_ns));
	group->quality.is_lower_bound |= share.is_lower_bound;
	group->quality.is_estimate |= share.is_estimate;
	if (group->last_member != grouping->members) {
		sum_add(&group->sum, share);
		if (!measurement_has_value(share))
			return 0;
		group->last_member = grouping->members;
		return vector_push(&group->values, share.value);
	}
	if (grouping->rules.metric == METRIC_RSS)
		return 0;
	*vector_last(&group->values) = saturating_add(*vector_last(&group->values), share.value);
	sum_merge(&group->sum, &(struct sum){ .total = share, .contributors = 1, .members = 1 });
	group->sum.contributors--;
	group->sum.members--;
	return 0;
}

static struct bytes text_or(const struct text *text, const char *fallback)
{
	return text && text->length ? text_bytes(text) : bytes_of(fallback);
}

static struct bytes cgroup_key(enum group_by by, const struct cgroup *cgroup)
{
	if (!cgroup || !cgroup->path)
		return bytes_of("(unknown)");
	if (by == GROUP_BY_CGROUP)
		return text_bytes(cgroup->path);
	const size_t kind =
		by == GROUP_BY_CONTAINER ? PLACE_CONTAINER : PLACE_POD + (by - GROUP_BY_POD);

	return text_or(cgroup->places[kind], "(none)");
}

/* Splits the charge among the phases that it overlaps, in proportion to time. */
static int add_over_phases(struct pass *pass, const struct group_charge *charge)
{
	const struct phase *phases = pass->phases->list.items;
	const uint64_t length_ns = saturating_sub(charge->to_ns, charge->from_ns);
	size_t first = phases_find(pass->phases, charge->from_ns);
	size_t last = length_ns ? phases_find(pass->phases, charge->to_ns - 1) : first;
	struct measurement share = pass->whole;
	uint64_t given = 0;

	/*
	 * A lifetime splits exactly. A counter was read only at the two ends, so its parts are
	 * estimates.
	 */
	share.is_estimate |=
		first != last && pass->grouping->rules.metric != METRIC_WALL && charge->value > 0;
	if (last - first > pass->cuts_left) {
		first = last = phases_find(pass->phases, charge->from_ns + length_ns / 2);
		share.is_estimate = true;
	}
	pass->cuts_left -= last - first;
	for (size_t at = first; at <= last; at++) {
		const uint64_t so_far =
			at == last ? charge->value :
				     scale(charge->value, phases[at + 1].from_ns - charge->from_ns,
					   length_ns);

		share.value =
			pass->grouping->rules.metric == METRIC_RSS ? charge->value : so_far - given;
		given = so_far;
		if (add_share(pass, text_or(phases[at].name, "(none)"), share,
			      MAX(phases[at].from_ns, charge->from_ns)) < 0)
			return -ENOMEM;
		if (!measurement_has_value(share))
			break;
	}
	return 0;
}

static int add_charge(struct pass *pass, const struct group_charge *charge)
{
	const enum group_by by = pass->grouping->rules.by;
	struct measurement share = pass->whole;

	if (by == GROUP_BY_PHASE && pass->phases && pass->phases->list.count)
		return add_over_phases(pass, charge);
	share.value = charge->value;
	return add_share(pass, cgroup_key(by, charge->cgroup), share, charge->from_ns);
}

static int add_charges(struct pass *pass, const struct process *process)
{
	const struct grouping *grouping = pass->grouping;
	const struct group_charge life = {
		.cgroup = process->cgroup,
		.from_ns = MAX(process->id.start_ns, model_start_ns(pass->model)),
		.to_ns = process->exit_info.end_ns ?: model_end_ns(pass->model),
		.value = pass->whole.value,
	};
	size_t next = grouping->charges.count ? *latest_charge_of(pass->model, process) : 0;

	if (!next || !measurement_has_value(pass->whole))
		return add_charge(pass, &life);
	for (; next; next = grouping->charges.items[next - 1].previous)
		if (add_charge(pass, &grouping->charges.items[next - 1]) < 0)
			return -ENOMEM;
	return 0;
}

static bool is_below_top(const struct pass *pass, struct bytes path)
{
	return pass->top && path_is_within(path, text_bytes(pass->top));
}

static struct bytes directory_key(const struct pass *pass, const struct process *process)
{
	const struct bytes path = text_or(process->image ? process->image->cwd : NULL, "(unknown)");

	return is_below_top(pass, path) ? path_relative(path, text_bytes(pass->top)) : path;
}

/* In a build outside its source tree, the sources are relative to their own directory. */
static struct bytes target_key(const struct pass *pass, const struct step *step)
{
	const struct bytes path = text_bytes(step->target);

	if (!pass->grouping->rules.is_relative)
		return path;
	return is_below_top(pass, path) ? path_relative(path, text_bytes(pass->top)) :
					  step_label(pass->steps, step);
}

static struct bytes script_key(const struct process *process)
{
	const struct bytes name = script_of_image(process->image).name;

	return name.length ? name : bytes_of("(none)");
}

static struct bytes user_key(struct pass *pass, const struct process *process)
{
	const struct bytes name = model_user_name(pass->model, process->uid);

	if (name.length)
		return name;
	(void)snprintf(pass->uid, sizeof(pass->uid), "%u", process->uid);
	return bytes_of(pass->uid);
}

static struct bytes process_key(struct pass *pass, const struct process *process)
{
	switch (pass->grouping->rules.by) {
	case GROUP_BY_USER:
		return user_key(pass, process);
	case GROUP_BY_DIR:
		return directory_key(pass, process);
	case GROUP_BY_TARGET:
		return bytes_of(NO_TARGET_NAME);
	case GROUP_BY_SCRIPT:
		return script_key(process);
	default:
		return process_name(process);
	}
}

/* Counters add up. Peaks do not, so a step's is that of its largest process. */
static void add_to_step(struct pass *pass, const struct step *step)
{
	struct sum *sum = &pass->step_costs[step - pass->steps->all.items].sum;

	if (metric_is_summable(pass->grouping->rules.metric))
		sum_add(sum, pass->whole);
	else if (!sum->members || pass->whole.value > sum->total.value)
		*sum = (struct sum){ pass->whole, measurement_has_value(pass->whole), 1 };
}

/* Measures how long inner steps ran within each outer step, so that this time counts only once. */
static void find_inner_times(struct pass *pass)
{
	const struct steps *steps = pass->steps;

	VECTOR_FOR_EACH(step, &steps->all) {
		const struct process *parent = older_parent(step->head);
		const struct step *outer = parent ? step_of(steps, parent) : NULL;

		if (!outer)
			continue;
		struct step_cost *cost = &pass->step_costs[outer - steps->all.items];
		const uint64_t from_ns =
			MAX(step_start_ns(steps, step), step_start_ns(steps, outer));
		const uint64_t to_ns = MIN(step_end_ns(steps, step), step_end_ns(steps, outer));

		cost->inner_ns += saturating_sub(to_ns, MAX(from_ns, cost->inner_end_ns));
		cost->inner_end_ns = MAX(cost->inner_end_ns, to_ns);
	}
}

static struct measurement step_measurement(const struct pass *pass, const struct step *step,
					   const struct step_cost *cost)
{
	if (pass->grouping->rules.metric != METRIC_WALL)
		return sum_measurement(&cost->sum);
	struct measurement wall = metric_read(pass->model, step->last, METRIC_WALL);
	const uint64_t start_ns = step_start_ns(pass->steps, step);

	wall.value = saturating_sub(step_end_ns(pass->steps, step) - start_ns, cost->inner_ns);
	wall.is_lower_bound |= start_ns != step->start_ns;
	return wall;
}

static int add_steps(struct pass *pass)
{
	find_inner_times(pass);
	for (size_t at = 0; at < pass->steps->all.count; at++) {
		const struct step *step = &pass->steps->all.items[at];

		if (!pass->step_costs[at].sum.members)
			continue;
		const struct measurement measurement =
			step_measurement(pass, step, &pass->step_costs[at]);

		pass->grouping->members++;
		sum_add(&pass->grouping->total, measurement);
		if (add_share(pass, target_key(pass, step), measurement, step->start_ns) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Gives a container runtime its part of the process's cost, and leaves the rest in `pass->whole`.
 */
static int add_runtime_share(struct pass *pass, const struct process *process)
{
	const enum metric metric = pass->grouping->rules.metric;
	const struct runtime_cost *runtime = process_runtime_cost(process);
	struct measurement share = pass->whole;

	if (!runtime || !metric_is_summable(metric) || !measurement_has_value(share))
		return 0;
	share.value = MIN(runtime->cost.value[metric], share.value);
	pass->whole.value -= share.value;
	return add_share(pass, text_bytes(runtime->name), share, process->id.start_ns);
}

static int add_process(struct pass *pass, const struct process *process)
{
	struct grouping *grouping = pass->grouping;
	const enum group_by by = grouping->rules.by;

	pass->whole = metric_read(pass->model, process, grouping->rules.metric);
	grouping->members++;
	grouping->has_unfinished |= !process->exit_info.end_ns && pass->whole.is_lower_bound;
	/*
	 * The process ended before the window, and is in the model only as an ancestor of others.
	 */
	if (process->exit_info.end_ns && process->exit_info.end_ns < pass->model->since_ns &&
	    !(metric_is_summable(grouping->rules.metric) && pass->whole.value))
		return 0;
	if (by == GROUP_BY_TARGET && step_of(pass->steps, process)) {
		add_to_step(pass, step_of(pass->steps, process));
		return 0;
	}
	sum_add(&grouping->total, pass->whole);
	if (is_by_cgroup(by) || by == GROUP_BY_PHASE)
		return add_charges(pass, process);
	if (by == GROUP_BY_PROGRAM && add_runtime_share(pass, process) < 0)
		return -ENOMEM;
	return add_share(pass, process_key(pass, process), pass->whole, process->id.start_ns);
}

/* A process that the model drops is added at once, unless it lived outside the window. */
static int on_change(void *context, const struct change *change)
{
	struct grouping *grouping = context;
	const struct model *model = change->model;
	const struct process *process = change->process;

	if (change->kind == CHANGE_CHARGED)
		return keep_charge(grouping, change);
	/* Targets and phases are known only at the end, so the model drops nothing for them. */
	if (grouping->rules.by == GROUP_BY_TARGET || grouping->rules.by == GROUP_BY_PHASE)
		return 0;
	const bool is_inside = process->id.start_ns <= model->until_ns &&
			       process->exit_info.end_ns >= model->since_ns;
	const int result = is_inside ? add_process(&(struct pass){ grouping, model }, process) : 0;

	if (grouping->charges.count)
		free_charges(grouping, *latest_charge_of(model, process));
	return result;
}

void loss_merge(struct loss *total, const struct loss *more)
{
	lost_totals_add(&total->lost, &more->lost);
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
		total->drops[reason] = saturating_add(total->drops[reason], more->drops[reason]);
	total->gaps = saturating_add(total->gaps, more->gaps);
	total->skipped_bytes = saturating_add(total->skipped_bytes, more->skipped_bytes);
	total->argument_lists = saturating_add(total->argument_lists, more->argument_lists);
	total->is_estimate |= more->is_estimate;
}

/*
 * Adds the lost processes to their cgroup's or container's group where there is one, and otherwise
 * to `lost`.
 */
static int add_loss(struct pass *pass)
{
	struct grouping *grouping = pass->grouping;
	const struct hash_set *cgroups = &pass->model->cgroups.by_serial;
	struct loss loss = pass->model->loss;
	size_t position = 0;

	loss.lost = (struct lost_totals){ 0 };
	for (const struct cgroup *cgroup; (cgroup = hash_set_next(cgroups, &position));) {
		const struct sum lost =
			metric_of_lost(pass->model, grouping->rules.metric, &cgroup->lost);

		if (!lost.members || !is_by_cgroup(grouping->rules.by) ||
		    cgroup->serial == CGROUP_ELSEWHERE) {
			lost_totals_add(&loss.lost, &cgroup->lost);
			continue;
		}
		struct group *group = get_group(grouping, cgroup_key(grouping->rules.by, cgroup));

		if (!group)
			return -ENOMEM;
		sum_merge(&group->sum, &lost);
		sum_merge(&grouping->total, &lost);
		group->lost_processes = saturating_add(group->lost_processes, lost.members);
		group->lost_value = saturating_add(group->lost_value, lost.total.value);
	}
	const struct sum ungrouped =
		metric_of_lost(pass->model, grouping->rules.metric, &loss.lost);

	if (ungrouped.members) {
		sum_merge(&grouping->lost, &ungrouped);
		sum_merge(&grouping->total, &ungrouped);
	}
	grouping->is_incomplete |= model_is_incomplete(pass->model);
	loss_merge(&grouping->loss, &loss);
	return 0;
}

static void pass_done(struct pass *pass)
{
	vector_done(&pass->grouping->charges);
	phases_done(pass->phases);
	steps_done(pass->steps);
	free(pass->step_costs);
}

int grouping_add(struct grouping *grouping, const struct model *model)
{
	/*
	 * Every process could span every phase, so the splits are limited. Past the limit, a charge
	 * goes whole to one phase.
	 */
	const uint64_t cuts = (UINT64_C(1) << 22) + 2 * model->processes.count;
	struct phases phases = { 0 };
	struct steps steps = { 0 };
	CLEANUP(pass_done)
	struct pass pass = { grouping, model, NULL, &phases, &steps, .cuts_left = cuts };
	const enum group_by by = grouping->rules.by;
	int result = phases_build(model, pass.phases);

	grouping->rejected_marks += pass.phases->rejected;
	if (result == 0 && grouping->rules.is_relative &&
	    (by == GROUP_BY_DIR || by == GROUP_BY_TARGET))
		result = find_top_directory(model, &pass.top);
	if (result == 0 && by == GROUP_BY_TARGET)
		result = steps_build_from_files(model, pass.steps);
	pass.step_costs = calloc(pass.steps->all.count + 1, sizeof(*pass.step_costs));
	if (!pass.step_costs)
		return -ENOMEM;
	for (size_t at = 0; result == 0 && at < model->processes.count; at++)
		result = add_process(&pass, model->processes.items[at]);
	if (result == 0 && by == GROUP_BY_TARGET)
		result = add_steps(&pass);
	if (result < 0)
		return result;
	return add_loss(&pass);
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left;
	const struct group *b = *(struct group *const *)right;

	return COMPARE(b->sum.total.value, a->sum.total.value) ?:
		       bytes_compare(text_bytes(a->key), text_bytes(b->key));
}

int grouping_finish(struct grouping *grouping)
{
	VECTOR_FOR_EACH(item, &grouping->groups) {
		struct group *group = *item;

		group->distribution = distribution_of(group->values.items, group->values.count);
		vector_done(&group->values);
		/* What is missing from all the groups may belong to any of them. */
		if (grouping->is_incomplete || grouping->lost.members)
			sum_mark_incomplete(&group->sum);
	}
	if (grouping->is_incomplete)
		sum_mark_incomplete(&grouping->total);
	vector_sort(&grouping->groups, largest_first);
	return 0;
}

void grouping_done(struct grouping *grouping)
{
	VECTOR_FOR_EACH(group, &grouping->groups) {
		vector_done(&(*group)->values);
		free(*group);
	}
	vector_done(&grouping->groups);
	vector_done(&grouping->charges);
	hash_set_done(&grouping->by_key);
	text_pool_done(&grouping->keys);
}
