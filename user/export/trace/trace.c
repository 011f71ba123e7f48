#include "export/trace/trace.h"

#include <math.h>

#include "analysis/lanes.h"
#include "export/trace/process.h"
#include "view/loss.h"
#include "export/trace/flows.h"
#include "view/waits/words.h"

/* Viewers slow down past a few thousand rows, so the number of tracks and of steps is limited. */
enum {
	OWN_TRACK_PROCESSES = 100,
	OWN_TRACK_THREADS = 1000,
	COUNTER_STEPS = 2000
};

struct trace {
	const struct model *model;
	const struct trace_writer *writer;
	uint64_t track_count;
	struct subtree tree;
	struct process_slicer slicer;
	struct process_flows flows;
	struct series series;
	uint64_t process_group; /* of the process being written, or 0 if it has no tracks */
	uint64_t own_thread_tracks;
	/* These hold the threads without a track of their own. A slot's node indexes the series. */
	struct lanes shared_lanes;
	VECTOR(struct series) shared_series;
};

static struct track declare_track(struct trace *trace, struct track track)
{
	track.id = ++trace->track_count;
	trace->writer->declare_track(trace->writer->context, &track);
	return track;
}

static uint64_t declare_group(struct trace *trace, const char *name)
{
	return declare_track(trace, (struct track){ TRACK_GROUP, .name = bytes_of(name) }).id;
}

static void begin_slice(struct trace *trace, const struct track *track, const struct slice *slice)
{
	trace->writer->begin_slice(trace->writer->context, track, slice);
}

static void end_slice(struct trace *trace, const struct track *track, uint64_t time_ns)
{
	if (trace->writer->end_slice)
		trace->writer->end_slice(trace->writer->context, track, time_ns);
}

static void write_counter_value(struct trace *trace, const struct track *track, uint64_t time_ns,
				long double value)
{
	trace->writer->counter_value(trace->writer->context, track, time_ns, value);
}

/* Writes a slice for each wait, with its object and peer. The time between them stays empty. */
static void write_waits(struct trace *trace, const struct track *track, const struct series *series)
{
	for (size_t at = 0; at < series_count(series); at++) {
		const struct series_entry *entry = series_entry(series, at);
		const struct wait *wait = wait_of_entry(trace->model, entry);
		const struct label peer =
			format_process_id(wait ? wait->peer : (struct process_id){ 0 });
		struct slice_arg args[3];
		struct slice slice = { entry->time_ns, series_entry_end_ns(series, at), "wait",
				       series_state_name(series, at), args };

		if (entry->state == WAIT_NONE)
			continue;
		if (wait && wait->object)
			args[slice.arg_count++] =
				(struct slice_arg){ "object", text_bytes(wait->object) };
		if (wait && wait->peer.pid)
			args[slice.arg_count++] = (struct slice_arg){ "peer", bytes_of(peer.text) };
		if (wait && peer_name(trace->model, wait).length)
			args[slice.arg_count++] =
				(struct slice_arg){ "peer_name", peer_name(trace->model, wait) };
		begin_slice(trace, track, &slice);
		end_slice(trace, track, slice.end_ns);
	}
}

/* Writes a slice for each entry of a series whose values are named states. */
static void write_states(struct trace *trace, const struct track *track,
			 const struct series *series)
{
	if (series->source == SOURCE_WAIT) {
		write_waits(trace, track, series);
		return;
	}
	for (size_t at = 0; at < series_count(series); at++) {
		/*
		 * The command is forked just before the capture starts, and a trace cannot show a
		 * time before its start.
		 */
		const uint64_t start_ns =
			MAX(series_entry(series, at)->time_ns, model_start_ns(trace->model));
		const struct slice slice = { start_ns,
					     MAX(series_entry_end_ns(series, at), start_ns),
					     series->source == SOURCE_MARK ? "mark" : "state",
					     series_state_name(series, at) };

		begin_slice(trace, track, &slice);
		end_slice(trace, track, slice.end_ns);
	}
}

static void write_series(struct trace *trace, uint64_t group, const struct series *series)
{
	const bool is_enum = series->type == SERIES_ENUM;

	if (!series_count(series))
		return;
	const struct track track = declare_track(
		trace,
		(struct track){ is_enum ? TRACK_SLICES : TRACK_COUNTER, .group = group,
				.name = buffer_bytes(&series->name), .units = series->units });

	if (is_enum) {
		write_states(trace, &track, series);
		return;
	}
	for (size_t at = 0; at < series_count(series); at++)
		write_counter_value(trace, &track, series_entry(series, at)->time_ns,
				    series_entry(series, at)->number);
	/* End the counter at zero, or a viewer would show its last value until the trace ends. */
	if (series->process && series->process->exit_info.end_ns)
		write_counter_value(trace, &track, series->end_ns, 0);
}

static struct track declare_counter(struct trace *trace, uint64_t group, const char *name,
				    const char *units)
{
	return declare_track(trace,
			     (struct track){ TRACK_COUNTER, .group = group, .name = bytes_of(name),
					     .units = bytes_of(units) });
}

