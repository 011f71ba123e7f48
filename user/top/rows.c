#include "top/rows.h"

#include "view/describe.h"

const char *const view_names[] = {
	"tree", "list", "programs", "containers", "users", "exits", NULL
};
const char *const sort_names[] = { "pid", "cpu",    "tree", "runqueue", "rss",
				   "io",  "births", "time", "name",	NULL };

enum {
	EXIT_ROW_LIMIT = 10000
};

/* What one build knows about an actor. */
struct slot {
	const struct point *point; /* NULL if it is unborn, or outside the followed subtree */
	uint32_t row;
	uint32_t ended_chain; /* how many have ended, counting from it up to a living ancestor */
	bool is_present;      /* alive, or active during the frame */
	bool has_present_below;
	bool stands_alone; /* it, or a descendant, is alive or kept */
};

struct builder {
	struct rows *rows;
	const struct query *query;
	struct slot *slots;
	struct hash_set by_key; /* of row numbers plus one: rows move as their vector grows */
};

static void load_add(struct load *total, const struct load *more)
{
	usage_add(&total->usage, &more->usage);
	total->time_ns = saturating_add(total->time_ns, more->time_ns);
	total->rss_bytes = saturating_add(total->rss_bytes, more->rss_bytes);
	total->living += more->living;
	total->unsampled += more->unsampled;
	total->is_incomplete |= more->is_incomplete;
}

static struct load load_of(const struct actor *actor, const struct point *point, uint64_t frame)
{
	return (struct load){
		.usage = point->frame == frame ? actor_usage_at(actor, point) :
						 (struct usage){ { 0 } },
		.time_ns = point->total.value[USE_CPU_NS],
		.rss_bytes = point->rss_bytes,
		.living = point->is_alive,
		.unsampled = point->is_alive && !point->has_rss,
		.is_incomplete = point->is_incomplete && point->frame == frame,
	};
}

static void survey(struct builder *builder)
{
	const struct query *query = builder->query;
	struct rows *rows = builder->rows;
	struct actor *const *actors = rows->reel->actors.items;

	for (size_t at = 0; at < rows->reel->actors.count; at++) {
		const struct actor *actor = actors[at];
		struct slot *slot = &builder->slots[at];
		const struct slot *parent =
			actor->parent ? &builder->slots[actor->parent->index] : NULL;

		slot->row = NO_ROW;
		if (!query->root || actor == query->root || (parent && parent->point))
			slot->point = actor_point_at(actor, query->frame);
		if (!slot->point)
			continue;
		const struct load load = load_of(actor, slot->point, query->frame);

		load_add(&rows->total, &load);
		if (!load.living) {
			rows->ended_cpu_ns =
				saturating_add(rows->ended_cpu_ns, load.usage.value[USE_CPU_NS]);
			slot->ended_chain = 1 + (parent ? parent->ended_chain : 0);
		}
		usage_add(&rows->account, &slot->point->total);
		usage_add(&rows->account, &actor->dropped);
		slot->stands_alone = slot->point->is_alive || actor == query->kept;
		slot->is_present = slot->point->is_alive || slot->point->frame == query->frame;
	}
	for (size_t at = rows->reel->actors.count; at-- > 0;) {
		const struct slot *slot = &builder->slots[at];
		struct slot *parent =
			actors[at]->parent ? &builder->slots[actors[at]->parent->index] : NULL;

		if (!parent)
			continue;
		parent->stands_alone |= slot->stands_alone;
		parent->has_present_below |= slot->is_present || slot->has_present_below;
	}
}

/* Keys are hashes already, keyed anew in each run, and 64 bits tell a frame's rows apart. */
static bool any_item(const void *item, const void *key)
{
	(void)item;
	(void)key;
	return true;
}

static uint32_t find_row(const struct builder *builder, uint64_t key)
{
	return (uint32_t)((uintptr_t)hash_set_find(&builder->by_key, key, any_item, NULL) - 1);
}

static int add_row(struct builder *builder, struct actor *actor, enum row_kind kind, uint64_t key,
		   uint32_t parent)
{
	struct rows *rows = builder->rows;
	struct slot *slot = &builder->slots[actor->index];

	slot->row = kind == ROW_PROCESS ? NO_ROW : find_row(builder, key);
	if (slot->row != NO_ROW)
		return 0;
	slot->row = (uint32_t)rows->all.count;
	if (vector_push(&rows->all, (struct row){ .key = key,
						  .kind = kind,
						  .parent = parent,
						  .actor = actor,
						  .look = slot->point->look }) < 0)
		return -ENOMEM;
	return kind == ROW_PROCESS ? 0 :
				     hash_set_add(&builder->by_key, key, (void *)rows->all.count);
}

