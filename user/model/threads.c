/* The threads of open processes, and their state transitions. */
#include "model/internal.h"

struct thread_key {
	const struct process *process;
	uint64_t start_ns;
	uint32_t tid;
};

static uint64_t thread_hash(struct thread_key key)
{
	return hash_pair(key.start_ns ^ (uintptr_t)key.process, key.tid);
}

static bool has_key(const void *item, const void *wanted)
{
	const struct thread *thread = item;
	const struct thread_key *key = wanted;

	return thread->process == key->process && thread->tid == key->tid &&
	       thread->start_ns == key->start_ns;
}

/*
 * Returns whether this is the main thread. It is kept in the process and not in the hash table,
 * because most processes have no other thread.
 */
static bool is_leader(struct thread_key key)
{
	return key.tid == key.process->id.pid && key.start_ns == key.process->id.start_ns;
}

struct thread *find_other_thread(const struct model *model, const struct process *process,
				 uint32_t tid, uint64_t start_ns)
{
	const struct thread_key key = { process, start_ns, tid };

	return hash_set_find(&ingest_of(model)->open_threads, thread_hash(key), has_key, &key);
}

/* Returns NULL if memory ran out. */
struct thread *add_thread(struct model *model, struct process *process, uint32_t tid,
			  uint64_t start_ns)
{
	const struct thread_key key = { process, start_ns, tid };
	struct thread *thread = arena_alloc(&ingest_of(model)->memory, sizeof(*thread));

	if (!thread)
		return NULL;
	if (is_leader(key))
		process->detail->leader = thread;
	else if (hash_set_add(&ingest_of(model)->open_threads, thread_hash(key), thread) < 0)
		return NULL;
	thread->process = process;
	thread->tid = tid;
	thread->start_ns = start_ns;
	thread->read_at_ns = MAX(start_ns, model->capture.start_ns);
	/* The command is found running, but its counters are from its birth. */
	begin_waits(model, thread,
		    process_id_equal(process->id, model->root) ?
			    thread->read_at_ns :
			    MAX(thread->read_at_ns, process->detail->seen_from_ns));
	thread->next = process->detail->threads;
	if (thread->next)
		thread->next->previous = thread;
	process->detail->threads = thread;
	return thread;
}

static void free_thread(struct model *model, struct thread *thread)
{
	if (thread->waits.current)
		forget_current_wait(model, thread);
	if (thread->transitions.items)
		vector_done(&thread->transitions);
	arena_give(&ingest_of(model)->memory, thread, sizeof(*thread));
}

/* Notes that no more events about the thread will come, and frees it unless the options keep it. */
void finalize_thread(struct model *model, struct thread *thread)
{
	const struct thread_key key = { thread->process, thread->start_ns, thread->tid };
	const uint64_t cpu_ns = thread->seen.value[COUNTER_CPU_NS];
	uint64_t *busiest_ns = thread->process->detail->busiest_ns;

	busiest_ns[1] = MAX(busiest_ns[1], MIN(busiest_ns[0], cpu_ns));
	busiest_ns[0] = MAX(busiest_ns[0], cpu_ns);
	if (is_leader(key))
		thread->process->detail->leader = NULL;
	else
		hash_set_remove(&ingest_of(model)->open_threads, thread_hash(key), thread);
	thread->is_finalized = true;
	if (keeps(model, MODEL_KEEP_THREADS) ||
	    (keeps(model, MODEL_KEEP_TRANSITIONS) && (model->capture.flags & CAPTURE_STATES)))
		return;
	if (thread->next)
		thread->next->previous = thread->previous;
	if (thread->previous)
		thread->previous->next = thread->next;
	else
		thread->process->detail->threads = thread->next;
	free_thread(model, thread);
}

void free_threads(struct model *model, struct process_detail *detail)
{
	for (struct thread *thread = MOVE_POINTER(detail->threads), *next; thread; thread = next) {
		next = thread->next;
		free_thread(model, thread);
	}
}

/* Appends a transition, making sure that times never go back. */
static int add_transition(struct thread *thread, struct transition transition)
{
	if (thread->transitions.count)
		transition.time_ns =
			MAX(transition.time_ns, vector_last(&thread->transitions)->time_ns);
	return vector_push(&thread->transitions, transition);
}

/*
 * Records that transitions were dropped. The end of the last known state is among them, so the
 * unknown interval begins where that state began.
 */
static int add_dropped_transitions(const struct model *model, struct thread *thread,
				   uint64_t dropped)
{
	const uint64_t from_ns = thread->transitions.count ?
					 vector_last(&thread->transitions)->time_ns :
					 thread->start_ns;

	/* A file from the middle of a store lacks what came before it, which is no loss. */
	if (thread->transitions.count || MAX(from_ns, model->capture.start_ns) >= model->first_ns)
		thread->dropped_transitions = saturating_add(thread->dropped_transitions, dropped);
	return add_transition(thread, (struct transition){ from_ns, STATE_UNKNOWN });
}

/* Appends a batch of transitions. Their sequence numbers show which are repeated or missing. */
int apply_transitions(struct model *model, const struct transitions_event *batch)
{
	struct process *process =
		keeps(model, MODEL_KEEP_TRANSITIONS) ? model_find(model, batch->process) : NULL;

	if (!process || !(process->flags & PROCESS_OPEN))
		return 0;
	struct thread *thread = get_thread(model, process, batch->tid, batch->thread_start_ns);

	if (!thread)
		return -ENOMEM;
	for (uint32_t at = 0; at < batch->count; at++) {
		const uint64_t sequence = saturating_add(batch->first_sequence, at);

		if (sequence < thread->next_sequence)
			continue;
		if ((sequence > thread->next_sequence &&
		     add_dropped_transitions(model, thread, sequence - thread->next_sequence) <
			     0) ||
		    add_transition(thread, batch->entries[at]) < 0)
			return -ENOMEM;
		thread->next_sequence = saturating_add(sequence, 1);
	}
	return 0;
}
