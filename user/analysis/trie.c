#include "analysis/trie.h"

#include "analysis/groups.h"

struct frame_key {
	const struct trie *trie;
	uint32_t parent;
	enum frame_kind kind;
	struct bytes name;
};

/* The set holds indexes, since the nodes move as they grow. The root, at 0, is never in it. */
static bool is_frame(const void *item, const void *wanted)
{
	const struct frame_key *key = wanted;
	const struct trie_node *node = &key->trie->nodes.items[(uintptr_t)item];

	return node->parent == key->parent && node->kind == key->kind &&
	       bytes_equal(text_bytes(node->name), key->name);
}

static int push_node(struct trie *trie, uint32_t parent, enum frame_kind kind, struct bytes name)
{
	const struct trie_node node = {
		.name = text_intern(&trie->names, name),
		.parent = parent,
		.first_child = NO_NODE,
		.next_sibling = NO_NODE,
		.depth = parent == NO_NODE ? 0 : trie->nodes.items[parent].depth + 1,
		.kind = kind,
	};

	trie->depth = MAX(trie->depth, node.depth);
	return node.name && trie->nodes.count < NO_NODE ? vector_push(&trie->nodes, node) : -ENOMEM;
}

static int ensure_root(struct trie *trie)
{
	return trie->nodes.count ? 0 : push_node(trie, NO_NODE, FRAME_ROOT, bytes_of("all"));
}

/* Moves `*at` to its child of that name, which is made if need be. */
static int descend(struct trie *trie, uint32_t *at, enum frame_kind kind, struct bytes name)
{
	const struct frame_key key = { trie, *at, kind, name };
	const uint64_t hash = hash_pair(hash_bytes(name), *at);
	const uintptr_t found = (uintptr_t)hash_set_find(&trie->by_frame, hash, is_frame, &key);

	*at = (uint32_t)(found ?: trie->nodes.count);
	if (found)
		return 0;
	if (push_node(trie, key.parent, kind, name) < 0)
		return -ENOMEM;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return hash_set_add(&trie->by_frame, hash, (void *)(uintptr_t)*at);
}

/*
 * Returns whether a process can enter the scope without being the child of a member. Only a cgroup
 * allows that.
 */
static bool scope_admits_outsiders(const struct model *model)
{
	const struct bytes scope = text_bytes(model->capture.scope);

	return scope.data &&
	       (strstr(scope.data, "--cgroup ") || strstr(scope.data, "--container "));
}

/*
 * Returns whether a "(lost)" frame belongs above the process. The creator of a true root is not
 * recorded either, but it was never in scope, so it does not count as lost.
 */
static bool has_lost_parent(const struct model *model, const struct process *process)
{
	if (!(process->flags & PROCESS_PARENT_LOST))
		return false;
	if (process->parent)
		return true;
	if (process_id_equal(process->id, model->root) ||
	    process->id.start_ns < model_start_ns(model))
		return false;
	if (process->flags & PROCESS_PARENT_IN_SCOPE)
		return true;
	/* Its creator may have gone untracked, or may be in a damaged part of the file. */
	return model_is_incomplete(model) && !scope_admits_outsiders(model);
}

/* Moves `*at` from the parent's node to the process's. */
static int place_process(struct trie *trie, const struct model *model,
			 const struct process *process, uint32_t *at)
{
	const struct bytes name = process_name(process);
	int result = 0;

	if (trie->nodes.items[*at].depth < TRIE_DEPTH_LIMIT && has_lost_parent(model, process))
		result = descend(trie, at, FRAME_LOST, bytes_of("(lost)"));
	if (result < 0)
		return result;
	struct trie_node *above = &trie->nodes.items[*at];

	if (above->depth >= TRIE_RECURSION_DEPTH && above->kind == FRAME_PROCESS &&
	    bytes_equal(text_bytes(above->name), name)) {
		above->folded += 1 + (process_merged(process) ? process_merged(process)->count : 0);
		return 0;
	}
	if (above->depth == TRIE_DEPTH_LIMIT)
		result = descend(trie, at, FRAME_DEEPER, bytes_of("(deeper)"));
	else if (above->depth > TRIE_DEPTH_LIMIT)
		*at = above->parent;
	if (result < 0)
		return result;
	return descend(trie, at, FRAME_PROCESS, name);
}