static uint32_t parent_row(const struct builder *builder, const struct actor *actor)
{
	return actor->parent ? builder->slots[actor->parent->index].row : NO_ROW;
}

/* The key of the row that the actor would share with others. */
static uint64_t shared_key(const struct builder *builder, const struct actor *actor)
{
	const struct look *look = builder->slots[actor->index].point->look;
	const struct text *container = look->place.container_id;
	const uint32_t parent = parent_row(builder, actor);

	if (builder->rows->view == VIEW_USERS)
		return hash_pair(look->uid, actor->is_lost);
	if (builder->rows->view == VIEW_CONTAINERS)
		return hash_bytes(text_bytes(container));
	if (builder->rows->view == VIEW_PROGRAMS)
		return hash_pair(hash_bytes(image_name(&look->image)), actor->is_lost);
	return hash_pair(hash_bytes(look_name(look)),
			 builder->rows->view == VIEW_TREE && parent != NO_ROW ?
				 builder->rows->all.items[parent].key :
				 actor->is_lost);
}

/* The actor joins its parent's row if that is a chain's already, and otherwise begins one. */
static int add_to_chain_row(struct builder *builder, struct actor *actor, uint32_t parent)
{
	const struct row *above = &builder->rows->all.items[parent];
	const uint64_t key =
		above->kind == ROW_CHAIN ? above->key : hash_pair(above->key, ROW_CHAIN);

	return add_row(builder, actor, ROW_CHAIN, key, parent);
}

static int place_actor(struct builder *builder, struct actor *actor)
{
	const struct slot *slot = &builder->slots[actor->index];
	const enum view view = builder->rows->view;
	const bool is_tree = view == VIEW_TREE;
	const uint32_t parent = is_tree ? parent_row(builder, actor) : NO_ROW;
	const bool is_grouped = !is_tree && view != VIEW_LIST;

	if (!slot->point || (is_grouped && !slot->is_present))
		return 0;
	if (is_grouped)
		return add_row(builder, actor, ROW_GROUP, shared_key(builder, actor), NO_ROW);
	const bool is_link = is_tree && (slot->stands_alone || slot->has_present_below);
	const bool is_own = slot->point->is_alive || actor == builder->query->kept ||
			    (is_link && (slot->stands_alone || !slot->is_present));

	if (is_own && actor != builder->query->kept && slot->ended_chain > SHOWN_ENDED_ANCESTORS)
		return add_to_chain_row(builder, actor, parent);
	if (is_own && actor->id.pid)
		return add_row(builder, actor, ROW_PROCESS,
			       hash_pair(actor->id.start_ns, actor->id.pid), parent);
	if (slot->is_present || is_link)
		return add_row(builder, actor, ROW_BRIEF, shared_key(builder, actor), parent);
	return 0;
}

static void add_to_spark(uint32_t *cell, uint64_t more)
{
	*cell = (uint32_t)MIN(saturating_add(*cell, more), (uint64_t)UINT32_MAX);
}

static void add_history(const struct builder *builder, struct row *row, const struct actor *actor)
{
	const struct reel *reel = builder->rows->reel;
	const struct point *points = actor->points.items;

	for (size_t at = (size_t)(builder->slots[actor->index].point - points) + 1; at-- > 0;) {
		const uint64_t age = builder->query->frame - points[at].frame;

		if (age >= SPARK_FRAMES || points[at].frame < reel->first)
			break;
		const struct frame *frame = reel_frame(reel, points[at].frame);
		const uint64_t cpu_ns = actor_usage_at(actor, &points[at]).value[USE_CPU_NS];

		add_to_spark(&row->spark[age],
			     frame->is_warming ? 0 : frame_percent(frame, cpu_ns));
	}
}

