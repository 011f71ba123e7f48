/* The observer itself, and what it keeps for each place: the cgroups' figures, starts and exits. */
#include "analysis/incident/internal.h"

enum {
	/* A task can exceed its CPU limit for one round, so this many are judged together. */
	LEAST_POOLED_ROUNDS = 4,
	/* Readings that have less than this share of the processes' CPU time are partial. */
	COVERED_PERCENT = 95,
};

static change_handler on_change;

static bool has_place(const void *account, const void *place)
{
	return ((const struct place_account *)account)->place == place;
}

struct place_account *get_place_account(struct incident *incident, const struct cgroup *cgroup)
{
	struct text *place = cgroup_place(cgroup);
	const uint64_t hash = hash_pair((uintptr_t)place, 0);
	struct place_account *account =
		hash_set_find(&incident->places_by_name, hash, has_place, place);

	if (account)
		return account;
	account = arena_alloc(&incident->memory, sizeof(*account));
	if (!account || vector_push(&incident->places, account) < 0 ||
	    hash_set_add(&incident->places_by_name, hash, account) < 0)
		return NULL;
	account->place = text_ref(place);
	return account;
}

/*
 * Adds the share of the counters that falls in the window. A level from before it holds into it.
 * Unless it is NULL, `inside_cpu_ns` is the part of the reading's CPU time that was in the window.
 * Throttling comes with the use of CPU, so that then gives its share.
 */
static void add_figures(struct place_figures *total, const struct model *model,
			const struct event *event, const uint64_t *inside_cpu_ns)
{
	const struct cgroup_usage_event *usage = &event->cgroup_usage;
	const uint64_t whole_ns =
		usage->since_ns ? saturating_sub(event->time_ns, usage->since_ns) : 0;
	const uint64_t inside_ns =
		MIN(whole_ns, saturating_sub(MIN(event->time_ns, model->until_ns),
					     MAX(usage->since_ns, model_start_ns(model))));
	const uint64_t cpu_ns = usage->figures.value[FIGURE_CPU_NS];
	const bool is_cut = inside_ns && inside_ns != whole_ns;
	uint64_t *values = total->figures.value;

	if (event->time_ns > model->until_ns && !inside_ns)
		return;
	total->measured_ns = saturating_add(total->measured_ns, inside_ns);
	total->is_estimate |= is_cut;
	total->figures.known |= usage->figures.known;
	for (size_t figure = 0; figure < FIGURE_COUNT; figure++) {
		const uint64_t value = usage->figures.value[figure];

		if (figure <= FIGURE_THROTTLED_PERIODS && is_cut && inside_cpu_ns && cpu_ns)
			values[figure] = saturating_add(
				values[figure], scale(value, MIN(*inside_cpu_ns, cpu_ns), cpu_ns));
		else if (figure < FIGURE_FIRST_LEVEL)
			values[figure] =
				saturating_add(values[figure], scale(value, inside_ns, whole_ns));
		else if (event->time_ns <= model->until_ns || !values[figure])
			values[figure] = event->time_ns < model->since_ns ?
						 value :
						 MAX(values[figure], value);
	}
}

/* Each reading is judged by itself, so that a long window does not hide a short episode. */
static void note_throttling(struct place_account *account, const struct cgroup_figures *before,
			    const struct model *model, const struct event *event)
{
	const uint64_t *after = account->measured.figures.value;
	const uint64_t periods = after[FIGURE_PERIODS] - before->value[FIGURE_PERIODS];
	const uint64_t throttled_periods =
		after[FIGURE_THROTTLED_PERIODS] - before->value[FIGURE_THROTTLED_PERIODS];
	struct throttling *sum = &account->throttling;

	if (!is_large_delay(throttled_periods, periods))
		return;
	sum->from_ns = sum->from_ns ?: MAX(event->cgroup_usage.since_ns, model_start_ns(model));
	sum->to_ns = MIN(event->time_ns, model->until_ns);
	sum->periods += periods;
	sum->throttled_periods += throttled_periods;
	sum->throttled_ns += after[FIGURE_THROTTLED_NS] - before->value[FIGURE_THROTTLED_NS];
}

static int on_cgroup_usage(struct incident *incident, const struct model *model,
			   const struct event *event)
{
	const struct bytes id = event->cgroup_usage.container_id;
	const struct container *container = model_find_container(model, id);

	if (!id.length)
		add_figures(&incident->host, model, event, NULL);
	if (!container || !container->cgroups || container->cgroups->is_unselected)
		return 0;
	struct place_account *account = get_place_account(incident, container->cgroups);

	if (!account)
		return -ENOMEM;
	const struct cgroup_figures before = account->measured.figures;
	const uint64_t inside_cpu_ns = account->cpu_ns - account->read_cpu_ns;

	account->read_cpu_ns = account->cpu_ns;
	add_figures(&account->measured, model, event, &inside_cpu_ns);
	note_throttling(account, &before, model, event);
	if (account->unread.length_ns / LEAST_POOLED_ROUNDS >= model->capture.interval_ns)
		incident_apply_limit(account);
	return 0;
}

