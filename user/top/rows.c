#include "top/rows.h"

#include "view/describe.h"

const char *const view_names[] = { "tree",  "list", "programs",	  "containers", "users",
				   "exits", "pods", "namespaces", "units",	NULL };
const char *const sort_names[] = { "pid",     "cpu",	"tree", "runqueue", "rss", "io",
				   "network", "births", "time", "name",	    NULL };

enum {
	EXIT_ROW_LIMIT = 10000
};

/* This is what one call of rows_build() knows about a node. */
struct node_state {
	const struct node_sample *sample; /* NULL if not started yet, or outside the subtree */
	uint32_t row;
	uint32_t ended_chain; /* its place in a chain of ended ancestors; 0 if it is alive */
	bool is_present;      /* alive, or active during the frame */
	bool has_present_below;
	bool has_live_branch; /* it or a descendant is alive or selected */
};

struct builder {
	struct rows *rows;
	const struct query *query;
	struct node_state *states;
	struct hash_set by_key; /* holds row numbers plus one, because rows move in memory */
};

static void totals_add(struct row_totals *total, const struct row_totals *more)
{
	usage_add(&total->usage, &more->usage);
	total->time_ns = saturating_add(total->time_ns, more->time_ns);
	total->rss_bytes = saturating_add(total->rss_bytes, more->rss_bytes);
	total->living += more->living;
	total->unsampled += more->unsampled;
	total->is_incomplete |= more->is_incomplete;
}

static struct row_totals totals_of(const struct process_node *node,
				   const struct node_sample *sample, uint64_t frame)
{
	return (struct row_totals){
		.usage = sample->frame == frame ? node_usage_at(node, sample) :
						  (struct usage){ { 0 } },
		.time_ns = sample->total.value[USAGE_CPU_NS],
		.rss_bytes = sample->rss_bytes,
		.living = sample->is_alive,
		.unsampled = sample->is_alive && !sample->has_rss,
		.is_incomplete = sample->is_incomplete && sample->frame == frame,
	};
}

/*
 * Fills in each node's state and the totals of the view. Parents come before their children, so the
 * forward pass hands facts down and the backward pass hands them up.
 */
static void scan_nodes(struct builder *builder)
{
	const struct query *query = builder->query;
	struct rows *rows = builder->rows;
	struct process_node *const *nodes = rows->history->nodes.items;

	for (size_t at = 0; at < rows->history->nodes.count; at++) {
		const struct process_node *node = nodes[at];
		struct node_state *state = &builder->states[at];
		const struct node_state *parent =
			node->parent ? &builder->states[node->parent->index] : NULL;

		state->row = NO_ROW;
		if (!query->root || node == query->root || (parent && parent->sample))
			state->sample = node_sample_at(node, query->frame);
		if (!state->sample)
			continue;
		const struct row_totals totals = totals_of(node, state->sample, query->frame);

		totals_add(&rows->total, &totals);
		if (!totals.living) {
			rows->ended_cpu_ns = saturating_add(rows->ended_cpu_ns,
							    totals.usage.value[USAGE_CPU_NS]);
			state->ended_chain = 1 + (parent ? parent->ended_chain : 0);
		}
		usage_add(&rows->cumulative, &state->sample->total);
		/* `dropped` is the usage of descendants that are too old to be kept. */
		usage_add(&rows->cumulative, &node->dropped);
		state->has_live_branch = state->sample->is_alive || node == query->selected;
		state->is_present = state->sample->is_alive || state->sample->frame == query->frame;
	}
	for (size_t at = rows->history->nodes.count; at-- > 0;) {
		const struct node_state *state = &builder->states[at];
		struct node_state *parent =
			nodes[at]->parent ? &builder->states[nodes[at]->parent->index] : NULL;

		if (!parent)
			continue;
		parent->has_live_branch |= state->has_live_branch;
		parent->has_present_below |= state->is_present || state->has_present_below;
	}
}

/*
 * The comparison for the set of rows. A row's key is already a 64-bit hash with a random seed, so
 * equal hashes mean the same row.
 */
static bool always_equal(const void *item, const void *key)
{
	(void)item;
	(void)key;
	return true;
}

/* Returns the number of the shared row with that key, or NO_ROW. */
static uint32_t find_row(const struct builder *builder, uint64_t key)
{
	return (uint32_t)((uintptr_t)hash_set_find(&builder->by_key, key, always_equal, NULL) - 1);
}

/* Gives the node a row. Any kind but ROW_PROCESS is shared by all nodes with the same key. */
static int add_row(struct builder *builder, struct process_node *node, enum row_kind kind,
		   uint64_t key, uint32_t parent)
{
	struct rows *rows = builder->rows;
	struct node_state *state = &builder->states[node->index];

	state->row = kind == ROW_PROCESS ? NO_ROW : find_row(builder, key);
	if (state->row != NO_ROW)
		return 0;
	state->row = (uint32_t)rows->all.count;
	if (vector_push(&rows->all, (struct row){ .key = key,
						  .kind = kind,
						  .parent = parent,
						  .node = node,
						  .labels = state->sample->labels }) < 0)
		return -ENOMEM;
	return kind == ROW_PROCESS ? 0 :
				     hash_set_add(&builder->by_key, key, (void *)rows->all.count);
}

