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

/* Adds the time that a thread or, with tid 0, a whole process waited for a CPU. */
static int add_queue_wait(struct wait_rows *rows, const struct process *process, uint32_t tid,
			  uint64_t wait_ns)
{
	return add_row(rows, process,
		       (struct wait){ .reason = WAIT_CPU, .tid = tid, .time_ns = wait_ns });
}

static int add_queue_waits(struct wait_rows *rows, const struct model *model,
			   const struct process *process, bool by_thread)
{
	const enum counter counter = queue_wait_counter(model);

	if (!by_thread)
		return add_queue_wait(rows, process, 0, process_cost(process, counter));
	for (const struct thread *thread = process->detail ? process->detail->threads : NULL;
	     thread; thread = thread->next)
		if (add_queue_wait(rows, process, thread->tid, thread->cost.value[counter]) < 0)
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

static int add_sleeps(struct wait_rows *rows, const struct model *model,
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
	VECTOR_FOR_EACH(node, &tree->nodes)
		if (add_queue_waits(rows, tree->model, node->process, by_thread) < 0 ||
		    add_sleeps(rows, tree->model, node->process, by_thread) < 0)
			return -ENOMEM;
	merge_equal_rows(rows);
	vector_sort(&rows->all, longest_first);
	return 0;
}

void wait_rows_done(struct wait_rows *rows)
{
	vector_done(&rows->all);
}
