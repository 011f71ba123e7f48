#include "serve/ledger.h"

#include "base/clock.h"

/* A child that spends more than this before an exec was doing its parent's work. */
#define STUB_CPU_NS (50 * NS_PER_MS)
#define STUB_AGE_NS NS_PER_S

/* Events about a process that has closed are ignored only while the model remembers it. */
#define MEMORY_NS (500 * NS_PER_MS)
/* A brief container's name can come after its end. */
#define NAME_TIMEOUT_NS (30 * NS_PER_S)
/* Where names can be had, a new container waits for its own, or its cost would be split in two. */
#define NAME_WAIT_NS NS_PER_S
#define CENSUS_PERIOD_NS (30 * NS_PER_S)
#define RECOVERY_NS (10 * NS_PER_S)

struct stub_cost {
	const struct cgroup *cgroup;
	struct counters cost;
};

/*
 * A new process's attachment, until it is known what program it becomes. A runtime moves its child
 * between fork and exec, so there is room for the two cgroups that the model keeps for a process.
 */
struct stub {
	struct stub_cost parts[2];
};

static change_handler notice;

static struct stub **stub_of(const struct ledger *ledger, const struct process *process)
{
	return (struct stub **)process_slot(ledger->model, notice, process);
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
	add(group, GROUP_EXITED_UNSEEN, exits.unknown);
	add(group, GROUP_OOM_KILLS, exits.oom_kills);
}

static struct group *get_group(struct ledger *ledger, const struct process *process,
			       const struct image *image, const struct cgroup *cgroup)
{
	struct bytes program = image_name(image);
	struct bytes rest = program;

	/* "kworker/3:1" and "ksoftirqd/3" would make a group for every CPU, and ever new ones. */
	if (process->flags & PROCESS_KERNEL)
		(void)bytes_split(&rest, '/', &program);
	return group_table_get(&ledger->table, cgroup, program, ledger->model->last_ns);
}

static struct group *present_group(struct ledger *ledger, const struct process *process)
{
	return get_group(ledger, process, process->image, process->cgroup);
}

static int book_part(struct ledger *ledger, const struct process *process, struct stub_cost *part)
{
	if (!part->cgroup)
		return 0;
	struct group *group = get_group(ledger, process, process->image, part->cgroup);

	if (!group)
		return -ENOMEM;
	add_cost(group, &part->cost);
	return 0;
}

/* Books the start, and the cost so far, to the program that the process runs now. */
static int settle_stub(struct ledger *ledger, struct process *process)
{
	CLEANUP_FREE struct stub *stub = MOVE_POINTER(*stub_of(ledger, process));

	if (!stub)
		return 0;
	if (book_part(ledger, process, &stub->parts[0]) < 0 ||
	    book_part(ledger, process, &stub->parts[1]) < 0)
		return -ENOMEM;
	if (process->id.start_ns < ledger->model->capture.start_ns)
		return 0;
	struct group *group = present_group(ledger, process);

	if (!group)
		return -ENOMEM;
	add(group, GROUP_STARTED, 1);
	return 0;
}

/* The first part is in the cgroup that the process has left, and the second in its present one. */
static int move_stub(struct ledger *ledger, struct process *process)
{
	struct stub *stub = *stub_of(ledger, process);

	if (!stub)
		return 0;
	const int result = book_part(ledger, process, &stub->parts[0]);

	stub->parts[0] = stub->parts[1];
	stub->parts[1] = (struct stub_cost){ 0 };
	return result;
}

static int book_charge(struct ledger *ledger, struct process *process, const struct charge *charge)
{
	struct stub *stub = *stub_of(ledger, process);

	if (stub) {
		struct stub_cost *part = &stub->parts[charge->cgroup == process->cgroup];

		part->cgroup = charge->cgroup;
		counters_add(&part->cost, &charge->cost);
		if (process->image && process_cost(process, COUNTER_CPU_NS) > STUB_CPU_NS)
			return settle_stub(ledger, process);
		return 0;
	}
	struct group *group = get_group(ledger, process, charge->image, charge->cgroup);

	if (!group)
		return -ENOMEM;
	add_cost(group, &charge->cost);
	return 0;
}

static int book_exit(struct ledger *ledger, const struct process *process)
{
	struct group *group = present_group(ledger, process);

	if (!group)
		return -ENOMEM;
	add_exits(group, exit_counts_of_process(process));
	return 0;
}

static int book_lost(struct ledger *ledger, const struct lost_delta *lost_delta)
{
	const struct lost_totals *totals = &lost_delta->totals;

	if (lost_totals_are_empty(totals))
		return 0;
	struct group *group = group_table_get(&ledger->table, lost_delta->cgroup,
					      bytes_of(PROGRAM_LOST), ledger->model->last_ns);

	if (!group)
		return -ENOMEM;
	add_cost(group, &totals->counters);
	add(group, GROUP_STARTED, totals->processes);
	add_exits(group, exit_counts_of_lost(totals));
	return 0;
}

/* The capture takes up the tasks that it missed once an eighth of the table is free. */
static void watch_task_table(struct ledger *ledger, uint64_t time_ns)
{
	const struct model *model = ledger->model;

	if (model->loss.drops[DROP_MAP_FULL] > ledger->untracked) {
		ledger->untracked = model->loss.drops[DROP_MAP_FULL];
		ledger->untracked_at_ns = time_ns;
	} else if (saturating_sub(time_ns, ledger->untracked_at_ns) >= RECOVERY_NS &&
		   model->sweep_stats.threads <= model->capture.max_tasks / 8 * 7) {
		ledger->untracked_at_ns = 0;
	}
}

