/* The model's life cycle, and the events that are about the whole capture. */
#include "base/instant.h"
#include "event/drops.h"
#include "model/internal.h"

struct user {
	uint32_t uid;
	struct text *name;
};

static void note_observed_changes(struct model *model)
{
	memset(ingest_of(model)->observers_of, 0, sizeof(ingest_of(model)->observers_of));
	FOR_EACH_OBSERVER(observer, model)
		for (enum change_kind kind = 0; kind <= CHANGE_EVENT; kind++)
			if (!(observer->needed_flags & ~model->capture.flags) &&
			    !(observer->ignored >> kind & 1))
				ingest_of(model)->observers_of[kind] |=
					(uint8_t)(1U << (observer - model->options.observers));
}

struct model *model_new(const struct model_options *options)
{
	struct ingest *ingest = calloc(1, sizeof(*ingest));

	if (!ingest)
		return NULL;
	struct model *model = &ingest->model;

	model->options = *options;
	model->until_ns = UINT64_MAX;
	model->capture.supported_counters = (1U << NARROW_COUNTERS) - 1;
	ingest->process_bytes = sizeof(struct process);
	ingest->crowded_count = options->merging.after_processes ?: DROP_BATCH_PROCESSES;
	ingest->has_selection = selection_is_given(&options->selection);
	note_observed_changes(model);
	FOR_EACH_OBSERVER(observer, model) {
		ingest->process_bytes += observer->needs_slot ? sizeof(void *) : 0;
		if (!observer->context_bytes)
			continue;
		observer->context = arena_alloc(&ingest->memory, observer->context_bytes);
		if (!observer->context) {
			model_free(model);
			return NULL;
		}
	}
	return model;
}

void *model_observer_context(const struct model *model, change_handler *notice)
{
	FOR_EACH_OBSERVER(observer, model)
		if (observer->notice == notice)
			return observer->context;
	return NULL;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	FOR_EACH_OBSERVER(observer, model)
		if (observer->done && observer->context)
			observer->done(observer->context);
	/* Only with these options does a process own memory outside the arenas. */
	if (keeps(model, MODEL_KEEP_SEGMENTS | MODEL_KEEP_SAMPLES | MODEL_KEEP_TRANSITIONS) ||
	    model->options.merging.keeps_values)
		for (size_t at = 0; at < model->processes.count; at++)
			free_detail(model, model->processes.items[at]);
	arena_done(&ingest_of(model)->memory);
	arena_done(&ingest_of(model)->image_memory);
	free_files(model);
	vector_done(&model->processes);
	vector_done(&model->open);
	vector_done(&model->cut_links);
	vector_done(&model->inner_programs);
	hash_set_done(&ingest_of(model)->path_records);
	vector_done(&model->sweeps);
	vector_done(&model->marks);
	vector_done(&model->waits.spans);
	vector_done(&model->waits.totals);
	vector_done(&model->waits.contention);
	hash_set_done(&model->waits.contention_numbers);
	hash_set_done(&model->waits.total_numbers);
	vector_done(&model->peak.members);
	hash_set_done(&model->cgroups.by_serial);
	hash_set_done(&model->cgroups.containers);
	hash_set_done(&ingest_of(model)->by_id);
	hash_set_done(&ingest_of(model)->open_threads);
	hash_set_done(&model->users);
	text_pool_done(&model->texts);
	buffer_done(&ingest_of(model)->truncated_args);
	free(model);
}

uint64_t model_resolve(const struct model *model, struct instant instant)
{
	const struct capture_facts *capture = &model->capture;

	/*
	 * A time of day is still without a date here only if the input is a pipe, whose end is not
	 * known yet.
	 */
	instant =
		instant_resolve(instant, (struct wall_span){ capture->unix_ns, capture->unix_ns });
	if (instant.kind == INSTANT_OFFSET)
		return saturating_add(model->first_ns, instant.ns);
	return saturating_sub(saturating_add(capture->start_ns, instant.ns), capture->unix_ns);
}

uint64_t model_unix_ns(const struct model *model, uint64_t time_ns)
{
	return saturating_sub(saturating_add(model->capture.unix_ns, time_ns),
			      model->capture.start_ns);
}

/* Sets the time of the first event, and works out the window, which may be relative to it. */
static void begin_span(struct model *model, uint64_t time_ns)
{
	model->first_ns = time_ns;
	if (model->options.since.kind != INSTANT_NONE)
		model->since_ns = model_resolve(model, model->options.since);
	if (model->options.until.kind != INSTANT_NONE)
		model->until_ns = model_resolve(model, model->options.until);
}

/*
 * Closes every open process and resets the cumulative counts, because counters start from zero in
 * each capture.
 */
