/*
 * Divides each thread's sleep among the things that it waited for.
 *
 * How long a thread slept is always exact: it is its life less its CPU time and its queue wait or,
 * with --states, the sum of its sleeping states. Without --states, a sample says what the thread
 * waits for, and that holds until the next sample. With --states, EVENT_WAIT_TIME gives the exact
 * length of finished waits, and samples matter only for a wait that has not ended. Sleep that
 * neither explains becomes a wait with ACTION_UNSEEN, so the waits always add up to the sleep.
 */
#include "base/clock.h"
#include "model/internal.h"

/* A traced job can have millions of brief waits, and a chain of waits needs none of them. */
#define SHORTEST_CHAINED_NS (10 * NS_PER_MS)

enum {
	SIGNALLER_DEPTH = 32 /* how many ancestors may have ended a wait by a signal */
};

const char *wait_reason_name(enum wait_reason reason)
{
#define REASON_NAME(NAME, name, ...) [WAIT_##NAME] = (name),
	static const char *const names[WAIT_REASON_COUNT] = { WAIT_REASONS(REASON_NAME) };

	return names[reason];
}

const char *wait_action_name(enum wait_action action)
{
	static const char *const names[ACTION_COUNT] = {
		[ACTION_READ] = "read",	      [ACTION_WRITE] = "write",
		[ACTION_OPEN] = "open",	      [ACTION_ACCEPT] = "accept",
		[ACTION_CONNECT] = "connect", [ACTION_SIGNAL] = "signal",
		[ACTION_UNSEEN] = "unseen",   [ACTION_UNINTERRUPTIBLE] = "uninterruptible",
	};

	return names[action];
}

bool waits_have_same_cause(const struct wait *a, const struct wait *b)
{
	return a->reason == b->reason && a->action == b->action && a->object == b->object &&
	       process_id_equal(a->peer, b->peer);
}

static bool is_traced(const struct model *model)
{
	return model->capture.flags & CAPTURE_STATES;
}

/* A host's waits never end, so only those of a command or of some pids are kept for a report. */
static bool keeps_spans(const struct model *model)
{
	return keeps(model, MODEL_KEEP_WAIT_SPANS) ||
	       (keeps(model, MODEL_KEEP_JOB_WAIT_SPANS) && model_is_of_job(model));
}

struct total_key {
	const struct wait_list *totals;
	const struct wait *wait;
};

static bool is_same_total(const void *number, const void *wanted)
{
	const struct total_key *key = wanted;
	const struct wait *total = &key->totals->items[(uintptr_t)number - 1];

	return total->tid == key->wait->tid &&
	       process_id_equal(total->process, key->wait->process) &&
	       waits_have_same_cause(total, key->wait);
}

static struct wait copy_wait(const struct wait *wait)
{
	text_ref(wait->object);
	text_ref(wait->peer_name);
	return *wait;
}

static void extend_wait(struct wait *wait, const struct wait *more)
{
	wait->since_ns = MAX(wait->since_ns, more->since_ns);
	wait->from_ns = MIN(wait->from_ns, more->from_ns);
	wait->to_ns = MAX(wait->to_ns, more->to_ns);
	wait->time_ns = saturating_add(wait->time_ns, more->time_ns);
}

static int add_to_totals(struct wait_list *totals, struct hash_set *numbers,
			 const struct wait *wait)
{
	const uint64_t hash =
		hash_pair(hash_pair(wait->process.start_ns, (uintptr_t)wait->object + wait->reason),
			  hash_pair(wait->peer.start_ns, wait->tid));
	const uintptr_t number = (uintptr_t)hash_set_find(numbers, hash, is_same_total,
							  &(struct total_key){ totals, wait });

	if (number) {
		extend_wait(&totals->items[number - 1], wait);
		return 0;
	}
	if (vector_push(totals, copy_wait(wait)) < 0)
		return -ENOMEM;
	return hash_set_add(numbers, hash, (void *)totals->count);
}

/* Adds a span, or extends the thread's last one if this follows it closely with the same cause. */
static int add_to_spans(struct model *model, struct thread *thread, const struct wait *wait)
{
	struct wait_log *log = &model->waits;
	struct wait *last =
		thread->waits.last_span ? &log->spans.items[thread->waits.last_span - 1] : NULL;

	if (thread->waits.last_span && waits_have_same_cause(last, wait) &&
	    saturating_sub(wait->from_ns, last->to_ns) <= model->capture.interval_ns / 4) {
		extend_wait(last, wait);
		return 0;
	}
	thread->waits.last_span = log->spans.count + 1;
	return vector_push(&log->spans, copy_wait(wait));
}