static uint32_t parent_row(const struct builder *builder, const struct process_node *node)
{
	return node->parent ? builder->states[node->parent->index].row : NO_ROW;
}

/*
 * Returns the key of the row that the node would share with others. `is_lost` is mixed in so that
 * the node for processes that the capture missed never shares a row with real ones.
 */
static uint64_t shared_key(const struct builder *builder, const struct process_node *node)
{
	const struct node_labels *labels = builder->states[node->index].sample->labels;
	const enum place_kind place = view_place(builder->rows->view);
	const uint32_t parent = parent_row(builder, node);

	if (builder->rows->view == VIEW_USERS)
		return hash_pair(labels->uid, node->is_lost);
	if (place != PLACE_COUNT)
		return hash_bytes(text_bytes(place == PLACE_CONTAINER ?
						     labels->cgroup.container_id :
						     labels->cgroup.places[place]));
	if (builder->rows->view == VIEW_PROGRAMS)
		return hash_pair(hash_bytes(image_name(&labels->image)), node->is_lost);
	return hash_pair(hash_bytes(labels_name(labels)),
			 builder->rows->view == VIEW_TREE && parent != NO_ROW ?
				 builder->rows->all.items[parent].key :
				 node->is_lost);
}

/* The node joins its parent's row if that is a ROW_CHAIN, and otherwise begins one. */
static int add_to_chain_row(struct builder *builder, struct process_node *node, uint32_t parent)
{
	const struct row *above = &builder->rows->all.items[parent];
	const uint64_t key =
		above->kind == ROW_CHAIN ? above->key : hash_pair(above->key, ROW_CHAIN);

	return add_row(builder, node, ROW_CHAIN, key, parent);
}

/*
 * Chooses the node's row, if it gets one.
 *
 * In the views by program, place or user, each node that was active shares its group's row.
 * Elsewhere a living or selected process has its own row. In the tree an ended process keeps its
 * own if a descendant is alive or selected, or if it ended earlier and a descendant was active in
 * this frame; but a long chain of those is merged into one row. Other processes that ended in this
 * frame share a row by name, as does a node that stands for several, whose pid is 0.
 */
static int choose_row(struct builder *builder, struct process_node *node)
{
	const struct node_state *state = &builder->states[node->index];
	const enum view view = builder->rows->view;
	const bool is_tree = view == VIEW_TREE;
	const uint32_t parent = is_tree ? parent_row(builder, node) : NO_ROW;
	const bool is_grouped = !is_tree && view != VIEW_LIST;

	if (!state->sample || (is_grouped && !state->is_present))
		return 0;
	if (is_grouped)
		return add_row(builder, node, ROW_GROUP, shared_key(builder, node), NO_ROW);
	const bool is_connector = is_tree && (state->has_live_branch || state->has_present_below);
	const bool has_own_row = state->sample->is_alive || node == builder->query->selected ||
				 (is_connector && (state->has_live_branch || !state->is_present));

	if (has_own_row && node != builder->query->selected &&
	    state->ended_chain > SHOWN_ENDED_ANCESTORS)
		return add_to_chain_row(builder, node, parent);
	if (has_own_row && node->id.pid)
		return add_row(builder, node, ROW_PROCESS,
			       hash_pair(node->id.start_ns, node->id.pid), parent);
	if (state->is_present || is_connector)
		return add_row(builder, node, ROW_JUST_ENDED, shared_key(builder, node), parent);
	return 0;
}

static void add_to_trend(uint32_t *cell, uint64_t more)
{
	*cell = (uint32_t)MIN(saturating_add(*cell, more), (uint64_t)UINT32_MAX);
}

/* Adds the node's CPU in the latest frames to the row's trend. */
static void add_trend(const struct builder *builder, struct row *row,
		      const struct process_node *node)
{
	const struct frame_history *history = builder->rows->history;
	const struct node_sample *samples = node->samples.items;

	for (size_t at = (size_t)(builder->states[node->index].sample - samples) + 1; at-- > 0;) {
		const uint64_t age = builder->query->frame - samples[at].frame;

		if (age >= TREND_FRAMES || samples[at].frame < history->first)
			break;
		const struct frame *frame = frame_at(history, samples[at].frame);
		const uint64_t cpu_ns = node_usage_at(node, &samples[at]).value[USAGE_CPU_NS];

		/* The first frame has no earlier one to give a rate against. */
		add_to_trend(&row->trend[age],
			     frame->is_warming ? 0 : frame_percent(frame, cpu_ns));
	}
}

/*
 * Adds the node's usage to its row. A node that ended in an earlier frame has no row. It still adds
 * its CPU time and trend to the shared row that it would be in or, in the tree, to its parent's
 * row.
 */