static int end_previous_capture(struct model *model)
{
	size_t position = 0;

	while (model->open.count) {
		const int result = close_process(model, *vector_last(&model->open), model->last_ns);

		if (result < 0)
			return result;
	}
	for (struct cgroup *cgroup; (cgroup = hash_set_next(&model->cgroups.by_serial, &position));)
		cgroup->lost_seen = (struct lost_totals){ 0 };
	memset(model->drops_seen, 0, sizeof(model->drops_seen));
	return 0;
}

bool replace_text(struct model *model, struct text **text, struct bytes bytes)
{
	struct text *old = *text;

	*text = text_intern(&model->texts, bytes);
	text_release(&model->texts, old);
	return *text;
}

static int apply_start(struct model *model, const struct event *event)
{
	const struct start_event *start = &event->start;
	struct capture_facts *capture = &model->capture;

	/* Every file of a store repeats its capture's start. */
	if (model->has_start && capture->start_ns == event->time_ns &&
	    bytes_equal(text_bytes(capture->boot_id), start->boot_id))
		return 0;
	const int result = model->has_start ? end_previous_capture(model) : 0;

	if (result < 0)
		return result;
	capture->start_ns = event->time_ns;
	capture->unix_ns = start->unix_ns;
	capture->interval_ns = capture->longest_interval_ns = start->interval_ns;
	capture->ring_bytes = start->ring_bytes;
	capture->page_bytes = start->page_bytes;
	/* A store can span an upgrade. What one of its captures did not measure is unknown in all.
	 */
	const bool lacks_euid = model->has_start && !(capture->flags & CAPTURE_EUID);

	capture->flags = start->flags & ~(lacks_euid ? CAPTURE_EUID : 0U);
	capture->supported_counters =
		start->supported_counters & (model->has_start ? capture->supported_counters : ~0U);
	note_observed_changes(model);
	capture->cpus = start->cpus;
	capture->max_tasks = start->max_tasks;
	if (!model->has_start)
		begin_span(model, event->time_ns);
	ingest_of(model)->holds_charges = may_hold_charges(model);
	model->has_start = true;
	model->is_fresh = true;
	if (!replace_text(model, &capture->host, start->host) ||
	    !replace_text(model, &capture->boot_id, start->boot_id) ||
	    !replace_text(model, &capture->kernel, start->kernel) ||
	    !replace_text(model, &capture->version, start->version) ||
	    !replace_text(model, &capture->cpu_model, start->cpu_model) ||
	    !replace_text(model, &capture->scope, start->scope))
		return -ENOMEM;
	return 0;
}

static void note_sweep_time(struct model *model, uint64_t time_ns)
{
	memmove(model->recent_sweeps_ns + 1, model->recent_sweeps_ns,
		(RECENT_SWEEPS - 1) * sizeof(time_ns));
	model->recent_sweeps_ns[0] = time_ns;
}

static int apply_sweep(struct model *model, const struct event *event)
{
	const struct sweep sweep = { event->time_ns, ingest_of(model)->rss_bytes,
				     event->sweep.interval_ns ?: model->capture.interval_ns };

	note_sweep_time(model, event->time_ns);
	model->sweep_count++;
	model->sweep_stats = event->sweep;
	model->capture.interval_ns = sweep.interval_ns;
	model->capture.longest_interval_ns =
		MAX(model->capture.longest_interval_ns, sweep.interval_ns);
	if (keeps(model, MODEL_KEEP_SAMPLES) && vector_push(&model->sweeps, sweep) < 0)
		return -ENOMEM;
	return raise_peak_to_sum(model, event->time_ns);
}

/* Adds the growth of the kernel's cumulative drop counts to the loss, if it is in the window. */
static void apply_drops(struct model *model, const struct event *event)
{
	const uint64_t from_ns = event->drops.since_ns;
	const bool counts = !is_baseline(model) && from_ns <= model->until_ns &&
			    event->time_ns >= model->since_ns;
	struct loss *loss = &model->loss;

	ingest_of(model)->drops_since_ns = from_ns;
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
		const uint64_t more =
			saturating_sub(event->drops.count[reason], model->drops_seen[reason]);

		model->drops_seen[reason] += more;
		if (!more || !counts)
			continue;
		loss->drops[reason] = saturating_add(loss->drops[reason], more);
		loss->from_ns = loss->to_ns ? MIN(loss->from_ns, from_ns) : from_ns;
		loss->to_ns = MAX(loss->to_ns, event->time_ns);
	}
}

static bool user_has_uid(const void *user, const void *uid)
{
	return ((const struct user *)user)->uid == *(const uint32_t *)uid;
}

static struct user *find_user(const struct model *model, uint32_t uid)
{
	return hash_set_find(&model->users, hash_pair(uid, 0), user_has_uid, &uid);
}

