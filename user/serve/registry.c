#include "serve/registry.h"

#include "base/clock.h"
#include "serve/container_runs.h"
#include "serve/contention.h"

/*
 * The cost of a child between fork and exec goes to the program that it then runs. But a child that
 * uses this much CPU or lives this long without an exec is doing its parent's work, so it counts
 * for its parent's program.
 */
#define PRE_EXEC_CPU_NS (50 * NS_PER_MS)
#define PRE_EXEC_AGE_NS NS_PER_S

/* A closed process stays this long, because the model can ignore late events only while it does. */
#define KEEP_CLOSED_NS (500 * NS_PER_MS)
/* An unused cgroup stays this long, because a brief container's name can arrive after its end. */
#define NAME_TIMEOUT_NS (30 * NS_PER_S)
/* It also stays for the linger time, up to this, so that a scrape sees its container's last
 * figures. */
#define LONGEST_KEPT_NS (150 * NS_PER_S)
/*
 * If containers get names on this host, scrapes leave out a new one for this long while it has
 * none. Otherwise its cost would be split between a nameless series and a named one.
 */
#define NAME_WAIT_NS NS_PER_S
#define COUNT_PERIOD_NS (30 * NS_PER_S)
#define RECOVERY_NS (10 * NS_PER_S)

struct pre_exec_cost {
	const struct cgroup *cgroup;
	struct counters cost;
};

/*
 * A new process has this in its slot until it is known which program it runs. A container runtime
 * moves its child between fork and exec, so the cost is kept in two parts: first for the cgroup
 * that the process has left, and then for its present one.
 */
struct pre_exec {
	struct pre_exec_cost parts[2];
};

static change_handler on_change;

static struct pre_exec **pre_exec_of(const struct registry *registry, const struct process *process)
{
	return (struct pre_exec **)process_slot(registry->model, on_change, process);
}

static void add(struct group *group, size_t which, uint64_t amount)
{
	group->value[which] = saturating_add(group->value[which], amount);
}

static void add_cost(struct group *group, const struct counters *cost)
{
	for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
		add(group, counter, cost->value[counter]);
}

static void add_exits(struct group *group, struct exit_counts exits)
{
	add(group, GROUP_SUCCEEDED, exits.succeeded);
	add(group, GROUP_FAILED, exits.failed);
	add(group, GROUP_SIGNALLED, exits.signalled);
	add(group, GROUP_STATUS_UNKNOWN, exits.unknown);
	add(group, GROUP_OOM_KILLS, exits.oom_kills);
}

static struct group *get_group(struct registry *registry, const struct process *process,
			       const struct image *image, const struct cgroup *cgroup)
{
	struct bytes program = image_name(image);
	struct bytes rest = program;

	/*
	 * Cut a kernel thread's name at the slash, or "kworker/3:1" and "ksoftirqd/3" would make
	 * groups for every CPU, and ever new ones.
	 */
	if (process->flags & PROCESS_KERNEL)
		(void)bytes_split(&rest, '/', &program);
	struct group *group =
		group_table_get(&registry->table, cgroup, program, registry->model->last_ns);

	if (group)
		group->is_kernel = process->flags & PROCESS_KERNEL;
	return group;
}

static struct group *present_group(struct registry *registry, const struct process *process)
{
	return get_group(registry, process, process->image, process->cgroup);
}

static int add_pre_exec_part(struct registry *registry, const struct process *process,
			     struct pre_exec_cost *part)
{
	if (!part->cgroup)
		return 0;
	struct group *group = get_group(registry, process, process->image, part->cgroup);

	if (!group)
		return -ENOMEM;
	add_cost(group, &part->cost);
	return 0;
}

/*
 * Adds the process's start and its cost before exec to the program that it runs now. It does
 * nothing the second time.
 */
static int flush_pre_exec(struct registry *registry, struct process *process)
{
	CLEANUP_FREE struct pre_exec *pre_exec = MOVE_POINTER(*pre_exec_of(registry, process));

	if (!pre_exec)
		return 0;
	if (add_pre_exec_part(registry, process, &pre_exec->parts[0]) < 0 ||
	    add_pre_exec_part(registry, process, &pre_exec->parts[1]) < 0)
		return -ENOMEM;
	if (process->id.start_ns < registry->model->capture.start_ns)
		return 0;
	struct group *group = present_group(registry, process);

	if (!group)
		return -ENOMEM;
	add(group, GROUP_STARTED, 1);
	return 0;
}

/*
 * The process has moved to another cgroup. This adds the older part of its cost to a group, which
 * makes room for a part in the new cgroup.
 */