/* Writes what the capture missed as a slice, so that whoever opens the trace sees it. */
static int write_loss(struct trace *trace, uint64_t group)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct model *model = trace->model;

	describe_loss(&text, model);
	if (!text.length)
		return text.failed ? -ENOMEM : 0;
	const struct track track = declare_track(
		trace, (struct track){ TRACK_SLICES, .group = group, .name = bytes_of("loss") });
	const struct slice_arg what = { "what", { text.data, text.length - 1 } };
	const bool has_times = model->loss.to_ns && !model->loss.gaps;
	const uint64_t end_ns =
		MAX(MIN(has_times ? model->loss.to_ns : UINT64_MAX, model_end_ns(model)),
		    model_start_ns(model));
	const uint64_t start_ns = MAX(has_times ? model->loss.from_ns : 0, model_start_ns(model));

	begin_slice(trace, &track,
		    &(struct slice){ MIN(start_ns, end_ns), end_ns, "loss",
				     bytes_of("incomplete capture"), &what, 1 });
	end_slice(trace, &track, end_ns);
	return 0;
}

/* Writes the counters for the whole recording. A load is written only when it changes. */
static int write_overview(struct trace *trace)
{
	CLEANUP(timeline_done) struct timeline timeline = { 0 };

	if (timeline_build(&trace->tree, COUNTER_STEPS, &timeline) < 0)
		return -ENOMEM;
	const uint64_t group = declare_group(trace, "overview");
	const struct track loads[] = { declare_counter(trace, group, "parallelism", "cores"),
				       declare_counter(trace, group, "run queue", "threads") };
	const struct track memory = declare_counter(trace, group, "memory (sampled RSS)", "bytes");
	double levels[] = { -1, -1 };

	for (size_t at = 0; at < timeline.steps.count; at++) {
		const struct timeline_step *step = &timeline.steps.items[at];

		for (size_t load = 0; load < ARRAY_SIZE(loads); load++) {
			const double level =
				round((load ? step->waiting : step->running) * 1000) / 1000;

			if (level != levels[load])
				write_counter_value(trace, &loads[load],
						    timeline_step_start_ns(&timeline, at), level);
			levels[load] = level;
		}
	}
	VECTOR_FOR_EACH(level, &timeline.memory)
		write_counter_value(trace, &memory, level->time_ns, level->rss_bytes);
	return write_loss(trace, group);
}

static int write_marks(struct trace *trace)
{
	CLEANUP(marks_done) struct marks marks = { 0 };

	if (marks_build(trace->model, NULL, 0, &marks) < 0)
		return -ENOMEM;
	const uint64_t group = marks.all_series.count ? declare_group(trace, "marks") : 0;

	VECTOR_FOR_EACH(series, &marks.all_series)
		write_series(trace, group, series);
	return 0;
}

/*
 * Declares a group with a track for each lane, and returns the first lane's track. The other lanes
 * have the ids that follow.
 */
static struct track declare_lanes(struct trace *trace, const char *group_name, uint32_t lane_count)
{
	const uint64_t group = declare_group(trace, group_name);
	char name[32];

	for (uint32_t lane = 0; lane < lane_count; lane++) {
		(void)snprintf(name, sizeof(name), "lane %u", lane + 1);
		declare_track(trace, (struct track){ TRACK_SLICES, .group = group,
						     .name = bytes_of(name) });
	}
	return (struct track){ TRACK_SLICES, group + 1, group };
}

/* These are the slices of a lane that have begun and not yet ended. */
struct open_lane {
	uint32_t first_row;
	uint32_t depth;
};

/* Ends the innermost open slices of a lane until only `depth` of them remain. */
static void end_open_slices(struct trace *trace, const struct track *track, struct open_lane *lane,
			    const uint64_t *row_ends_ns, uint32_t depth)
{
	while (lane->depth > depth)
		end_slice(trace, track, row_ends_ns[lane->first_row + --lane->depth]);
}

/* Writes a slice for every process, nested under its parent where it fits. */
static int write_lanes(struct trace *trace)
{
	CLEANUP(lanes_done) struct lanes lanes = { 0 };

	if (lanes_build(&trace->tree, &lanes) < 0)
		return -ENOMEM;
	CLEANUP_FREE struct open_lane *open = calloc(lanes.lane_count + 1UL, sizeof(*open));
	CLEANUP_FREE uint64_t *row_ends_ns = calloc(lanes.row_count + 1UL, sizeof(*row_ends_ns));
	struct track track = declare_lanes(trace, "processes", lanes.lane_count);
	const uint64_t first_id = track.id;
	struct slice slice;

	if (!open || !row_ends_ns)
		return -ENOMEM;
	VECTOR_FOR_EACH(slot, &lanes.slots) {
		if (process_slice(&trace->slicer, trace->tree.nodes.items[slot->node].process,
				  &slice) < 0)
			return -ENOMEM;
		track.id = first_id + slot->lane;
		end_open_slices(trace, &track, &open[slot->lane], row_ends_ns, slot->level);
		open[slot->lane] = (struct open_lane){ slot->row - slot->level, slot->level + 1 };
		row_ends_ns[slot->row] = slot->end_ns;
		slice_add_flows(&slice, &trace->flows, trace->tree.nodes.items[slot->node].process);
		begin_slice(trace, &track, &slice);
	}
	for (uint32_t lane = 0; lane < lanes.lane_count; lane++) {
		track.id = first_id + lane;
		end_open_slices(trace, &track, &open[lane], row_ends_ns, 0);
	}
	return 0;
}