/* Those that died earlier have no row, but are part of the past of the one that they would join. */
static void charge_actor(struct builder *builder, const struct actor *actor)
{
	struct slot *slot = &builder->slots[actor->index];
	const bool is_tree = builder->rows->view == VIEW_TREE;
	const bool has_row = slot->row != NO_ROW;

	if (!slot->point)
		return;
	if (!has_row && builder->query->frame - slot->point->frame < SPARK_FRAMES)
		slot->row = find_row(builder, shared_key(builder, actor));
	if (slot->row == NO_ROW && is_tree)
		slot->row = parent_row(builder, actor);
	if (slot->row == NO_ROW)
		return;
	struct row *row = &builder->rows->all.items[slot->row];
	struct load load = load_of(actor, slot->point, builder->query->frame);

	if (has_row)
		load_add(&row->own, &load);
	if (is_tree)
		load.time_ns = saturating_add(load.time_ns, actor->dropped.value[USE_CPU_NS]);
	load_add(&row->tree, &load);
	add_history(builder, row, actor);
}

static void roll_up(struct rows *rows)
{
	for (size_t at = rows->all.count; at-- > 0;) {
		const struct row *row = &rows->all.items[at];

		if (row->parent == NO_ROW)
			continue;
		struct row *parent = &rows->all.items[row->parent];

		load_add(&parent->tree, &row->tree);
		for (size_t age = 0; age < SPARK_FRAMES; age++)
			add_to_spark(&parent->spark[age], row->spark[age]);
	}
}

static int add_exits(struct builder *builder, const struct frame *frame)
{
	for (size_t at = frame->exits.count; at-- > 0;) {
		const struct exit *exit = &frame->exits.items[at];
		const uint64_t age_ns = saturating_sub(frame->to_ns, exit->ending.exit_info.end_ns);

		if (!builder->slots[exit->actor->index].point ||
		    (builder->query->wants_failures && !ending_is_failure(&exit->ending)))
			continue;
		const struct row row = {
			.key = hash_pair(exit->id.start_ns, exit->id.pid),
			.kind = ROW_EXIT,
			.parent = NO_ROW,
			.actor = builder->rows->reel->actors.items[exit->actor->index],
			.look = exit->look,
			.exit = exit,
			.exit_unix_ns = saturating_sub(frame->unix_ns, age_ns),
		};

		if (vector_push(&builder->rows->all, row) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int fill(struct builder *builder)
{
	const struct reel *reel = builder->rows->reel;

	survey(builder);
	if (builder->rows->view == VIEW_EXITS) {
		const uint64_t first =
			builder->query->wants_one_frame ? builder->query->frame : reel->first;

		for (uint64_t end = builder->query->frame + 1;
		     end > first && builder->rows->all.count < EXIT_ROW_LIMIT; end--)
			if (add_exits(builder, reel_frame(reel, end - 1)) < 0)
				return -ENOMEM;
		return 0;
	}
	VECTOR_FOR_EACH(actor, &reel->actors)
		if (place_actor(builder, *actor) < 0)
			return -ENOMEM;
	VECTOR_FOR_EACH(actor, &reel->actors)
		charge_actor(builder, *actor);
	roll_up(builder->rows);
	return 0;
}

int rows_build(struct rows *rows, const struct reel *reel, const struct query *query)
{
	CLEANUP_FREE struct slot *slots = calloc(reel->actors.count + 1, sizeof(*slots));
	struct builder builder = { rows, query, slots };

	/* The vectors keep their memory for the new rows. */
	rows->all.count = rows->ordered.count = rows->shown.count = 0;
	*rows = (struct rows){ reel,	      reel_frame(reel, query->frame),
			       query->view,   rows->all,
			       rows->ordered, rows->shown };
	const int result = slots ? fill(&builder) : -ENOMEM;

	hash_set_done(&builder.by_key);
	return result < 0 ? result : rows_arrange(rows, query);
}

void rows_done(struct rows *rows)
{
	vector_done(&rows->all);
	vector_done(&rows->ordered);
	vector_done(&rows->shown);
}

struct bytes row_name(const struct rows *rows, const struct row *row, struct label *room)
{
	if (row->kind == ROW_CHAIN)
		return bytes_of("(more ended ancestors)");
	if (row->kind != ROW_GROUP)
		return look_name(row->look);
	if (rows->view == VIEW_CONTAINERS)
		return look_container(row->look).data ? look_container(row->look) :
							bytes_of("(no container)");
	if (rows->view != VIEW_USERS || row->actor->is_lost)
		return image_name(&row->look->image);
	*room = describe_user(rows->reel->model, row->look->uid);
	return bytes_of(room->text);
}

uint64_t row_births(const struct row *row)
{
	return row->tree.usage.value[USE_BIRTHS] -
	       (row->kind == ROW_PROCESS ? row->own.usage.value[USE_BIRTHS] : 0);
}