static void add_to_row(struct builder *builder, const struct process_node *node)
{
	struct node_state *state = &builder->states[node->index];
	const bool is_tree = builder->rows->view == VIEW_TREE;
	const bool had_own_row = state->row != NO_ROW;

	if (!state->sample)
		return;
	if (!had_own_row && builder->query->frame - state->sample->frame < TREND_FRAMES)
		state->row = find_row(builder, shared_key(builder, node));
	if (state->row == NO_ROW && is_tree)
		state->row = parent_row(builder, node);
	if (state->row == NO_ROW)
		return;
	struct row *row = &builder->rows->all.items[state->row];
	struct row_totals totals = totals_of(node, state->sample, builder->query->frame);

	if (had_own_row)
		totals_add(&row->own, &totals);
	if (is_tree)
		totals.time_ns = saturating_add(totals.time_ns, node->dropped.value[USAGE_CPU_NS]);
	totals_add(&row->tree, &totals);
	add_trend(builder, row, node);
}

/* Adds each row's subtree totals and trend to its parent's. */
static void sum_subtrees(struct rows *rows)
{
	for (size_t at = rows->all.count; at-- > 0;) {
		const struct row *row = &rows->all.items[at];

		if (row->parent == NO_ROW)
			continue;
		struct row *parent = &rows->all.items[row->parent];

		totals_add(&parent->tree, &row->tree);
		for (size_t age = 0; age < TREND_FRAMES; age++)
			add_to_trend(&parent->trend[age], row->trend[age]);
	}
}

static int add_exits(struct builder *builder, const struct frame *frame)
{
	for (size_t at = frame->exits.count; at-- > 0;) {
		const struct listed_exit *exit = &frame->exits.items[at];
		const uint64_t age_ns =
			saturating_sub(frame->to_ns, exit->end_state.exit_info.end_ns);

		if (!builder->states[exit->node->index].sample ||
		    (builder->query->wants_failures && !end_state_is_failure(&exit->end_state)))
			continue;
		const struct row row = {
			.key = hash_pair(exit->id.start_ns, exit->id.pid),
			.kind = ROW_EXIT,
			.parent = NO_ROW,
			.node = builder->rows->history->nodes.items[exit->node->index],
			.labels = exit->labels,
			.exit = exit,
			.exit_unix_ns = saturating_sub(frame->unix_ns, age_ns),
		};

		if (vector_push(&builder->rows->all, row) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_rows(struct builder *builder)
{
	const struct frame_history *history = builder->rows->history;

	scan_nodes(builder);
	if (builder->rows->view == VIEW_EXITS) {
		const uint64_t first =
			builder->query->wants_one_frame ? builder->query->frame : history->first;

		for (uint64_t end = builder->query->frame + 1;
		     end > first && builder->rows->all.count < EXIT_ROW_LIMIT; end--)
			if (add_exits(builder, frame_at(history, end - 1)) < 0)
				return -ENOMEM;
		return 0;
	}
	VECTOR_FOR_EACH(node, &history->nodes)
		if (choose_row(builder, *node) < 0)
			return -ENOMEM;
	VECTOR_FOR_EACH(node, &history->nodes)
		add_to_row(builder, *node);
	sum_subtrees(builder->rows);
	return 0;
}

int rows_build(struct rows *rows, const struct frame_history *history, const struct query *query)
{
	CLEANUP_FREE struct node_state *states = calloc(history->nodes.count + 1, sizeof(*states));
	struct builder builder = { rows, query, states };

	/* The vectors keep their memory for the new rows. */
	rows->all.count = rows->ordered.count = rows->shown.count = 0;
	*rows = (struct rows){ history,	      frame_at(history, query->frame),
			       query->view,   rows->all,
			       rows->ordered, rows->shown };
	const int result = states ? add_rows(&builder) : -ENOMEM;

	hash_set_done(&builder.by_key);
	return result < 0 ? result : rows_arrange(rows, query);
}

void rows_done(struct rows *rows)
{
	vector_done(&rows->all);
	vector_done(&rows->ordered);
	vector_done(&rows->shown);
}

struct bytes row_name(const struct rows *rows, const struct row *row, struct label *storage)
{
	const enum place_kind place = view_place(rows->view);

	if (row->kind == ROW_CHAIN)
		return bytes_of("(more ended ancestors)");
	if (row->kind != ROW_GROUP)
		return labels_name(row->labels);
	if (place != PLACE_COUNT) {
		(void)snprintf(storage->text, sizeof(storage->text), "(no %s)", place_names[place]);
		return row->labels->cgroup.places[place] ? labels_place(row->labels, place) :
							   bytes_of(storage->text);
	}
	if (rows->view != VIEW_USERS || row->node->is_lost)
		return image_name(&row->labels->image);
	*storage = describe_user(rows->history->model, row->labels->uid);
	return bytes_of(storage->text);
}

uint64_t row_births(const struct row *row)
{
	return row->tree.usage.value[USAGE_BIRTHS] -
	       (row->kind == ROW_PROCESS ? row->own.usage.value[USAGE_BIRTHS] : 0);
}
