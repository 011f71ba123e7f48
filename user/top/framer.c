#include "top/framer.h"

#include "base/clock.h"
#include "top/booking.h"

/* A cgroup is named ahead of its first process. */
#define NAME_TIMEOUT_NS (10 * NS_PER_S)

enum {
	/* A pass over everything waits until this fraction of it has changed: none is quadratic. */
	TIDY_FRACTION = 16,
	/* A container's name counts as this many changes, so that it shows at once. */
	NAME_WEIGHT = 4096,
};

struct framer {
	struct framer_options options;
	struct reel reel;
	struct booking booking;
	struct loss loss; /* as of the last frame */
	uint64_t capture_start_ns;
	uint64_t from_ns;
	uint64_t latest_ns;
	uint64_t unix_ns; /* when the open frame began */
	uint64_t offset_ns;
	uint64_t changes; /* since the model was last pruned */
	bool has_begun;
	bool is_first; /* the open frame is the first of a capture */
};

static uint64_t more_drops(const struct framer *framer, enum drop_reason reason)
{
	return framer->reel.model->loss.drops[reason] - framer->loss.drops[reason];
}

static void note_loss(struct framer *framer, struct frame *frame)
{
	const struct loss *loss = &framer->reel.model->loss;

	frame->lost_events = loss->drops[DROP_RING_FULL];
	frame->lost_processes = loss->lost.processes;
	frame->other_drops = loss->gaps;
	for (size_t reason = DROP_RING_FULL + 1; reason < DROP_REASON_COUNT; reason++)
		frame->other_drops = saturating_add(frame->other_drops, loss->drops[reason]);
	frame->has_lost |= more_drops(framer, DROP_RING_FULL) > 0;
	/* Tasks that were never tracked may live on; the other faults pass. */
	frame->is_incomplete |= loss->drops[DROP_MAP_FULL] || loss->drops[DROP_INVISIBLE] ||
				more_drops(framer, DROP_NOT_FINALIZED) ||
				more_drops(framer, DROP_SKIPPED) || more_drops(framer, DROP_BUSY) ||
				loss->gaps != framer->loss.gaps;
	frame->has_lost_cost = frame->is_incomplete || loss->lost.processes ||
			       model_is_incomplete(framer->reel.model);
	framer->loss = *loss;
}

static int book_frame(struct framer *framer)
{
	struct model *model = framer->reel.model;

	framer->changes += framer->booking.due.count + 1;
	if (framer->changes < model->processes.count / TIDY_FRACTION)
		return booking_close(&framer->booking);
	framer->changes = 0;
	/* The dead stay a little, since a late event would bring a dropped one back as new. */
	const uint64_t before_ns = saturating_sub(framer->from_ns, NS_PER_S);
	int result = model_relink(model);

	if (result == 0)
		result = booking_review(&framer->booking);
	if (result == 0)
		result = booking_close(&framer->booking);
	if (result == 0)
		result = model_prune_chains(model, before_ns, KEPT_ENDED_ANCESTORS);
	if (result < 0)
		return result;
	return model_prune_cgroups(model, saturating_sub(before_ns, NAME_TIMEOUT_NS));
}

static bool is_by(const struct framer *framer, struct instant instant, uint64_t time_ns)
{
	return instant.kind != INSTANT_NONE &&
	       model_resolve(framer->reel.model, instant) <= time_ns;
}

static int end_frame(struct framer *framer, uint64_t to_ns)
{
	const struct framer_options *options = &framer->options;
	struct reel *reel = &framer->reel;
	struct frame *frame = &framer->booking.frame;
	const uint64_t span_ns = MAX(saturating_sub(to_ns, framer->from_ns), NS_PER_US);

	frame->to_ns = MAX(to_ns, span_ns);
	frame->from_ns = frame->to_ns - span_ns;
	frame->unix_ns = framer->unix_ns = saturating_add(framer->unix_ns, span_ns);
	frame->offset_ns = framer->offset_ns = saturating_add(framer->offset_ns, span_ns);
	note_loss(framer, frame);
	int result = book_frame(framer);

	framer->from_ns = MAX(framer->from_ns, to_ns);
	framer->is_first = false;
	if (result < 0)
		return result;
	if (options->since.kind != INSTANT_NONE &&
	    !is_by(framer, options->since, saturating_sub(to_ns, 1))) {
		/* The actors are trimmed only when that has become worth a pass. */
		if (!framer->changes)
			reel_drop_before(reel, reel_end(reel));
		return 0;
	}
	if (options->since.kind != INSTANT_NONE) {
		framer->options.since.kind = INSTANT_NONE;
		reel_drop_before(reel, reel_end(reel) - 1);
	}
	result = options->on_frame ? options->on_frame(options->context) : 0;
	return result == 0 && is_by(framer, options->until, to_ns) ? -ECANCELED : result;
}

