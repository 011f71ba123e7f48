#include "top/frame_builder.h"

#include "base/clock.h"

/* An unused cgroup is kept this long, because its name arrives before its first process. */
#define NAME_TIMEOUT_NS (10 * NS_PER_S)

enum {
	/*
	 * The model is pruned only once the changes reach this fraction of its size. Pruning visits
	 * every process, so doing it for each frame could take quadratic time.
	 */
	PRUNE_FRACTION = 16,
	/*
	 * A container's name counts as this many changes, so that it forces a pass and shows at
	 * once.
	 */
	NAME_WEIGHT = 4096,
};

/* Returns how many drops with that reason have happened since the last frame. */
static uint64_t new_drops(const struct frame_builder *builder, enum drop_reason reason)
{
	return builder->history.model->loss.drops[reason] - builder->loss.drops[reason];
}

static void note_loss(struct frame_builder *builder, struct frame *frame)
{
	const struct loss *loss = &builder->history.model->loss;

	frame->lost_events = loss->drops[DROP_RING_FULL];
	frame->lost_processes = loss->lost.processes;
	frame->other_drops = loss->gaps;
	for (size_t reason = DROP_RING_FULL + 1; reason < DROP_REASON_COUNT; reason++)
		frame->other_drops = saturating_add(frame->other_drops, loss->drops[reason]);
	frame->has_lost |= new_drops(builder, DROP_RING_FULL) > 0;
	/*
	 * A task that was never tracked may live on, so it makes every later frame incomplete. The
	 * other drops affect only the frame in which they happen.
	 */
	frame->is_incomplete |= loss->drops[DROP_MAP_FULL] || loss->drops[DROP_INVISIBLE] ||
				new_drops(builder, DROP_NOT_FINALIZED) ||
				new_drops(builder, DROP_SKIPPED) || new_drops(builder, DROP_BUSY) ||
				loss->gaps != builder->loss.gaps;
	frame->has_lost_cost = frame->is_incomplete || loss->lost.processes ||
			       model_is_incomplete(builder->history.model);
	builder->loss = *loss;
}

/* Adds the open frame to the history, and prunes the model if enough has changed. */
static int close_and_prune(struct frame_builder *builder)
{
	struct model *model = builder->history.model;

	builder->changes += builder->open.changed.count + 1;
	if (builder->changes < model->processes.count / PRUNE_FRACTION)
		return open_frame_close(&builder->open);
	builder->changes = 0;
	/* Dead processes stay for a second, because a late event would recreate a pruned one. */
	const uint64_t before_ns = saturating_sub(builder->from_ns, NS_PER_S);
	int result = model_relink(model);

	if (result == 0)
		result = open_frame_update_names(&builder->open);
	if (result == 0)
		result = open_frame_close(&builder->open);
	if (result == 0)
		result = model_prune_chains(model, before_ns, KEPT_ENDED_ANCESTORS);
	if (result < 0)
		return result;
	return model_prune_cgroups(model, saturating_sub(before_ns, NAME_TIMEOUT_NS));
}

/* Returns whether the instant is given, and is no later than that time. */
static bool is_reached(const struct frame_builder *builder, struct instant instant,
		       uint64_t time_ns)
{
	return instant.kind != INSTANT_NONE &&
	       model_resolve(builder->history.model, instant) <= time_ns;
}

/* Ends the open frame at that time, and applies --since and --until. */
static int end_frame(struct frame_builder *builder, uint64_t to_ns)
{
	const struct frame_builder_options *options = &builder->options;
	struct frame_history *history = &builder->history;
	struct frame *frame = &builder->open.frame;
	const uint64_t span_ns = MAX(saturating_sub(to_ns, builder->from_ns), NS_PER_US);

	frame->to_ns = MAX(to_ns, span_ns);
	frame->from_ns = frame->to_ns - span_ns;
	frame->unix_ns = builder->unix_ns = saturating_add(builder->unix_ns, span_ns);
	frame->offset_ns = builder->offset_ns = saturating_add(builder->offset_ns, span_ns);
	note_loss(builder, frame);
	int result = close_and_prune(builder);

	builder->from_ns = MAX(builder->from_ns, to_ns);
	builder->is_first = false;
	if (result < 0)
		return result;
	if (options->since.kind != INSTANT_NONE &&
	    !is_reached(builder, options->since, saturating_sub(to_ns, 1))) {
		/*
		 * This frame is before --since. Dropping it visits every node, so do that only when
		 * the model has just been pruned too.
		 */
		if (!builder->changes)
			frame_history_drop_before(history, next_frame_number(history));
		return 0;
	}
	if (options->since.kind != INSTANT_NONE) {
		builder->options.since.kind = INSTANT_NONE;
		frame_history_drop_before(history, next_frame_number(history) - 1);
	}
	result = options->on_frame ? options->on_frame(options->context) : 0;
	return result == 0 && is_reached(builder, options->until, to_ns) ? -ECANCELED : result;
}

