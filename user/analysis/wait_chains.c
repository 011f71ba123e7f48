#include "analysis/wait_chains.h"

/* What one process was doing at the instant. */
struct standing {
	const struct wait *wait; /* the most telling among its threads' */
	const struct process *youngest_child;
	uint32_t children; /* that were alive */
	uint32_t threads;  /* that were waiting, or that were alive if that is known */
	uint32_t chain;	   /* the number of the chain that it is in, counted from 1 */
};

uint64_t last_sampled_ns(const struct model *model)
{
	return MIN(model->recent_sweeps_ns[0], model->until_ns);
}

/* Threads that have nothing to do wait on a futex, a poll or a timer, so those say the least. */
static uint32_t how_telling(const struct wait *wait)
{
	static const uint8_t ranks[WAIT_REASON_COUNT] = {
		[WAIT_STOPPED] = 10, [WAIT_FILE_LOCK] = 9, [WAIT_DISK] = 8,	[WAIT_CHILD] = 7,
		[WAIT_PIPE] = 6,     [WAIT_SOCKET] = 5,	   [WAIT_TERMINAL] = 4, [WAIT_POLL] = 3,
		[WAIT_TIMER] = 2,    [WAIT_FUTEX] = 1,
	};

	return 2U * ranks[wait->reason] + (wait->tid == wait->process.pid);
}

const struct wait *current_wait_of(const struct process *process)
{
	const struct wait *best = NULL;

	for (const struct thread *thread = process->detail->threads; thread;
	     thread = thread->next) {
		const struct wait *wait = thread->waits.current;

		if (!wait && !thread->is_finalized && !thread->end_ns)
			return NULL;
		if (wait && (!best || how_telling(wait) > how_telling(best)))
			best = wait;
	}
	return best;
}

static bool holds_at(const struct wait *span, uint64_t at_ns)
{
	return span->from_ns <= at_ns && at_ns <= span->to_ns && wait_fills_span(span);
}

static uint32_t count_living_threads(const struct process *process)
{
	uint32_t count = 0;

	for (const struct thread *thread = process->detail ? process->detail->threads : NULL;
	     thread; thread = thread->next)
		count += !thread->is_finalized && !thread->end_ns;
	return count;
}

static void find_standings(const struct model *model, uint64_t at_ns, struct standing *standings)
{
	VECTOR_FOR_EACH(span, &model->waits.spans) {
		const struct process *process =
			holds_at(span, at_ns) ? model_find(model, span->process) : NULL;

		if (!process)
			continue;
		struct standing *standing = &standings[process->index];

		standing->threads++;
		if (!standing->wait || how_telling(span) > how_telling(standing->wait))
			standing->wait = span;
	}
	VECTOR_FOR_EACH(each, &model->processes) {
		const struct process *process = *each;
		struct standing *standing = &standings[process->index];

		if (process->parent && process_is_alive_at(process, at_ns)) {
			standings[process->parent->index].youngest_child = process;
			standings[process->parent->index].children++;
		}
		/* Which threads were alive is known only for the last sample. */
		const uint32_t living = standing->wait && at_ns == model->recent_sweeps_ns[0] ?
						count_living_threads(process) :
						0;

		/* If another thread runs, only a wait for a lock is worth telling. */
		if (standing->threads < living && standing->wait->reason != WAIT_FILE_LOCK)
			standing->wait = NULL;
		standing->threads = MAX(standing->threads, living);
	}
}

/* Returns the process that this one waited for, or NULL if the chain ends here. */
static const struct process *awaited(const struct model *model, const struct standing *standing,
				     uint64_t at_ns)
{
	const struct wait *wait = standing->wait;

	if (!wait || wait->reason == WAIT_STOPPED)
		return NULL;
	const bool is_own_peer = process_id_equal(wait->peer, wait->process);

	/* make reads its own pipe of job slots until a child ends, as does a loop with a self-pipe.
	 */
	if (is_own_peer && wait->reason != WAIT_FILE_LOCK &&
	    (standing->youngest_child || wait->reason == WAIT_FUTEX || wait->reason == WAIT_POLL))
		return standing->youngest_child;
	const struct process *peer = wait->peer.pid ? model_find(model, wait->peer) : NULL;

	if (peer && process_is_alive_at(peer, at_ns))
		return peer;
	if (wait->reason == WAIT_CHILD ||
	    ((wait->reason == WAIT_POLL || wait->reason == WAIT_FUTEX) && !wait->peer_name))
		return standing->youngest_child;
	return NULL;
}

/*
 * Returns whether the link cannot go on until its peer does. A poll or a socket can also time out,
 * another thread can end a wait, any process can open a FIFO, and a shell may wait for any of its
 * children.
 */
static bool depends_on_peer(const struct chain_link *link, const struct standing *standing)
{
	const enum wait_reason reason = link->wait->reason;
	const bool is_fifo = bytes_start_with(text_bytes(link->wait->object), bytes_of("/"));

	return standing->threads == 1 &&
	       ((reason == WAIT_CHILD && standing->children == 1) ||
		(reason == WAIT_PIPE && !is_fifo) || reason == WAIT_FILE_LOCK);
}

/* Returns whether the chain's links from that process on can only wait for each other. */
static bool is_deadlock(const struct wait_chains *chains, const struct standing *standings,
			const struct process *first)
{
	for (const struct chain_link *link = vector_last(&chains->links);
	     depends_on_peer(link, &standings[link->process->index]); link--)
		if (link->process == first)
			return true;
	return false;
}

static int add_chain(const struct model *model, const struct process *process, uint64_t at_ns,
		     struct standing *standings, struct wait_chains *chains)
{
	const uint32_t number = process->index + 1;

	for (bool is_first = true; process && !standings[process->index].chain; is_first = false) {
		struct standing *standing = &standings[process->index];
		const struct chain_link link = {
			process, standing->wait, is_first,
			.children = standing->youngest_child && standing->wait &&
						    process_id_equal(standing->wait->peer,
								     standing->youngest_child->id) ?
					    standing->children :
					    0
		};

		if (vector_push(&chains->links, link) < 0)
			return -ENOMEM;
		standing->chain = number;
		process = awaited(model, standing, at_ns);
	}
	if (process && standings[process->index].chain == number)
		vector_last(&chains->links)->is_deadlock = is_deadlock(chains, standings, process);
	return 0;
}

int wait_chains_build(const struct subtree *tree, uint64_t at_ns, struct wait_chains *chains)
{
	const struct model *model = tree->model;
	CLEANUP_FREE struct standing *standings =
		calloc(model->processes.count + 1, sizeof(*standings));

	if (!standings)
		return -ENOMEM;
	find_standings(model, at_ns, standings);
	VECTOR_FOR_EACH(node, &tree->nodes) {
		const struct standing *standing = &standings[node->process->index];

		if (standing->wait && !standing->chain &&
		    add_chain(model, node->process, at_ns, standings, chains) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wait_chain_build(const struct model *model, const struct process *first, uint64_t at_ns,
		     struct wait_chains *chains)
{
	CLEANUP_FREE struct standing *standings =
		calloc(model->processes.count + 1, sizeof(*standings));

	if (!standings)
		return -ENOMEM;
	find_standings(model, at_ns, standings);
	return add_chain(model, first, at_ns, standings, chains);
}

size_t wait_chain_length(const struct wait_chains *chains, size_t first)
{
	size_t end = first + 1;

	while (end < chains->links.count && !chains->links.items[end].begins_chain)
		end++;
	return MIN(end, chains->links.count) - first;
}

void wait_chains_done(struct wait_chains *chains)
{
	vector_done(&chains->links);
}