static int take_sweep(struct framer *framer, uint64_t time_ns)
{
	const struct model *model = framer->reel.model;
	const uint64_t interval_ns = model->capture.interval_ns;
	const uint64_t span_ns = saturating_sub(time_ns, framer->from_ns);
	const uint64_t wanted_ns = MAX(framer->options.interval_ns, interval_ns);

	/* A capture of running processes opens with a sweep. */
	if (framer->is_first && !model->root.pid && span_ns < interval_ns / 2) {
		framer->booking.frame.is_warming = true;
		return end_frame(framer, time_ns);
	}
	/* Counters move in ticks, so a sweep out of turn would give wild rates. */
	return span_ns >= wanted_ns - interval_ns / 4 * 3 ? end_frame(framer, time_ns) : 0;
}

static int end_capture(struct framer *framer)
{
	const bool has_changes = framer->booking.due.count || framer->booking.frame.has_lost;

	return has_changes ? end_frame(framer, framer->latest_ns) : 0;
}

static void begin_capture(struct framer *framer, uint64_t time_ns)
{
	const struct model *model = framer->reel.model;

	framer->capture_start_ns = model->capture.start_ns;
	framer->from_ns = framer->latest_ns = time_ns;
	framer->unix_ns = model_unix_ns(model, time_ns);
	framer->has_begun = framer->is_first = true;
}

/* Frames end here and not in the model's observer, because ending one prunes the model. */
static int on_event(void *context, const struct event *event)
{
	struct framer *framer = context;
	struct model *model = framer->reel.model;
	const int result = model_apply(model, event);

	if (result < 0)
		return result;
	/* A store's file begins at its keyframe, however long before that the capture began. */
	if (!framer->has_begun || framer->capture_start_ns != model->capture.start_ns ||
	    (event->kind == EVENT_KEYFRAME && model->is_fresh))
		begin_capture(framer, event->time_ns);
	framer->latest_ns = MAX(framer->latest_ns, event->time_ns);
	if (event->kind == EVENT_CONTAINER)
		framer->changes += NAME_WEIGHT;
	if (event->kind == EVENT_SWEEP)
		return take_sweep(framer, event->time_ns);
	return event->kind == EVENT_END ? end_capture(framer) : 0;
}

struct framer *framer_new(const struct framer_options *options)
{
	struct framer *framer = calloc(1, sizeof(*framer));

	if (!framer)
		return NULL;
	framer->options = *options;
	framer->booking.reel = &framer->reel;
	framer->reel.model = model_new(&(struct model_options){
		.keep = MODEL_KEEP_ARGS,
		.observers = { { booking_notice, &framer->booking, .needs_slot = true } } });
	if (framer->reel.model)
		return framer;
	free(framer);
	return NULL;
}

void framer_free(struct framer *framer)
{
	if (!framer)
		return;
	booking_done(&framer->booking);
	reel_done(&framer->reel);
	model_free(framer->reel.model);
	free(framer);
}

struct event_sink framer_sink(struct framer *framer)
{
	return (struct event_sink){ .handle = on_event, .context = framer };
}

struct reel *framer_reel(struct framer *framer)
{
	return &framer->reel;
}

int framer_finish(struct framer *framer)
{
	/* No sweep has read the living since the last frame. */
	framer->booking.frame.is_incomplete = true;
	const int result = end_capture(framer);

	if (framer->options.since.kind != INSTANT_NONE)
		reel_drop_before(&framer->reel, reel_end(&framer->reel));
	return result;
}