/* Reduces the wait to its share between those times. */
static void clip_wait(struct wait *wait, uint64_t from_ns, uint64_t to_ns)
{
	const uint64_t whole_ns = saturating_sub(wait->to_ns, wait->from_ns);

	wait->from_ns = MAX(wait->from_ns, from_ns);
	wait->to_ns = MIN(wait->to_ns, to_ns);
	wait->time_ns = scale(MIN(wait->time_ns, whole_ns),
			      saturating_sub(wait->to_ns, wait->from_ns), whole_ns);
}

/* Counts the wait as a part of the thread's sleep, and keeps what falls in the window. */
static int add_wait(struct model *model, struct thread *thread, struct wait wait)
{
	thread->waits.divided_ns = saturating_add(thread->waits.divided_ns, wait.time_ns);
	clip_wait(&wait, model->since_ns, model->until_ns);
	if (!wait.time_ns)
		return 0;
	wait.process = thread->process->id;
	wait.tid = thread->tid;
	if (keeps(model, MODEL_KEEP_WAIT_TOTALS) &&
	    add_to_totals(&model->waits.totals, &model->waits.total_numbers, &wait) < 0)
		return -ENOMEM;
	if (wait.action == ACTION_UNSEEN || !keeps_spans(model) ||
	    (is_traced(model) && wait.time_ns < SHORTEST_CHAINED_NS &&
	     !keeps(model, MODEL_KEEP_WAIT_SPANS)))
		return 0;
	return add_to_spans(model, thread, &wait);
}

/* Returns a number that grows exactly while the thread sleeps. */
static uint64_t sleep_clock_ns(const struct model *model, const struct thread *thread,
			       uint64_t time_ns)
{
	const uint64_t *state_ns = thread->seen.value + COUNTER_FIRST_STATE_NS;

	if (is_traced(model))
		return state_ns[STATE_SLEEPING] + state_ns[STATE_UNINTERRUPTIBLE] +
		       state_ns[STATE_STOPPED];
	return saturating_sub(time_ns, thread->waits.awake_ns);
}

static uint64_t undivided_ns(const struct model *model, const struct thread *thread,
			     uint64_t time_ns)
{
	return saturating_sub(sleep_clock_ns(model, thread, time_ns), thread->waits.divided_ns);
}

/* Gives that much sleep to `cause`, or to no known cause if that is NULL. */
static int add_sleep(struct model *model, struct thread *thread, const struct wait *cause,
		     uint64_t from_ns, uint64_t to_ns, uint64_t sleep_ns)
{
	struct wait wait =
		cause ? *cause : (struct wait){ .reason = WAIT_OTHER, .action = ACTION_UNSEEN };

	wait.from_ns = MIN(from_ns, saturating_sub(to_ns, sleep_ns));
	wait.to_ns = to_ns;
	wait.time_ns = sleep_ns;
	return add_wait(model, thread, wait);
}

/*
 * Divides the sleep up to that time, without --states. If the thread's sampled wait is over, it is
 * taken to have come before the time that the thread spent awake.
 */
static int divide_sampled(struct model *model, struct thread *thread, uint64_t time_ns,
			  bool is_over)
{
	struct thread_waits *waits = &thread->waits;
	const struct process *child = waits->current && waits->current->reason == WAIT_CHILD ?
					      model_find(model, waits->current->peer) :
					      NULL;
	const uint64_t child_end_ns = child ? child->exit_info.end_ns : 0;
	uint64_t sleep_ns = undivided_ns(model, thread, time_ns);
	uint64_t from_ns = MIN(waits->divided_until_ns, time_ns);
	const uint64_t for_child_ns = saturating_sub(child_end_ns, from_ns);

	/* Once the child has ended, the thread is taken to wait for others that no sample saw. */
	if (child_end_ns && sleep_ns > saturating_add(for_child_ns, SHORTEST_CHAINED_NS)) {
		if (add_sleep(model, thread, waits->current, from_ns, from_ns + for_child_ns,
			      for_child_ns) < 0)
			return -ENOMEM;
		waits->current->peer = (struct process_id){ 0 };
		from_ns += for_child_ns;
		sleep_ns -= for_child_ns;
	}
	waits->divided_until_ns = MAX(waits->divided_until_ns, time_ns);
	return add_sleep(model, thread, waits->current, from_ns,
			 is_over && waits->current ? from_ns + MIN(sleep_ns, time_ns - from_ns) :
						     time_ns,
			 sleep_ns);
}

