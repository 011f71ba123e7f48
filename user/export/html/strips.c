/*
 * Writes the strips in the page's panel. A strip is a bar that shows a thread's states over the
 * life of its process. It has a fixed number of cells, so the size of the page does not grow with
 * the number of context switches.
 */
#include "analysis/lanes.h"
#include "export/html/data.h"

enum {
	STRIP_CELLS = 120,
	STRIPS_PER_PROCESS = 8
};

struct strip {
	uint64_t start_ns;
	uint64_t length_ns;
	uint64_t spent_ns[STRIP_CELLS][STATE_UNKNOWN + 1];
};

static uint64_t cell_start_ns(const struct strip *strip, size_t cell)
{
	return strip->start_ns + scale(strip->length_ns, cell, STRIP_CELLS);
}

/* Adds an interval that was spent in one state to each cell that it overlaps. */
static void add_interval(struct strip *strip, enum thread_state state, uint64_t from_ns,
			 uint64_t to_ns)
{
	size_t cell =
		scale(saturating_sub(from_ns, strip->start_ns), STRIP_CELLS, strip->length_ns);

	for (; cell < STRIP_CELLS && cell_start_ns(strip, cell) < to_ns; cell++)
		strip->spent_ns[cell][MIN(state, STATE_UNKNOWN)] +=
			saturating_sub(MIN(to_ns, cell_start_ns(strip, cell + 1)),
				       MAX(from_ns, cell_start_ns(strip, cell)));
}

/*
 * Gives each cell the digit of one of the states that occurred in it, or of STATE_UNKNOWN. It
 * chooses the state with the most time that earlier cells have not shown. So a thread that ran for
 * a third of every cell is drawn as running in a third of the cells.
 */
static void choose_cells(const struct strip *strip, char cells[STRIP_CELLS])
{
	double undrawn_ns[STATE_UNKNOWN + 1] = { 0 };

	for (size_t cell = 0; cell < STRIP_CELLS; cell++) {
		const uint64_t *spent_ns = strip->spent_ns[cell];
		size_t chosen = STATE_UNKNOWN;
		double all_ns = 0;

		for (size_t state = 0; state <= STATE_UNKNOWN; state++) {
			undrawn_ns[state] += (double)spent_ns[state];
			if (spent_ns[state] &&
			    (all_ns == 0 || undrawn_ns[state] > undrawn_ns[chosen]))
				chosen = state;
			all_ns += (double)spent_ns[state];
		}
		undrawn_ns[chosen] -= all_ns;
		cells[cell] = (char)('0' + chosen);
	}
}

static void write_strip(struct page_writer *writer, const struct thread *thread)
{
	const uint64_t start_ns = lifetime_start_ns(writer->model, thread->process);
	const uint64_t end_ns = lifetime_end_ns(writer->model, thread->process);
	const struct transition *transitions = thread->transitions.items;
	const size_t count = thread->transitions.count;
	const uint64_t thread_end_ns = thread->end_ns ?: end_ns;
	struct strip strip = { start_ns, end_ns - start_ns };
	char cells[STRIP_CELLS + 1] = "";

	for (size_t at = 0; at < count; at++)
		add_interval(&strip, transitions[at].state, transitions[at].time_ns,
			     at + 1 < count ? transitions[at + 1].time_ns : thread_end_ns);
	choose_cells(&strip, cells);
	json_begin_object(&writer->json, NULL);
	json_u64(&writer->json, "process", thread->process->index);
	json_u64(&writer->json, "tid", thread->tid);
	page_text(writer, "name",
		  (struct bytes){ thread->name, strnlen(thread->name, sizeof(thread->name)) });
	json_text(&writer->json, "cells", cells);
	json_end_object(&writer->json);
}

static int busier_first(const void *left, const void *right)
{
	const struct thread *a = *(const struct thread *const *)left;
	const struct thread *b = *(const struct thread *const *)right;

	return COMPARE(b->cost.value[COUNTER_CPU_NS], a->cost.value[COUNTER_CPU_NS]) ?:
		       COMPARE(a->tid, b->tid);
}

/* Writes a strip for each of the busiest threads of every process. */
int page_write_strips(struct page_writer *writer)
{
	const struct model *model = writer->model;
	VECTOR(const struct thread *) threads = { 0 };
	int result = 0;

	json_begin_array(&writer->json, "strips");
	for (size_t at = 0; result == 0 && at < model->processes.count; at++) {
		const struct process_detail *detail = model->processes.items[at]->detail;

		threads.count = 0;
		for (const struct thread *thread = detail ? detail->threads : NULL; thread;
		     thread = thread->next)
			if (result == 0 && thread->transitions.count)
				result = vector_push(&threads, thread);
		vector_sort(&threads, busier_first);
		for (size_t rank = 0; rank < MIN(threads.count, (size_t)STRIPS_PER_PROCESS); rank++)
			write_strip(writer, threads.items[rank]);
	}
	json_end_array(&writer->json);
	vector_done(&threads);
	return result;
}