static int on_sweep(struct frame_builder *builder, uint64_t time_ns)
{
	const struct model *model = builder->history.model;
	const uint64_t interval_ns = model->capture.interval_ns;
	const uint64_t span_ns = saturating_sub(time_ns, builder->from_ns);
	const uint64_t wanted_ns = MAX(builder->options.interval_ns, interval_ns);

	/* A capture of preexisting processes begins with a sweep, which gives no rates yet. */
	if (builder->is_first && !model->root.pid && span_ns < interval_ns / 2) {
		builder->open.frame.is_warming = true;
		return end_frame(builder, time_ns);
	}
	/*
	 * Ignore a sweep that comes early. The kernel updates counters at ticks, so a very short
	 * frame would have wild rates.
	 */
	return span_ns >= wanted_ns - interval_ns / 4 * 3 ? end_frame(builder, time_ns) : 0;
}

static int end_capture(struct frame_builder *builder)
{
	const bool has_changes = builder->open.changed.count || builder->open.frame.has_lost;

	return has_changes ? end_frame(builder, builder->latest_ns) : 0;
}

static void begin_capture(struct frame_builder *builder, uint64_t time_ns)
{
	const struct model *model = builder->history.model;

	builder->capture_start_ns = model->capture.start_ns;
	builder->from_ns = builder->latest_ns = time_ns;
	builder->unix_ns = model_unix_ns(model, time_ns);
	builder->has_begun = builder->is_first = true;
}

/* Frames end here and not in the model's observer, because ending one prunes the model. */
static int on_event(void *context, const struct event *event)
{
	struct frame_builder *builder = context;
	struct model *model = builder->history.model;
	const int result = model_apply(model, event);

	if (result < 0)
		return result;
	/*
	 * The frames of a store's file begin at its keyframe, however long before that the capture
	 * began.
	 */
	if (!builder->has_begun || builder->capture_start_ns != model->capture.start_ns ||
	    (event->kind == EVENT_KEYFRAME && model->is_fresh))
		begin_capture(builder, event->time_ns);
	builder->latest_ns = MAX(builder->latest_ns, event->time_ns);
	if (event->kind == EVENT_CONTAINER)
		builder->changes += NAME_WEIGHT;
	if (event->kind == EVENT_SWEEP)
		return on_sweep(builder, event->time_ns);
	return event->kind == EVENT_END ? end_capture(builder) : 0;
}

int frame_builder_init(struct frame_builder *builder, const struct frame_builder_options *options)
{
	*builder = (struct frame_builder){ *options, .open.history = &builder->history };
	builder->history.model = model_new(&(struct model_options){
		.keep = MODEL_KEEP_ARGS,
		.selection = options->selection,
		.observers = { { open_frame_observe, &builder->open, .needs_slot = true } } });
	return builder->history.model ? 0 : -ENOMEM;
}

void frame_builder_done(struct frame_builder *builder)
{
	open_frame_done(&builder->open);
	frame_history_done(&builder->history);
	model_free(builder->history.model);
}

struct event_sink frame_builder_sink(struct frame_builder *builder)
{
	return (struct event_sink){ .handle = on_event, .context = builder };
}

int frame_builder_finish(struct frame_builder *builder)
{
	/* This frame is incomplete, because no sweep has read the living processes during it. */
	builder->open.frame.is_incomplete = true;
	const int result = end_capture(builder);

	if (builder->options.since.kind != INSTANT_NONE)
		frame_history_drop_before(&builder->history, next_frame_number(&builder->history));
	return result;
}