/* Divides the sleep that no EVENT_WAIT_TIME covered, once no more will come. */
static int divide_traced_rest(struct model *model, struct thread *thread, uint64_t time_ns)
{
	const struct wait *current = thread->end_ns ? NULL : thread->waits.current;
	const uint64_t sleep_ns = undivided_ns(model, thread, time_ns);
	/* A sample can be up to an interval late in saying when its wait began. */
	const uint64_t open_ns =
		current ? MIN(sleep_ns, saturating_add(saturating_sub(time_ns, current->since_ns),
						       model->capture.interval_ns)) :
			  0;

	if (add_sleep(model, thread, current, time_ns, time_ns, open_ns) < 0)
		return -ENOMEM;
	return add_sleep(model, thread, NULL, thread->waits.divided_until_ns, time_ns,
			 sleep_ns - open_ns);
}

void forget_current_wait(struct model *model, struct thread *thread)
{
	struct wait *wait = MOVE_POINTER(thread->waits.current);

	if (!wait)
		return;
	text_release(&model->texts, wait->object);
	text_release(&model->texts, wait->peer_name);
	arena_give(&ingest_of(model)->memory, wait, sizeof(*wait));
}

void begin_waits(const struct model *model, struct thread *thread, uint64_t time_ns)
{
	thread->waits.divided_until_ns = time_ns;
	thread->waits.divided_ns = sleep_clock_ns(model, thread, time_ns);
}

static bool divides_sleep(const struct model *model, const struct thread *thread)
{
	if (thread->process->flags & PROCESS_LEFT)
		return false;
	return keeps(model, MODEL_KEEP_WAIT_TOTALS) ||
	       (thread->waits.current && keeps_spans(model));
}

static int end_waits(struct model *model, struct thread *thread, uint64_t time_ns)
{
	int result = 0;

	if (divides_sleep(model, thread))
		result = is_traced(model) ? divide_traced_rest(model, thread, time_ns) :
					    divide_sampled(model, thread, time_ns, thread->end_ns);
	forget_current_wait(model, thread);
	return result;
}

/* Divides the sleep up to that time, or passes over it if no wait is to be kept. */
static int advance_sampled(struct model *model, struct thread *thread, uint64_t time_ns,
			   bool is_over)
{
	if (divides_sleep(model, thread))
		return divide_sampled(model, thread, time_ns, is_over);
	begin_waits(model, thread, time_ns);
	return 0;
}

int note_usage_in_waits(struct model *model, struct thread *thread, uint64_t time_ns, bool is_final)
{
	struct thread_waits *waits = &thread->waits;
	const uint64_t awake_ns = saturating_add(thread->seen.value[COUNTER_CPU_NS],
						 thread->seen.value[COUNTER_RUNQUEUE_NS]);

	/* No sample is sent when a thread wakes and then waits for the same thing again. */
	if (waits->current && awake_ns > waits->awake_ns)
		waits->current->since_ns = time_ns;
	waits->awake_ns = MAX(waits->awake_ns, awake_ns);
	/* This is the usual case: no wait is to be kept. */
	if (!waits->current && !keeps(model, MODEL_KEEP_WAIT_TOTALS) && !is_traced(model)) {
		begin_waits(model, thread, time_ns);
		return 0;
	}
	if (is_baseline(model))
		begin_waits(model, thread, time_ns);
	/* A thread that is still exiting has yet to send its last sums. */
	else if (thread->end_ns && (is_final || !is_traced(model)))
		return end_waits(model, thread, time_ns);
	return is_traced(model) ? 0 : advance_sampled(model, thread, time_ns, false);
}