static int apply_user(struct model *model, const struct user_event *event)
{
	struct user *user = find_user(model, event->uid);

	if (!user) {
		user = arena_alloc(&ingest_of(model)->memory, sizeof(*user));
		if (!user || hash_set_add(&model->users, hash_pair(event->uid, 0), user) < 0)
			return -ENOMEM;
		user->uid = event->uid;
	}
	return replace_text(model, &user->name, event->name) ? 0 : -ENOMEM;
}

struct bytes model_user_name(const struct model *model, uint32_t uid)
{
	const struct user *user = find_user(model, uid);

	return text_bytes(user ? user->name : NULL);
}

static int apply_mark(struct model *model, const struct event *event)
{
	struct mark mark = { .time_ns = event->time_ns, .process = event->info.id };

	if (!keeps(model, MODEL_KEEP_MARKS))
		return 0;
	if (!replace_text(model, &mark.name, event->mark.name) ||
	    !replace_text(model, &mark.value, event->mark.value) ||
	    !replace_text(model, &mark.states, event->mark.states) ||
	    !replace_text(model, &mark.units, event->mark.units) ||
	    !replace_text(model, &mark.range, event->mark.range))
		return -ENOMEM;
	return vector_push(&model->marks, mark);
}

/* A keyframe that opens the stream counts as a sweep, and the model's time begins with it. */
static void begin_keyframe(struct model *model, uint64_t time_ns)
{
	model->in_keyframe = true;
	if (!model->is_fresh)
		return;
	note_sweep_time(model, time_ns);
	if (!model->processes.count)
		begin_span(model, time_ns);
}

static int apply_capture_event(struct model *model, const struct event *event)
{
	switch (event->kind) {
	case EVENT_START:
		return apply_start(model, event);
	case EVENT_SWEEP:
		return apply_sweep(model, event);
	case EVENT_LOST_TOTALS:
		return apply_lost_totals(model, event);
	case EVENT_CGROUP:
		return apply_cgroup(model, event);
	case EVENT_CONTAINER:
		return apply_container(model, event);
	case EVENT_USER:
		return apply_user(model, &event->user);
	case EVENT_CPU_SUPPLY:
		return apply_cpu_supply(model, event);
	case EVENT_CONTENTION:
		return apply_contention(model, event);
	case EVENT_TRANSITIONS:
		return apply_transitions(model, &event->transitions);
	case EVENT_CGROUP_USAGE:
		apply_cgroup_usage(model, &event->cgroup_usage);
		break;
	case EVENT_ROOT:
		model->root = event->root;
		break;
	case EVENT_DROPS:
		apply_drops(model, event);
		break;
	case EVENT_KEYFRAME:
		begin_keyframe(model, event->time_ns);
		break;
	case EVENT_KEYFRAME_END:
		model->in_keyframe = model->is_fresh = false;
		break;
	case EVENT_GAP:
		model->in_keyframe = false;
		model->loss.gaps++;
		ingest_of(model)->gap_ns = 0;
		reset_rss(model);
		model->loss.skipped_bytes =
			saturating_add(model->loss.skipped_bytes, event->gap.size_bytes);
		break;
	default:
		break;
	}
	return 0;
}

void note_first_event(struct model *model, const struct event *event)
{
	/* If damage destroyed EVENT_START, the first event's time has to serve as the start. */
	if (!model->first_ns && !model->has_start && event->kind != EVENT_START)
		begin_span(model, event->time_ns);
	if (!ingest_of(model)->gap_ns)
		ingest_of(model)->gap_ns = event->time_ns;
}

/* `*process` is the one that the event is about, if that has been found. */
int apply_other_event(struct model *model, const struct event *event, struct process **process)
{
	if (event->kind == EVENT_WAIT_PEER)
		return apply_wait_peer(model, event, process);
	if (!event_is_about_process(event->kind))
		return apply_capture_event(model, event);
	if (*process && ((*process)->flags & PROCESS_UNSELECTED))
		return 0;
	if (event->kind == EVENT_MARK)
		return apply_mark(model, event);
	return event_is_about_files(event->kind) ? apply_file_event(model, event) : 0;
}

static int on_event(void *model, const struct event *event)
{
	return model_apply(model, event);
}

struct event_sink model_sink(struct model *model)
{
	return (struct event_sink){ .handle = on_event, .context = model };
}

bool model_is_of_job(const struct model *model)
{
	return model->root.pid ||
	       bytes_start_with(text_bytes(model->capture.scope), bytes_of("--pid"));
}

uint64_t model_start_ns(const struct model *model)
{
	return MAX(model->first_ns, model->since_ns);
}

uint64_t model_end_ns(const struct model *model)
{
	const uint64_t end_ns = MIN(model->last_ns, model->until_ns);

	return MAX(end_ns, model_start_ns(model));
}

bool model_is_incomplete(const struct model *model)
{
#pragma GCC unroll 32
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (model->loss.drops[reason] && drop_infos[reason].loses_cost)
			return true;
	return model->loss.gaps || (model->capture.flags & CAPTURE_WAIT4_ONLY);
}
