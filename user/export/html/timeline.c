/*
 * Writes what the page's timeline draws: the plots, the phases, and two layouts of the
 * processes in rows.
 */
#include <math.h>

#include "analysis/lanes.h"
#include "analysis/phases.h"
#include "analysis/timeline.h"
#include "export/html/data.h"

enum {
	PLOT_STEPS = 8192
};

/*
 * Writes the load in hundredths of a CPU, and the memory samples. "lead" is how long before the
 * report's start the first step of the load begins.
 */
static void write_plots(struct page_writer *writer, const struct timeline *timeline)
{
	struct json *json = &writer->json;

	json_begin_object(json, "load");
	json_u64(json, "lead", saturating_sub(writer->report.start_ns, timeline->start_ns));
	json_u64(json, "step", timeline->step_ns);
	PAGE_COLUMN(writer, "running", step, &timeline->steps,
		    json_double(json, NULL, round(step->running * 100)));
	PAGE_COLUMN(writer, "waiting", step, &timeline->steps,
		    json_double(json, NULL, round(step->waiting * 100)));
	json_end_object(json);
	json_begin_object(json, "memory");
	PAGE_COLUMN(writer, "times", sample, &timeline->memory,
		    page_time(writer, NULL, sample->time_ns));
	PAGE_COLUMN(writer, "bytes", sample, &timeline->memory,
		    json_u64(json, NULL, sample->rss_bytes));
	json_end_object(json);
}

static int write_phases(struct page_writer *writer)
{
	CLEANUP(phases_done) struct phases phases = { 0 };
	const int result = phases_build(writer->model, &phases);

	json_begin_array(&writer->json, "phases");
	for (size_t at = 0; at < phases.list.count; at++) {
		json_begin_object(&writer->json, NULL);
		page_text(writer, "name", text_bytes(phases.list.items[at].name));
		page_time(writer, "start", phases.list.items[at].from_ns);
		json_end_object(&writer->json);
	}
	json_end_array(&writer->json);
	return result;
}

/* Writes the row of each process, or -1 if it is not in `tree`, and the lane of each row. */
static int write_layout(struct page_writer *writer, const struct subtree *tree)
{
	const size_t count = writer->model->processes.count;
	CLEANUP(lanes_done) struct lanes lanes = { 0 };
	CLEANUP_FREE int32_t *row_of_process = malloc((count + 1) * sizeof(int32_t));
	CLEANUP_FREE uint32_t *lane_of_row = calloc(count + 1, sizeof(uint32_t));
	struct json *json = &writer->json;

	if (!row_of_process || !lane_of_row || lanes_build(tree, &lanes) < 0)
		return -ENOMEM;
	memset(row_of_process, -1, count * sizeof(int32_t));
	for (size_t at = 0; at < tree->nodes.count; at++) {
		const struct lane_slot *slot = &lanes.slots.items[at];

		row_of_process[tree->nodes.items[slot->node].process->index] = (int32_t)slot->row;
		lane_of_row[slot->row] = slot->lane;
	}
	json_begin_object(json, NULL);
	json_begin_array(json, "row");
	for (size_t at = 0; at < count; at++)
		json_i64(json, NULL, row_of_process[at]);
	json_end_array(json);
	json_begin_array(json, "lanes");
	for (size_t at = 0; at < lanes.row_count; at++)
		json_u64(json, NULL, lane_of_row[at]);
	json_end_array(json);
	json_end_object(json);
	return 0;
}

/* This is how long a process had at least one child alive, counted up to `until_ns`. */
struct child_time {
	uint64_t until_ns;
	uint64_t length_ns;
};

/*
 * Collects every process except the parents that mostly waited for their children, as a flat list.
 * Without those parents the layout takes about one row for each job, however deeply the build
 * nests.
 */
static int collect_workers(const struct model *model, struct subtree *workers)
{
	CLEANUP_FREE struct child_time *child_times =
		calloc(model->processes.count + 1, sizeof(*child_times));
	int result = child_times ? 0 : -ENOMEM;

	for (size_t at = 0; result == 0 && at < model->processes.count; at++) {
		const struct process *child = model->processes.items[at];

		if (!child->parent)
			continue;
		struct child_time *child_time = &child_times[child->parent->index];
		const uint64_t from_ns = MAX(lifetime_start_ns(model, child), child_time->until_ns);
		const uint64_t to_ns =
			MIN(lifetime_end_ns(model, child), lifetime_end_ns(model, child->parent));

		child_time->length_ns += saturating_sub(to_ns, from_ns);
		child_time->until_ns = MAX(child_time->until_ns, to_ns);
	}
	for (size_t at = 0; result == 0 && at < model->processes.count; at++) {
		const struct process *process = model->processes.items[at];
		const uint64_t half_ns =
			(lifetime_end_ns(model, process) - lifetime_start_ns(model, process)) / 2;

		if (child_times[at].length_ns <= half_ns ||
		    process_cost(process, COUNTER_CPU_NS) > half_ns)
			result = vector_push(&workers->nodes,
					     (struct subtree_node){ process, .parent = NO_NODE });
	}
	workers->top_count = (uint32_t)workers->nodes.count;
	return result;
}

/*
 * Returns whether a process was already running when the page's time begins. The wrapped command
 * does not count: it is forked just before the capture starts, but does nothing until then.
 */
static bool is_preexisting(const struct report *report, const struct process *process)
{
	if (process == report->root && report->model->since_ns <= report->model->capture.start_ns)
		return false;
	return process->id.start_ns < report->start_ns;
}

int page_write_timeline(struct page_writer *writer)
{
	const struct model *model = writer->model;
	CLEANUP(timeline_done) struct timeline timeline = { 0 };
	CLEANUP(subtree_done) struct subtree workers = { .model = model };
	CLEANUP(subtree_done) struct subtree forest = { 0 };
	int result = subtree_build(model, NULL, &forest);

	if (result == 0)
		result = timeline_build(&forest, PLOT_STEPS, &timeline);
	write_plots(writer, &timeline);
	PAGE_COLUMN(writer, "start", process, &model->processes,
		    page_time(writer, NULL, lifetime_start_ns(model, *process)));
	PAGE_COLUMN(writer, "startedEarlier", process, &model->processes,
		    json_u64(&writer->json, NULL, is_preexisting(&writer->report, *process)));
	PAGE_COLUMN(writer, "end", process, &model->processes,
		    page_time(writer, NULL, lifetime_end_ns(model, *process)));
	json_begin_array(&writer->json, "layouts");
	if (result == 0)
		result = collect_workers(model, &workers);
	if (result == 0)
		result = write_layout(writer, &workers);
	if (result == 0)
		result = write_layout(writer, &forest);
	json_end_array(&writer->json);
	if (result == 0)
		result = write_phases(writer);
	return result < 0 ? result : page_write_graph(writer);
}