static int add_member(struct trie *trie, uint32_t at, bool is_terminal, struct measurement own)
{
	struct trie_node *node = &trie->nodes.items[at];

	sum_add(is_terminal ? &node->terminal.own : &node->intermediate.own, own);
	if (!trie->rules.keeps_values || !measurement_has_value(own))
		return 0;
	return vector_push(&trie->entries, (struct trie_entry){ own.value, at, is_terminal });
}

/*
 * Returns the thread's part of the metric. It inherits the quality flags of `whole`, which is the
 * process's measurement.
 */
static struct measurement read_thread(const struct model *model, const struct thread *thread,
				      enum metric metric, struct measurement whole)
{
	const uint64_t start_ns = MAX(thread->start_ns, model_start_ns(model));
	const uint64_t end_ns = MIN(thread->end_ns ?: UINT64_MAX, model_end_ns(model));

	if (metric == METRIC_RSS)
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE,
					     .reason = "shared_by_threads" };
	if (metric == METRIC_WALL)
		return (struct measurement){ .value = saturating_sub(end_ns, start_ns),
					     .is_lower_bound = start_ns != thread->start_ns ||
							       end_ns != thread->end_ns };
	metric = metric_as_recorded(model, metric);
	const uint64_t value = metric_wait_reason(metric) ?
				       sum_waits(&model->waits, thread->process->id, thread->tid,
						 metric_wait_reason(metric)) :
				       thread->cost.value[metric];

	whole.value = MIN(whole.value, value);
	return whole;
}

/*
 * Adds a frame for each thread and subtracts its cost from `own`. What remains is the cost of
 * threads whose records were lost.
 */
static int add_threads(struct trie *trie, const struct model *model, const struct process *process,
		       uint32_t process_node, struct measurement *own, bool *ret_has_threads)
{
	const enum metric metric = trie->rules.metric;

	for (const struct thread *thread = process->detail->threads; thread;
	     thread = thread->next) {
		const struct measurement measurement = read_thread(model, thread, metric, *own);
		uint32_t at = process_node;
		char name[48];

		if (thread->start_ns > model->until_ns ||
		    (thread->end_ns && thread->end_ns < model->since_ns))
			continue;
		if (trie->rules.threads == THREADS_EACH)
			(void)snprintf(name, sizeof(name), "[thread %s %u]", thread->name,
				       thread->tid);
		else
			(void)snprintf(name, sizeof(name), "[thread %s]", thread->name);
		if (descend(trie, &at, FRAME_THREAD, bytes_of(name)) < 0 ||
		    add_member(trie, at, true, measurement) < 0)
			return -ENOMEM;
		if (metric_is_summable(metric))
			own->value -= measurement.value;
		*ret_has_threads = true;
	}
	return 0;
}