static int on_start_or_exit(struct incident *incident, const struct change *change)
{
	const struct container_run *run = &change->cgroup->in_container->run;
	struct place_account *account = get_place_account(incident, change->cgroup);

	if (!account)
		return -ENOMEM;
	if (change->kind == CHANGE_CONTAINER_STARTED) {
		account->starts++;
		return 0;
	}
	account->exit_count++;
	account->failures += run->exit_info.wait_status != 0;
	FORGET_OLDEST_IF_FULL(&account->exits);
	return vector_push(&account->exits, (struct container_exit){ run->start_ns, run->exit_info,
								     text_ref(run->program) });
}

static struct kill **pending_kill_of(const struct change *change)
{
	return (struct kill **)process_slot(change->model, on_change, change->process);
}

static int on_event(struct incident *incident, const struct change *change, bool is_in_window)
{
	const struct event *event = change->event;

	switch (event->kind) {
	case EVENT_SWEEP:
		return incident_end_round(incident, change->model, event->time_ns);
	case EVENT_CGROUP_USAGE:
		return on_cgroup_usage(incident, change->model, event);
	case EVENT_CONTENTION:
		return is_in_window ? incident_add_contention(incident, change->model,
							      &event->contention) :
				      0;
	case EVENT_KILL:
		return change->process ?
			       incident_note_signal(incident, change, pending_kill_of(change)) :
			       0;
	default:
		return 0;
	}
}

static int on_change(void *context, const struct change *change)
{
	struct incident *incident = context;
	const struct model *model = change->model;
	const bool is_in_window = change->time_ns >= model->since_ns &&
				  change->time_ns <= model->until_ns && !model->in_keyframe;

	switch (change->kind) {
	case CHANGE_BORN:
		incident->round_from_ns =
			incident->round_from_ns ?: MAX(change->time_ns, model->last_ns);
		return 0;
	case CHANGE_CHARGED:
	case CHANGE_UNSELECTED_CHARGE:
		return incident_add_charge(incident, change->charge);
	case CHANGE_EXITED:
		return is_in_window && !cgroup_is_sandbox(change->process->cgroup) ?
			       incident_note_exit(incident, change, pending_kill_of(change)) :
			       0;
	case CHANGE_CLOSED:
		arena_give(&incident->memory, MOVE_POINTER(*pending_kill_of(change)),
			   sizeof(struct kill));
		return 0;
	case CHANGE_CONTAINER_STARTED:
	case CHANGE_CONTAINER_EXITED:
		return is_in_window && !change->cgroup->is_unselected &&
				       !cgroup_is_sandbox(change->cgroup) ?
			       on_start_or_exit(incident, change) :
			       0;
	case CHANGE_EVENT:
		return on_event(incident, change, is_in_window);
	default:
		return 0;
	}
}

static void incident_done(void *context)
{
	struct incident *incident = context;

	VECTOR_FOR_EACH(account, &incident->places)
		vector_done(&(*account)->exits);
	vector_done(&incident->places);
	vector_done(&incident->programs);
	vector_done(&incident->kills.latest);
	vector_done(&incident->oom_kills.latest);
	vector_done(&incident->in_round);
	vector_done(&incident->rounds);
	vector_done(&incident->uses);
	hash_set_done(&incident->places_by_name);
	hash_set_done(&incident->programs_by_name);
	text_pool_done(&incident->sender_names);
	arena_done(&incident->memory);
}

struct model_observer incident_observer(void)
{
	return (struct model_observer){ on_change, .needs_slot = true,
					.context_bytes = sizeof(struct incident),
					.done = incident_done };
}

static int costlier_first(const void *left, const void *right)
{
	const struct place_account *a = *(struct place_account *const *)left;
	const struct place_account *b = *(struct place_account *const *)right;

	return COMPARE(b->cpu_ns, a->cpu_ns) ?:
		       bytes_compare(text_bytes(a->place), text_bytes(b->place));
}

/* The last reading can be long before a container's end, or the recording's. */
static void mark_if_partial(struct place_account *account)
{
	const struct cgroup_figures *figures = &account->measured.figures;

	account->measured.is_partial =
		has_figure(figures, FIGURE_CPU_NS) &&
		figures->value[FIGURE_CPU_NS] < scale(account->cpu_ns, COVERED_PERCENT, 100);
}

const struct incident *incident_of(const struct model *model)
{
	struct incident *incident = model_observer_context(model, on_change);

	if (incident && !incident->is_finished) {
		incident->is_finished = true;
		incident->has_failed = incident_finish_cpu(incident, model) < 0;
		VECTOR_FOR_EACH(account, &incident->places)
			mark_if_partial(*account);
		vector_sort(&incident->places, costlier_first);
	}
	return incident;
}