static int name_container(struct ledger *ledger, struct bytes id)
{
	const struct hash_set *cgroups = &ledger->model->cgroups.by_serial;
	size_t position = 0;

	ledger->finds_names = true;
	for (const struct cgroup *cgroup;
	     id.length && (cgroup = hash_set_next(cgroups, &position));)
		if (bytes_equal(text_bytes(cgroup->container_id), id) &&
		    group_table_name(&ledger->table, cgroup) < 0)
			return -ENOMEM;
	return 0;
}

static int notice_event(struct ledger *ledger, const struct event *event)
{
	if (event->kind == EVENT_DROPS || event->kind == EVENT_SWEEP)
		watch_task_table(ledger, event->time_ns);
	return event->kind == EVENT_CONTAINER ? name_container(ledger, event->container.id) : 0;
}

static int notice(void *context, const struct change *change)
{
	struct ledger *ledger = context;
	struct process *process = change->process;

	switch (change->kind) {
	case CHANGE_BORN:
		*stub_of(ledger, process) = calloc(1, sizeof(struct stub));
		return *stub_of(ledger, process) ? 0 : -ENOMEM;
	case CHANGE_EXECUTED:
	case CHANGE_DESCRIBED:
		return settle_stub(ledger, process);
	case CHANGE_MOVED:
		return move_stub(ledger, process);
	case CHANGE_CHARGED:
		return book_charge(ledger, process, change->charge);
	case CHANGE_CLOSED:
		/* Not at the exit: if the exec was lost, only the last reading names the program.
		 */
		ledger->has_closed = true;
		if (settle_stub(ledger, process) < 0)
			return -ENOMEM;
		return process->flags & PROCESS_EXITED ? book_exit(ledger, process) : 0;
	case CHANGE_LOST:
		return book_lost(ledger, change->lost_delta);
	case CHANGE_EVENT:
		return notice_event(ledger, change->event);
	default:
		return 0;
	}
}

struct ledger *ledger_new(const struct ledger_options *options)
{
	CLEANUP_FREE struct ledger *ledger = calloc(1, sizeof(*ledger));

	if (!ledger)
		return NULL;
	ledger->table.limit = options->max_groups;
	ledger->linger_ns = options->linger_ns;
	ledger->model = model_new(&(struct model_options){
		.keep = options->keep, .observers = { { notice, ledger, .needs_slot = true } } });
	return ledger->model ? MOVE_POINTER(ledger) : NULL;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	for (size_t at = 0; at < ledger->model->open.count; at++)
		free(*stub_of(ledger, ledger->model->open.items[at]));
	model_free(ledger->model);
	group_table_done(&ledger->table);
	free(ledger);
}

/* Sets the levels, and keeps the groups of the living from expiring however idle they are. */
static int take_census(struct ledger *ledger, uint64_t now_ns)
{
	const struct model *model = ledger->model;

	VECTOR_FOR_EACH(group, &ledger->table.groups)
		(*group)->value[GROUP_PROCESSES] = (*group)->value[GROUP_RESIDENT_BYTES] = 0;
	for (size_t at = 0; at < model->open.count; at++) {
		struct process *process = model->open.items[at];

		if (saturating_sub(now_ns, process->id.start_ns) > STUB_AGE_NS &&
		    settle_stub(ledger, process) < 0)
			return -ENOMEM;
		if (process->flags & (PROCESS_EXITED | PROCESS_LEFT))
			continue;
		struct group *group = present_group(ledger, process);

		if (!group)
			return -ENOMEM;
		group->active_ns = MAX(group->active_ns, now_ns);
		add(group, GROUP_PROCESSES, 1);
		add(group, GROUP_RESIDENT_BYTES, process->detail->rss_bytes);
	}
	ledger->counted_ns = now_ns;
	return 0;
}

/*
 * A group that went and came back between two scrapes would seem to fall. So it is a scrape that
 * drops the finished ones, and the clock only steps in when nobody has scraped for as long again.
 */
int ledger_tidy(struct ledger *ledger, uint64_t now_ns)
{
	if (saturating_sub(now_ns, ledger->counted_ns) >= CENSUS_PERIOD_NS) {
		const uint64_t timeout_ns = saturating_add(ledger->linger_ns, ledger->linger_ns);

		if (take_census(ledger, now_ns) < 0)
			return -ENOMEM;
		group_table_expire(&ledger->table, saturating_sub(now_ns, timeout_ns));
	}
	if (saturating_sub(now_ns, ledger->pruned_ns) <
	    (ledger->has_closed ? MEMORY_NS : CENSUS_PERIOD_NS))
		return 0;
	ledger->has_closed = false;
	ledger->pruned_ns = now_ns;
	if (model_prune(ledger->model, saturating_sub(now_ns, MEMORY_NS)) < 0)
		return -ENOMEM;
	return model_prune_cgroups(ledger->model, saturating_sub(now_ns, NAME_TIMEOUT_NS));
}

int ledger_publish(struct ledger *ledger, uint64_t now_ns)
{
	if (take_census(ledger, now_ns) < 0)
		return -ENOMEM;
	group_table_expire(&ledger->table, saturating_sub(now_ns, ledger->linger_ns));
	group_table_publish(&ledger->table, ledger->finds_names ?
						    saturating_sub(now_ns, NAME_WAIT_NS) :
						    UINT64_MAX);
	return 0;
}
