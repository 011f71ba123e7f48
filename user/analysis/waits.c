#include "analysis/waits.h"

enum counter queue_wait_counter(const struct model *model)
{
	return model->capture.flags & CAPTURE_STATES ? COUNTER_FIRST_STATE_NS + STATE_RUNNABLE :
						       COUNTER_RUNQUEUE_NS;
}

static int add_row(struct wait_rows *rows, const struct process *process, struct wait wait)
{
	wait.process = process->id;
	return wait.time_ns ? vector_push(&rows->all, (struct wait_row){ process, wait }) : 0;
}

struct queue_waits {
	struct wait_rows *rows;
	const struct model *model;
	uint64_t total_ns; /* of all processes; set only if the throttled time must be estimated */
};

/*
 * Adds the time that a thread or, with tid 0, a whole process was runnable. Without --states, only
 * the cgroup's throttled time is known, and each gets a share of it by its queue wait.
 */
static int add_queue_wait(const struct queue_waits *queue, const struct process *process,
			  uint32_t tid, uint64_t runnable_ns)
{
	const struct model *model = queue->model;
	const uint64_t traced_ns = sum_waits(&model->waits, process->id, tid, WAIT_THROTTLED);
	const uint64_t estimated_ns = scale(
		runnable_ns, MIN(model->cpu_supply.throttled_ns, queue->total_ns), queue->total_ns);
	const struct wait throttled = { .reason = WAIT_THROTTLED,
					.tid = tid,
					.time_ns = estimated_ns };
	const struct wait queued = { .reason = WAIT_CPU,
				     .tid = tid,
				     .time_ns = saturating_sub(runnable_ns,
							       traced_ns + estimated_ns) };

	return add_row(queue->rows, process, throttled) < 0 ? -ENOMEM :
							      add_row(queue->rows, process, queued);
}

static int add_queue_waits(const struct queue_waits *queue, const struct process *process,
			   bool by_thread)
{
	const enum counter counter = queue_wait_counter(queue->model);

	if (!by_thread)
		return add_queue_wait(queue, process, 0, process_cost(process, counter));
	for (const struct thread *thread = process->detail ? process->detail->threads : NULL;
	     thread; thread = thread->next)
		if (add_queue_wait(queue, process, thread->tid, thread->cost.value[counter]) < 0)
			return -ENOMEM;
	return 0;
}

static int by_cause(const void *left, const void *right)
{
	const struct wait_row *a = left;
	const struct wait_row *b = right;

	return COMPARE(a->process->index, b->process->index)	      ?:
		       COMPARE(a->wait.tid, b->wait.tid)	      ?:
		       COMPARE(a->wait.reason, b->wait.reason)	      ?:
		       COMPARE(a->wait.action, b->wait.action)	      ?:
		       process_id_compare(a->wait.peer, b->wait.peer) ?:
		       bytes_compare(text_bytes(a->wait.object), text_bytes(b->wait.object));
}

static int longest_first(const void *left, const void *right)
{
	const struct wait_row *a = left;
	const struct wait_row *b = right;

	return COMPARE(b->wait.time_ns, a->wait.time_ns) ?: by_cause(a, b);
}

/* Joins the rows that the threads of one process have for the same cause. */
static void merge_equal_rows(struct wait_rows *rows)
{
	size_t kept = 0;

	vector_sort(&rows->all, by_cause);
	VECTOR_FOR_EACH(row, &rows->all) {
		struct wait_row *last = kept ? &rows->all.items[kept - 1] : NULL;

		if (last && !by_cause(last, row))
			last->wait.time_ns = saturating_add(last->wait.time_ns, row->wait.time_ns);
		else
			rows->all.items[kept++] = *row;
	}
	rows->all.count = kept;
}

static int add_totals(struct wait_rows *rows, const struct model *model,
		      const struct process *process, bool by_thread)
{
	const struct wait_range totals = waits_of(&model->waits.totals, process->id);

	for (const struct wait *total = totals.first; total < totals.end; total++) {
		struct wait wait = *total;

		wait.tid = by_thread ? wait.tid : 0;
		if (add_row(rows, process, wait) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wait_rows_build(const struct subtree *tree, bool by_thread, struct wait_rows *rows)
{
	struct queue_waits queue = { rows, tree->model };

	if (!(tree->model->capture.flags & CAPTURE_STATES))
		VECTOR_FOR_EACH(process, &tree->model->processes)
			queue.total_ns = saturating_add(
				queue.total_ns, process_cost(*process, COUNTER_RUNQUEUE_NS));
	VECTOR_FOR_EACH(node, &tree->nodes)
		if (add_queue_waits(&queue, node->process, by_thread) < 0 ||
		    add_totals(rows, tree->model, node->process, by_thread) < 0)
			return -ENOMEM;
	merge_equal_rows(rows);
	vector_sort(&rows->all, longest_first);
	return 0;
}

int contention_rows_build(const struct subtree *tree, struct wait_rows *rows)
{
	VECTOR_FOR_EACH(node, &tree->nodes) {
		const struct wait_range all =
			waits_of(&tree->model->waits.contention, node->process->id);

		for (const struct wait *wait = all.first; wait < all.end; wait++)
			if (add_row(rows, node->process, *wait) < 0)
				return -ENOMEM;
	}
	vector_sort(&rows->all, longest_first);
	return 0;
}

void wait_rows_done(struct wait_rows *rows)
{
	vector_done(&rows->all);
}
