#include "top/reel.h"

#include "base/clock.h"
#include "view/describe.h"

void usage_add(struct usage *total, const struct usage *more)
{
	for (size_t use = 0; use < USE_COUNT; use++)
		total->value[use] = saturating_add(total->value[use], more->value[use]);
}

uint64_t frame_rate(const struct frame *frame, uint64_t amount, uint64_t per_ns)
{
	return amount ? scale(amount, per_ns, frame->to_ns - frame->from_ns) : 0;
}

uint64_t frame_percent(const struct frame *frame, uint64_t time_ns)
{
	return frame_rate(frame, time_ns, 100000);
}

struct look *look_new(struct reel *reel, const struct process *process)
{
	CLEANUP(buffer_done) struct buffer name = { 0 };
	const struct image *image = process->image;
	const struct cgroup *cgroup = process->cgroup;
	struct look *look = malloc(sizeof(*look));

	if (!look)
		return NULL;
	*look = (struct look){ .uid = process->uid, .references = 1 };
	look->place = (struct place){ .serial = cgroup->serial,
				      .revision = cgroup->revision,
				      .path = text_keep(cgroup->path),
				      .unit = text_keep(cgroup->unit),
				      .container_id = text_keep(cgroup->container_id),
				      .container = text_keep(cgroup->container),
				      .pod = text_keep(cgroup->pod) };
	if (image)
		look->image = (struct image){ .name = text_keep(image->name),
					      .cwd = text_keep(image->cwd),
					      .args = text_keep(image->args),
					      .start_ns = image->start_ns,
					      .flags = image->flags };
	look->title = text_keep(process_title(process));
	if (!look->title)
		return look;
	describe_name(&name, process);
	look->titled_name = text_intern(&reel->model->texts, buffer_bytes(&name));
	if (look->titled_name && !name.failed)
		return look;
	look_release(reel, look);
	return NULL;
}

void look_release(struct reel *reel, struct look *look)
{
	if (!look || --look->references)
		return;
	struct text *const texts[] = { look->image.name,      look->image.cwd,
				       look->image.args,      look->place.path,
				       look->place.unit,      look->place.container_id,
				       look->place.container, look->place.pod,
				       look->title,	      look->titled_name };

	for (size_t at = 0; at < ARRAY_SIZE(texts); at++)
		text_release(&reel->model->texts, texts[at]);
	free(look);
}

struct bytes look_name(const struct look *look)
{
	return look->titled_name ? text_bytes(look->titled_name) : image_name(&look->image);
}

struct bytes look_container(const struct look *look)
{
	enum {
		SHORT_ID_LENGTH = 12
	};
	struct bytes id = text_bytes(look->place.container_id);

	id.length = MIN(id.length, (size_t)SHORT_ID_LENGTH);
	return look->place.container ? text_bytes(look->place.container) : id;
}

struct label ending_status(const struct ending *ending)
{
	return describe_status(
		&(struct process){ .exit_info = ending->exit_info, .flags = ending->flags });
}

bool ending_is_failure(const struct ending *ending)
{
	return process_failed(
		&(struct process){ .exit_info = ending->exit_info, .flags = ending->flags });
}

const struct point *actor_point_at(const struct actor *actor, uint64_t frame)
{
	size_t low = 0;
	size_t high = actor->points.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (actor->points.items[middle].frame <= frame)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &actor->points.items[low - 1] : NULL;
}

struct usage actor_usage_at(const struct actor *actor, const struct point *point)
{
	struct usage usage = point->total;

	for (size_t use = 0; point != actor->points.items && use < USE_COUNT; use++)
		usage.value[use] -= point[-1].total.value[use];
	return usage;
}

static void drop_points(struct reel *reel, struct actor *actor, size_t count)
{
	struct point *points = actor->points.items;

	if (!count)
		return;
	for (size_t at = 0; at < count; at++)
		look_release(reel, points[at].look);
	actor->points.count -= count;
	memmove(points, points + count, actor->points.count * sizeof(*points));
	/* A process that was busy once must not keep that room for life. */
	if (actor->points.count && actor->points.count < actor->points.capacity / 4) {
		actor->points.items =
			realloc(points, actor->points.count * sizeof(*points)) ?: points;
		actor->points.capacity = actor->points.count;
	}
}

static void free_actor(struct reel *reel, struct actor *actor)
{
	drop_points(reel, actor, actor->points.count);
	vector_done(&actor->points);
	free(actor);
}

/* Returns whether the actor is gone. One point from before stays, as the base of the next. */
static bool trim_actor(struct reel *reel, struct actor *actor)
{
	const struct point *base = actor_point_at(actor, reel->first - 1);

	if (!base)
		return false;
	if (actor->holders || base != vector_last(&actor->points)) {
		drop_points(reel, actor, (size_t)(base - actor->points.items));
		return false;
	}
	if (actor->parent) {
		usage_add(&actor->parent->dropped, &base->total);
		usage_add(&actor->parent->dropped, &actor->dropped);
		actor->parent->holders--;
	}
	if (!actor->id.pid)
		hash_set_remove(&reel->broods, actor->brood_hash, actor);
	free_actor(reel, actor);
	return true;
}

static bool ended_before_first_frame(const struct reel *reel, const struct actor *actor)
{
	const struct point *last = vector_last(&actor->points);

	return !last->is_alive && last->frame < reel->first;
}

/*
 * Moves an actor up to its grandparent if the parent has no row of its own in any frame that is
 * kept. trim_actor() can then free the parent.
 */
static void skip_forgotten_parent(const struct reel *reel, struct actor *actor)
{
	struct actor *parent = actor->parent;
	const struct actor *above = actor;

	if (!parent || parent->screen_holds)
		return;
	/* The actor itself, its parent, and the ancestors that stay. */
	for (uint32_t step = 0; step < 2 + KEPT_ENDED_ANCESTORS; step++, above = above->parent)
		if (!above || !ended_before_first_frame(reel, above))
			return;
	parent->holders--;
	actor->parent = parent->parent;
	actor->parent->holders++;
}

static void drop_frames(struct reel *reel, size_t count)
{
	struct frame *frames = reel->frames.items;

	if (!count)
		return;
	for (size_t at = 0; at < count; at++) {
		VECTOR_FOR_EACH(exit, &frames[at].exits)
			look_release(reel, exit->look);
		vector_done(&frames[at].exits);
		reel->size_bytes -= frames[at].size_bytes;
	}
	reel->first += count;
	reel->frames.count -= count;
	memmove(frames, frames + count, reel->frames.count * sizeof(*frames));
}

void reel_drop_before(struct reel *reel, uint64_t number)
{
	struct actor **actors = reel->actors.items;
	size_t kept = 0;

	if (number <= reel->first)
		return;
	drop_frames(reel, number - reel->first);
	for (size_t at = 0; at < reel->actors.count; at++)
		skip_forgotten_parent(reel, actors[at]);
	for (size_t at = reel->actors.count; at-- > 0;)
		if (trim_actor(reel, actors[at]))
			actors[at] = NULL;
	for (size_t at = 0; at < reel->actors.count; at++) {
		if (!actors[at])
			continue;
		actors[at]->index = (uint32_t)kept;
		actors[kept++] = actors[at];
	}
	reel->actors.count = kept;
}

void reel_done(struct reel *reel)
{
	drop_frames(reel, reel->frames.count);
	VECTOR_FOR_EACH(actor, &reel->actors)
		free_actor(reel, *actor);
	vector_done(&reel->actors);
	vector_done(&reel->frames);
	hash_set_done(&reel->broods);
}