/* Their measurements are as exact as `like`, which is that of the process that stands for them. */
static int add_merged(struct trie *trie, uint32_t at, bool is_terminal,
		      const struct merged_siblings *merged, struct measurement like)
{
	trie->processes = saturating_add(trie->processes, merged->count);
	VECTOR_FOR_EACH(value, &merged->values) {
		like.value = *value;
		if (add_member(trie, at, is_terminal, like) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_process(struct trie *trie, const struct model *model, const struct process *process,
		       uint32_t *at)
{
	struct measurement own = metric_read(model, process, trie->rules.metric);
	bool has_threads = false;
	int result = place_process(trie, model, process, at);

	if (result == 0 && trie->rules.threads != THREADS_FOLDED && process->detail)
		result = add_threads(trie, model, process, *at, &own, &has_threads);
	if (result < 0)
		return result;
	struct trie_node *node = &trie->nodes.items[*at];

	const bool is_terminal = !process->children && !has_threads;
	/*
	 * The wrapped command does not count as early. It is forked just before its capture starts,
	 * and waits for that.
	 */
	const bool is_early = process->id.start_ns < model_start_ns(model) &&
			      (model->since_ns || !process_id_equal(process->id, model->root));

	(is_terminal ? &node->terminal : &node->intermediate)->early += is_early;
	node->may_have_lost_children |= may_have_lost_children(model, process);
	if (process_merged(process) &&
	    add_merged(trie, *at, is_terminal, process_merged(process), own) < 0)
		return -ENOMEM;
	return add_member(trie, *at, is_terminal, own);
}

static int add_loss(struct trie *trie, const struct model *model)
{
	struct sum lost = { .total = { .state = MEASUREMENT_UNAVAILABLE, .reason = "lost" },
			    .members = model->loss.lost.processes };
	uint32_t at = TRIE_ROOT;

	loss_merge(&trie->loss, &model->loss);
	trie->is_incomplete |= model_is_incomplete(model);
	trie->processes = saturating_add(trie->processes, lost.members);
	if (metric_is_summable(trie->rules.metric)) {
		lost = (struct sum){ 0 };
		sum_add_loss(&lost, model, trie->rules.metric);
	}
	if (!lost.members)
		return 0;
	if (descend(trie, &at, FRAME_LOST, bytes_of("(lost)")) < 0)
		return -ENOMEM;
	sum_merge(&trie->nodes.items[at].intermediate.own, &lost);
	trie->lost_node = at;
	return 0;
}

struct model_options trie_model_options(const struct trie_rules *rules)
{
	const bool needs_threads = rules->threads != THREADS_FOLDED;
	const struct model_merging merging = { MERGE_SIBLINGS, MERGE_AFTER_PROCESSES,
					       (enum counter)rules->metric, .keeps_values = true };

	return (struct model_options){
		.keep = metric_needs(rules->metric) | (needs_threads ? MODEL_KEEP_THREADS : 0U),
		.merging = rules->metric < METRIC_WALL && !needs_threads ?
				   merging :
				   (struct model_merging){ 0 },
		.is_read_at_end = true,
	};
}

int trie_add(struct trie *trie, const struct model *model, uint32_t *ret_nodes)
{
	const size_t count = model->processes.count;
	CLEANUP_FREE uint32_t *nodes = calloc(count + 1, sizeof(*nodes));
	CLEANUP_FREE uint32_t *waiting = calloc(count + 1, sizeof(*waiting));

	if (!nodes || !waiting || ensure_root(trie) < 0)
		return -ENOMEM;
	/* A parent can have the later start time, so each process first places its ancestors. */
	for (size_t next = 0; next < count; next++) {
		const struct process *process = model_visit(model, next);
		size_t depth = 0;

		for (; process && !nodes[process->index]; process = process->parent)
			waiting[depth++] = process->index;
		for (uint32_t at = process ? nodes[process->index] : TRIE_ROOT; depth-- > 0;) {
			if (add_process(trie, model, model->processes.items[waiting[depth]], &at) <
			    0)
				return -ENOMEM;
			nodes[waiting[depth]] = at;
		}
	}
	if (ret_nodes)
		memcpy(ret_nodes, nodes, count * sizeof(*nodes));
	trie->processes = saturating_add(trie->processes, count);
	return add_loss(trie, model);
}

static int by_name(const void *left, const void *right, void *context)
{
	const struct trie_node *a = (const struct trie_node *)context + *(const uint32_t *)left;
	const struct trie_node *b = (const struct trie_node *)context + *(const uint32_t *)right;

	return bytes_compare(text_bytes(a->name), text_bytes(b->name)) ?: COMPARE(a->kind, b->kind);
}

static int link_children(struct trie *trie)
{
	const size_t count = trie->nodes.count - 1;
	CLEANUP_FREE uint32_t *order = calloc(count + 1, sizeof(*order));
	struct trie_node *nodes = trie->nodes.items;

	if (!order)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++)
		order[at] = (uint32_t)at + 1;
	qsort_r(order, count, sizeof(*order), by_name, nodes);
	for (size_t at = count; at-- > 0;) {
		struct trie_node *node = &nodes[order[at]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = order[at];
	}
	return 0;
}

static void add_to_total(struct measurement *total, struct measurement more)
{
	total->is_lower_bound |= more.is_lower_bound || !measurement_has_value(more) ||
				 more.value > UINT64_MAX - total->value;
	total->is_estimate |= more.is_estimate;
	total->value = saturating_add(total->value, more.value);
}

static void add_up(struct trie *trie)
{
	const struct measurement none = { .state = MEASUREMENT_UNAVAILABLE,
					  .reason = "does_not_nest" };
	struct trie_node *nodes = trie->nodes.items;

	for (size_t at = trie->nodes.count; at-- > 0;) {
		struct trie_node *node = &nodes[at];
		const struct sum own = trie_own(node);

		trie->unique_stacks += node->terminal.own.members > 0;
		if (own.members)
			add_to_total(&node->total, own.total);
		if (node->parent != NO_NODE)
			add_to_total(&nodes[node->parent].total, node->total);
	}
	/*
	 * The root includes all that was lost, but any other node may be missing its part of that.
	 */
	nodes[TRIE_ROOT].total.is_lower_bound |= trie->is_incomplete;
	for (size_t at = trie->nodes.count; at-- > 1;) {
		nodes[at].total.is_lower_bound |= nodes[at].may_have_lost_children;
		nodes[nodes[at].parent].may_have_lost_children |= nodes[at].may_have_lost_children;
	}
	for (size_t at = 0; !metric_is_summable(trie->rules.metric) && at < trie->nodes.count; at++)
		nodes[at].total = none;
}

/* Groups the values by population. This counting sort fills each range from its end. */
static int gather_values(struct trie *trie)
{
	size_t end = 0;

	trie->values = calloc(trie->entries.count + 1, sizeof(*trie->values));
	if (!trie->values)
		return -ENOMEM;
	VECTOR_FOR_EACH(node, &trie->nodes) {
		if (node->kind == FRAME_LOST)
			continue;
		node->terminal.first_value = end += node->terminal.own.contributors;
		node->intermediate.first_value = end += node->intermediate.own.contributors;
	}
	VECTOR_FOR_EACH(entry, &trie->entries) {
		struct trie_node *node = &trie->nodes.items[entry->node];
		struct population *population =
			entry->is_terminal ? &node->terminal : &node->intermediate;

		trie->values[--population->first_value] = entry->value;
	}
	vector_done(&trie->entries);
	return 0;
}

int trie_finish(struct trie *trie)
{
	if (ensure_root(trie) < 0 || link_children(trie) < 0)
		return -ENOMEM;
	hash_set_done(&trie->by_frame);
	add_up(trie);
	return trie->rules.keeps_values ? gather_values(trie) : 0;
}

void trie_done(struct trie *trie)
{
	vector_done(&trie->nodes);
	vector_done(&trie->entries);
	free(MOVE_POINTER(trie->values));
	hash_set_done(&trie->by_frame);
	text_pool_done(&trie->names);
}

uint32_t trie_skip(const struct trie *trie, uint32_t at)
{
	for (; at != NO_NODE; at = trie->nodes.items[at].parent)
		if (trie->nodes.items[at].next_sibling != NO_NODE)
			return trie->nodes.items[at].next_sibling;
	return NO_NODE;
}

uint32_t trie_next(const struct trie *trie, uint32_t at)
{
	const uint32_t child = trie->nodes.items[at].first_child;

	return child != NO_NODE ? child : trie_skip(trie, at);
}

uint32_t trie_path(const struct trie *trie, uint32_t at, uint32_t path[TRIE_PATH_LIMIT])
{
	const uint32_t depth = trie->nodes.items[at].depth;

	for (uint32_t level = depth; level-- > 0; at = trie->nodes.items[at].parent)
		path[level] = at;
	return depth;
}

struct sum trie_own(const struct trie_node *node)
{
	struct sum own = node->terminal.own;

	if (node->intermediate.own.members)
		sum_merge(&own, &node->intermediate.own);
	return own;
}

struct distribution trie_distribution(const struct trie *trie, const struct trie_node *node,
				      const struct population *population)
{
	if (!trie->values || node->kind == FRAME_LOST)
		return (struct distribution){ 0 };
	return distribution_of(trie->values + population->first_value,
			       population->own.contributors);
}