static int move_pre_exec(struct registry *registry, struct process *process)
{
	struct pre_exec *pre_exec = *pre_exec_of(registry, process);

	if (!pre_exec)
		return 0;
	const int result = add_pre_exec_part(registry, process, &pre_exec->parts[0]);

	pre_exec->parts[0] = pre_exec->parts[1];
	pre_exec->parts[1] = (struct pre_exec_cost){ 0 };
	return result;
}

static int on_charge(struct registry *registry, struct process *process,
		     const struct charge *charge)
{
	struct pre_exec *pre_exec = *pre_exec_of(registry, process);

	/* What a container runtime spends before the exec is its own. */
	if (pre_exec && !image_is_runtime(charge->image)) {
		struct pre_exec_cost *part = &pre_exec->parts[charge->cgroup == process->cgroup];

		part->cgroup = charge->cgroup;
		counters_add(&part->cost, &charge->cost);
		if (process->image && process_cost(process, COUNTER_CPU_NS) > PRE_EXEC_CPU_NS)
			return flush_pre_exec(registry, process);
		return 0;
	}
	struct group *group = get_group(registry, process, charge->image, charge->cgroup);

	if (!group)
		return -ENOMEM;
	add_cost(group, &charge->cost);
	return 0;
}

static int count_exit(struct registry *registry, const struct process *process)
{
	struct group *group = present_group(registry, process);

	if (!group)
		return -ENOMEM;
	add_exits(group, exit_counts_of_process(process));
	return 0;
}

static int on_lost(struct registry *registry, const struct lost_delta *lost_delta)
{
	const struct lost_totals *totals = &lost_delta->totals;

	if (lost_totals_are_empty(totals))
		return 0;
	struct group *group = group_table_get(&registry->table, lost_delta->cgroup,
					      bytes_of(PROGRAM_LOST), registry->model->last_ns);

	if (!group)
		return -ENOMEM;
	add_cost(group, &totals->counters);
	add(group, GROUP_STARTED, totals->processes);
	add_exits(group, exit_counts_of_lost(totals));
	return 0;
}

/*
 * Notes whether tasks are going uncounted. The capture picks up the tasks that it missed once an
 * eighth of the table is free, so the trouble is over after a quiet period with that much room.
 */
static void watch_task_table(struct registry *registry, uint64_t time_ns)
{
	const struct model *model = registry->model;

	if (model->loss.drops[DROP_MAP_FULL] > registry->untracked) {
		registry->untracked = model->loss.drops[DROP_MAP_FULL];
		registry->untracked_at_ns = time_ns;
	} else if (saturating_sub(time_ns, registry->untracked_at_ns) >= RECOVERY_NS &&
		   model->sweep_stats.threads <= model->capture.max_tasks / 8 * 7) {
		registry->untracked_at_ns = 0;
	}
}

static int on_named(struct registry *registry, const struct change *change)
{
	const struct cgroup *cgroup = change->cgroup;

	if (!cgroup->container && !cgroup->pod_namespace)
		return 0;
	if (group_table_name(&registry->table, cgroup) < 0)
		return -ENOMEM;
	return count_container_runs(&registry->container_runs, registry->table.limit, change);
}

static int on_event(struct registry *registry, const struct event *event)
{
	if (event->kind == EVENT_DROPS || event->kind == EVENT_SWEEP)
		watch_task_table(registry, event->time_ns);
	registry->finds_names |= event->kind == EVENT_CONTAINER;
	return event->kind == EVENT_CONTENTION ?
		       add_contention(&registry->contention, registry->model, event) :
		       0;
}

static int on_change(void *context, const struct change *change)
{
	struct registry *registry = context;
	struct process *process = change->process;

	switch (change->kind) {
	case CHANGE_BORN:
		*pre_exec_of(registry, process) = calloc(1, sizeof(struct pre_exec));
		return *pre_exec_of(registry, process) ? 0 : -ENOMEM;
	case CHANGE_EXECUTED:
	case CHANGE_DESCRIBED:
		return flush_pre_exec(registry, process);
	case CHANGE_MOVED:
		return move_pre_exec(registry, process);
	case CHANGE_CHARGED:
		return on_charge(registry, process, change->charge);
	case CHANGE_CLOSED:
		/*
		 * Count the exit only now. If the exec was lost, the program's name comes with the
		 * final thread usage, which follows the exit.
		 */
		registry->has_closed = true;
		if (flush_pre_exec(registry, process) < 0)
			return -ENOMEM;
		return process->flags & PROCESS_EXITED ? count_exit(registry, process) : 0;
	case CHANGE_LOST:
		return on_lost(registry, change->lost_delta);
	case CHANGE_NAMED:
		return on_named(registry, change);
	case CHANGE_CONTAINER_STARTED:
	case CHANGE_CONTAINER_EXITED:
		return count_container_runs(&registry->container_runs, registry->table.limit,
					    change);
	case CHANGE_EVENT:
		return on_event(registry, change->event);
	default:
		return 0;
	}
}