/* Writes a thread's states on a track of its own, or keeps them for write_shared_threads(). */
static int on_thread_series(void *context, const struct series *series)
{
	struct trace *trace = context;
	const struct lane_slot slot = { series->start_ns, series->end_ns,
					(uint32_t)trace->shared_series.count };

	if (trace->process_group && trace->own_thread_tracks < OWN_TRACK_THREADS) {
		trace->own_thread_tracks++;
		write_series(trace, trace->process_group, series);
		return 0;
	}
	if (vector_push(&trace->shared_lanes.slots, slot) < 0 ||
	    vector_push(&trace->shared_series, *series) < 0)
		return -ENOMEM;
	/* `series` points to trace->series, whose memory now belongs to the copy. */
	trace->series = (struct series){ 0 };
	return 0;
}

static int write_process(struct trace *trace, const struct process *process, bool has_own_tracks)
{
	static int (*const series_builders[])(const struct model *, const struct process *,
					      struct series *) = { history_of_lifecycle,
								   history_of_cpu, history_of_rss };

	trace->process_group = 0;
	if (has_own_tracks) {
		const struct track track = { TRACK_PROCESS, .process = process,
					     .name = process_slice_name(&trace->slicer, process) };

		trace->process_group = declare_track(trace, track).id;
	}
	for (size_t at = 0; has_own_tracks && at < ARRAY_SIZE(series_builders); at++) {
		if (series_builders[at](trace->model, process, &trace->series) < 0)
			return -ENOMEM;
		write_series(trace, trace->process_group, &trace->series);
	}
	const struct series_visitor visitor = { on_thread_series, trace };

	return history_visit_threads(trace->model, process, &trace->series, visitor) ?:
		       history_visit_waits(trace->model, process, &trace->series, visitor);
}

/*
 * Writes the tracks of the costliest processes. They go in order of start, because a viewer names a
 * reused pid after the last process that had it.
 */
static int write_processes(struct trace *trace)
{
	CLEANUP_FREE bool *has_own_tracks =
		history_choose_costliest(&trace->tree, OWN_TRACK_PROCESSES);
	int result = has_own_tracks ? 0 : -ENOMEM;

	for (size_t at = 0; result == 0 && at < trace->model->processes.count; at++)
		result =
			write_process(trace, trace->model->processes.items[at], has_own_tracks[at]);
	return result;
}

/* Packs the threads that got no track of their own into as few lanes as possible. */
static int write_shared_threads(struct trace *trace)
{
	if (!trace->shared_series.count)
		return 0;
	if (lanes_pack(&trace->shared_lanes) < 0)
		return -ENOMEM;
	struct track track = declare_lanes(trace, "other threads", trace->shared_lanes.lane_count);
	const uint64_t first_id = track.id;

	VECTOR_FOR_EACH(slot, &trace->shared_lanes.slots) {
		const struct series *series = &trace->shared_series.items[slot->node];
		const struct slice_arg name = { "recorder", buffer_bytes(&series->name) };

		track.id = first_id + slot->lane;
		begin_slice(trace, &track,
			    &(struct slice){ slot->start_ns, slot->end_ns, "thread",
					     process_slice_name(&trace->slicer, series->process),
					     &name, 1 });
		write_states(trace, &track, series);
		end_slice(trace, &track, slot->end_ns);
	}
	return 0;
}

static void trace_done(struct trace *trace)
{
	VECTOR_FOR_EACH(series, &trace->shared_series)
		series_done(series);
	vector_done(&trace->shared_series);
	lanes_done(&trace->shared_lanes);
	series_done(&trace->series);
	process_slicer_done(&trace->slicer);
	process_flows_done(&trace->flows);
	subtree_done(&trace->tree);
}

int trace_write(const struct model *model, const struct trace_writer *writer)
{
	static int (*const parts[])(struct trace *) = { write_overview, write_marks, write_lanes,
							write_processes, write_shared_threads };
	CLEANUP(trace_done) struct trace trace = { model, writer, .slicer.model = model };
	int result = subtree_build(model, NULL, &trace.tree);

	if (result == 0)
		result = steps_build(model, &trace.slicer.steps);
	if (result == 0 && model->files.files.count)
		result = process_flows_build(&trace.slicer.steps, &trace.flows);
	for (size_t at = 0; result == 0 && at < ARRAY_SIZE(parts); at++)
		result = parts[at](&trace);
	return trace.slicer.name.failed ? -ENOMEM : result;
}