int end_waits_of_process(struct model *model, struct process *process, uint64_t time_ns)
{
	for (struct thread *thread = process->detail->threads; thread; thread = thread->next) {
		/* A thread that was awake may have run since its counters were last read. */
		const uint64_t read_ns =
			thread->waits.current && !is_traced(model) ?
				MAX(model->recent_sweeps_ns[0], thread->read_at_ns) :
				thread->read_at_ns;

		if (!thread->is_finalized && end_waits(model, thread, MIN(read_ns, time_ns)) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Interns a text, of which an empty one becomes NULL. Returns false if memory ran out. */
static bool set_text(struct model *model, struct text **text, struct bytes bytes)
{
	text_release(&model->texts, *text);
	*text = bytes.length ? text_intern(&model->texts, bytes) : NULL;
	return *text || !bytes.length;
}

static int set_peer(struct model *model, struct wait *wait, const struct wait_event *event)
{
	wait->peer = event->peer;
	return set_text(model, &wait->peer_name, event->peer_name) ? 0 : -ENOMEM;
}

static int set_cause(struct model *model, struct wait *wait, const struct wait_event *event)
{
	wait->reason = event->reason < WAIT_REASON_COUNT ? (uint8_t)event->reason : WAIT_OTHER;
	wait->action = event->action < ACTION_COUNT ? (uint8_t)event->action : ACTION_NONE;
	wait->since_ns = event->since_ns;
	return set_text(model, &wait->object, event->object) ? set_peer(model, wait, event) :
							       -ENOMEM;
}

/*
 * Ends the thread's sampled wait and begins the new one. The sleep since the new one began is left
 * undivided, and so is all the rest if the thread was awake at its last sample.
 */
static int apply_sample(struct model *model, struct thread *thread, const struct event *event)
{
	struct thread_waits *waits = &thread->waits;
	const struct wait_event *sample = &event->wait;
	const uint64_t began_ns = MAX(sample->since_ns, waits->divided_until_ns);

	waits->awake_ns = MAX(waits->awake_ns, sample->awake_ns);
	if (!is_traced(model) && (waits->current || !keeps(model, MODEL_KEEP_WAIT_TOTALS)) &&
	    advance_sampled(model, thread,
			    sample->reason ? MIN(began_ns, event->time_ns) : event->time_ns,
			    true) < 0)
		return -ENOMEM;
	forget_current_wait(model, thread);
	if (sample->reason == WAIT_NONE)
		return 0;
	waits->current = arena_alloc(&ingest_of(model)->memory, sizeof(*waits->current));
	if (!waits->current)
		return -ENOMEM;
	waits->current->process = thread->process->id;
	waits->current->tid = thread->tid;
	return set_cause(model, waits->current, sample);
}

static bool is_ancestor(const struct process *process, struct process_id id)
{
	for (uint32_t depth = 0; depth < SIGNALLER_DEPTH && (process = process->parent); depth++)
		if (process_id_equal(process->id, id))
			return true;
	return false;
}

/*
 * Adds to a traced wait what only a sample finds: the file that is polled, and the holder of the
 * object. The holder counts if no process in the capture ended the wait, or an ancestor such as
 * `timeout` did, which is then by a signal.
 */
static void complete_from_sample(struct model *model, const struct thread *thread,
				 struct wait *wait)
{
	const struct wait *sampled = thread->waits.current;
	const bool is_by_ancestor = is_ancestor(thread->process, wait->peer);

	if (wait->reason == WAIT_CHILD && is_by_ancestor)
		wait->peer = (struct process_id){ 0 };
	if (!sampled || sampled->reason != wait->reason)
		return;
	if (wait->reason == WAIT_POLL && !wait->object) {
		wait->object = text_ref(sampled->object);
		wait->action = sampled->action;
	}
	if (sampled->object != wait->object || sampled->action != wait->action ||
	    (wait->peer.pid && !(is_by_ancestor && sampled->peer.pid)))
		return;
	wait->peer = sampled->peer;
	text_release(&model->texts, wait->peer_name);
	wait->peer_name = text_ref(sampled->peer_name);
}

static int apply_time(struct model *model, struct thread *thread, const struct wait_event *event)
{
	struct wait wait = { .from_ns = event->since_ns,
			     .to_ns = event->until_ns,
			     .time_ns = event->waited_ns };
	int result = set_cause(model, &wait, event);

	complete_from_sample(model, thread, &wait);
	/* The wait may have begun before the thread's sleep was counted. */
	clip_wait(&wait, thread->waits.divided_until_ns, UINT64_MAX);
	if (result == 0)
		result = add_wait(model, thread, wait);
	text_release(&model->texts, wait.object);
	text_release(&model->texts, wait.peer_name);
	return result;
}

int apply_wait(struct model *model, struct process *process, const struct event *event)
{
	if ((model->in_keyframe && !is_baseline(model)) || (process->flags & PROCESS_LEFT))
		return 0;
	if (settle_held_charge(model, process) < 0)
		return -ENOMEM;
	struct thread *thread =
		get_thread(model, process, event->wait.tid, event->wait.thread_start_ns);

	if (!thread)
		return -ENOMEM;
	if (event->kind == EVENT_WAIT_SAMPLE)
		return apply_sample(model, thread, event);
	return apply_time(model, thread, &event->wait);
}

/* The peer is found later than the wait, so the process or the thread may have ended by then. */
int apply_wait_peer(struct model *model, const struct event *event, struct process **ret_process)
{
	struct process *process = model_find(model, event->info.id);
	struct thread *thread =
		process && (process->flags & PROCESS_OPEN) ?
			find_thread(model, process, event->wait.tid, event->wait.thread_start_ns) :
			NULL;

	/* If nothing holds the object any more, the wait is about to end, and keeps its peer. */
	if (!thread || !thread->waits.current || !event->wait.peer.pid)
		return 0;
	*ret_process = process;
	if (thread->waits.current->peer.pid && !is_traced(model) &&
	    advance_sampled(model, thread, event->time_ns, false) < 0)
		return -ENOMEM;
	return set_peer(model, thread->waits.current, &event->wait);
}

int apply_contention(struct model *model, const struct event *event)
{
	struct wait_log *log = &model->waits;
	const struct contention_event *contention = &event->contention;
	const struct wait wait = { .process = contention->victim,
				   .peer = contention->culprit,
				   .time_ns = contention->waited_ns,
				   .tid = contention->throttled_tid,
				   .reason =
					   contention->throttled_tid ? WAIT_THROTTLED : WAIT_CPU };

	if (!keeps(model, MODEL_KEEP_WAIT_TOTALS) || event->time_ns < model->since_ns ||
	    event->time_ns > model->until_ns)
		return 0;
	return wait.reason == WAIT_THROTTLED ?
		       add_to_totals(&log->totals, &log->total_numbers, &wait) :
		       add_to_totals(&log->contention, &log->contention_numbers, &wait);
}

static int by_thread_then_time(const void *left, const void *right)
{
	const struct wait *a = left;
	const struct wait *b = right;

	return process_id_compare(a->process, b->process) ?:
		       COMPARE(a->tid, b->tid)		  ?:
							    COMPARE(a->from_ns, b->from_ns);
}

int finish_waits(struct model *model)
{
	VECTOR_FOR_EACH(process, &model->open)
		if (end_waits_of_process(model, *process, model->last_ns) < 0)
			return -ENOMEM;
	hash_set_done(&model->waits.total_numbers);
	hash_set_done(&model->waits.contention_numbers);
	vector_sort(&model->waits.contention, by_thread_then_time);
	vector_sort(&model->waits.totals, by_thread_then_time);
	vector_sort(&model->waits.spans, by_thread_then_time);
	return 0;
}

/* Returns the first entry that does not come before that thread. */
static const struct wait *lower_bound(const struct wait_list *list, struct process_id process,
				      uint64_t tid)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		const size_t middle = (low + high) / 2;
		const struct wait *wait = &list->items[middle];

		if ((process_id_compare(wait->process, process) ?: COMPARE(wait->tid, tid)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &list->items[low] : list->items;
}

struct wait_range waits_of(const struct wait_list *list, struct process_id process)
{
	return (struct wait_range){ lower_bound(list, process, 0),
				    lower_bound(list, process, UINT64_MAX) };
}

uint64_t sum_waits(const struct wait_log *log, struct process_id process, uint32_t tid,
		   enum wait_reason reason)
{
	const struct wait *end = lower_bound(&log->totals, process, tid ? tid + 1ULL : UINT64_MAX);
	uint64_t sum_ns = 0;

	for (const struct wait *wait = lower_bound(&log->totals, process, tid); wait < end; wait++)
		if (wait->reason == reason)
			sum_ns = saturating_add(sum_ns, wait->time_ns);
	return sum_ns;
}