struct registry *registry_new(const struct registry_options *options)
{
	CLEANUP_FREE struct registry *registry = calloc(1, sizeof(*registry));

	if (!registry)
		return NULL;
	registry->table.limit = options->max_groups;
	registry->linger_ns = options->linger_ns;
	registry->model = model_new(&(struct model_options){
		.keep = options->keep,
		.observers = { { on_change, registry, .needs_slot = true } } });
	return registry->model ? MOVE_POINTER(registry) : NULL;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	for (size_t at = 0; at < registry->model->open.count; at++)
		free(*pre_exec_of(registry, registry->model->open.items[at]));
	model_free(registry->model);
	group_table_done(&registry->table);
	series_table_done(&registry->contention);
	series_table_done(&registry->container_runs);
	free(registry);
}

/*
 * Counts the living processes and their memory in each group, and marks those groups as active so
 * that they never expire, however idle they are.
 */
static int count_living(struct registry *registry, uint64_t now_ns)
{
	const struct model *model = registry->model;

	VECTOR_FOR_EACH(group, &registry->table.groups)
		(*group)->value[GROUP_PROCESSES] = (*group)->value[GROUP_RESIDENT_BYTES] = 0;
	for (size_t at = 0; at < model->open.count; at++) {
		struct process *process = model->open.items[at];

		if (saturating_sub(now_ns, process->id.start_ns) > PRE_EXEC_AGE_NS &&
		    *pre_exec_of(registry, process) && !image_is_runtime(process->image) &&
		    flush_pre_exec(registry, process) < 0)
			return -ENOMEM;
		if (process->flags & (PROCESS_EXITED | PROCESS_LEFT))
			continue;
		struct group *group = present_group(registry, process);

		if (!group)
			return -ENOMEM;
		group->active_ns = MAX(group->active_ns, now_ns);
		add(group, GROUP_PROCESSES, 1);
		add(group, GROUP_RESIDENT_BYTES, process->detail->rss_bytes);
	}
	registry->counted_ns = now_ns;
	return 0;
}

static void expire(struct registry *registry, uint64_t before_ns)
{
	group_table_expire(&registry->table, before_ns);
	series_table_expire(&registry->contention, before_ns);
	/* These stay longer, because Kubernetes waits up to five minutes to restart a container. */
	series_table_expire(
		&registry->container_runs,
		MAX(saturating_sub(before_ns, scale(registry->linger_ns, 2, 1)), UINT64_C(1)));
}

/*
 * A group that expired and came back between two scrapes would seem to have falling counters. So
 * finished groups normally expire during a scrape. They expire here only after twice the linger
 * time, which means that nobody is scraping.
 */
int registry_tidy(struct registry *registry, uint64_t now_ns)
{
	if (saturating_sub(now_ns, registry->counted_ns) >= COUNT_PERIOD_NS) {
		const uint64_t timeout_ns =
			saturating_add(registry->linger_ns, registry->linger_ns);

		if (count_living(registry, now_ns) < 0)
			return -ENOMEM;
		expire(registry, saturating_sub(now_ns, timeout_ns));
	}
	if (saturating_sub(now_ns, registry->pruned_ns) <
	    (registry->has_closed ? KEEP_CLOSED_NS : COUNT_PERIOD_NS))
		return 0;
	registry->has_closed = false;
	registry->pruned_ns = now_ns;
	if (model_prune(registry->model, saturating_sub(now_ns, KEEP_CLOSED_NS)) < 0)
		return -ENOMEM;
	const uint64_t kept_ns = MAX(NAME_TIMEOUT_NS, MIN(registry->linger_ns, LONGEST_KEPT_NS));

	return model_prune_cgroups(registry->model, saturating_sub(now_ns, kept_ns));
}

int registry_publish(struct registry *registry, uint64_t now_ns)
{
	if (count_living(registry, now_ns) < 0)
		return -ENOMEM;
	registry->lingers_from_ns = saturating_sub(now_ns, registry->linger_ns);
	expire(registry, registry->lingers_from_ns);
	registry->nameless_until_ns =
		registry->finds_names ? saturating_sub(now_ns, NAME_WAIT_NS) : UINT64_MAX;
	group_table_publish(&registry->table, registry->nameless_until_ns);
	VECTOR_FOR_EACH(row, &registry->container_runs.rows)
		if ((*row)->hidden_ns <= registry->nameless_until_ns)
			(*row)->hidden_ns = 0;
	return 0;
}
