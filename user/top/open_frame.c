#include "top/open_frame.h"

#include "analysis/exit_counts.h"
#include "model/metric.h"
#include "view/waits/words.h"

enum {
	/* This applies to each kind of exit, so that many successes cannot crowd out a failure. */
	EXITS_PER_FRAME = 100
};

/* Each process has this in its slot. It holds what the process has done in the open frame. */
struct pending_usage {
	struct process_node *node; /* NULL until the process's first frame is closed */
	struct usage usage;
	uint64_t state_ns[STATE_COUNT];
	bool is_changed; /* the process is in the open frame's list of changed processes */
	bool has_ended;	 /* its exit has been counted already */
};

static void add_cost(struct usage *usage, const struct counters *cost)
{
	for (size_t at = 0; at < ARRAY_SIZE(frame_counters); at++)
		usage->value[at] =
			saturating_add(usage->value[at], cost->value[frame_counters[at].counter]);
}

/* `top` shows OOM kills apart, and counts every other unsuccessful exit as a failure. */
static void set_exits(struct usage *usage, struct exit_counts exits)
{
	usage->value[USAGE_EXITS] = exits.all;
	usage->value[USAGE_FAILURES] =
		saturating_sub(saturating_add(exits.failed, exits.signalled), exits.oom_kills);
	usage->value[USAGE_OOM_KILLS] = exits.oom_kills;
}

/* A process counts as gone only once its cost is final, which is a moment after its exit. */
static bool is_gone(const struct process *process)
{
	return !(process->flags & PROCESS_OPEN) || (process->flags & PROCESS_LEFT);
}

struct merge_key {
	const struct process_node *parent;
	const struct process *process;
	bool is_lost;
};

static const struct text *name_of(const struct process *process)
{
	return process->image ? process->image->name : NULL;
}

/* Returns whether the process could share a merged node with the one that the labels describe. */
static bool has_same_identity(const struct node_labels *labels, const struct process *process)
{
	return labels->image.name == name_of(process) && labels->title == process_title(process) &&
	       labels->cgroup.serial == process->cgroup->serial && labels->uid == process->uid;
}

static bool has_merge_key(const void *item, const void *wanted)
{
	const struct process_node *node = item;
	const struct merge_key *key = wanted;

	return node->parent == key->parent && node->is_lost == key->is_lost &&
	       has_same_identity(node->samples.items[0].labels, key->process);
}

static struct node_labels *new_labels(struct open_frame *open, const struct process *process)
{
	open->frame.size_bytes += sizeof(struct node_labels) +
				  (process->image ? text_bytes(process->image->args).length : 0);
	return labels_new(open->history, process);
}

static bool labels_are_current(const struct node_labels *labels, const struct process *process)
{
	return has_same_identity(labels, process) &&
	       labels->cgroup.revision == process->cgroup->revision &&
	       (!process->image || labels->image.args == process->image->args);
}

/*
 * Returns the node's sample in the open frame, and adds it if need be. A merged node shows the
 * arguments of its first process in the frame. Returns NULL if memory ran out.
 */
static struct node_sample *current_sample(struct open_frame *open, struct process_node *node,
					  const struct process *process)
{
	struct node_sample sample = { 0 };

	if (node->samples.count)
		sample = *vector_last(&node->samples);
	if (sample.labels && sample.frame == next_frame_number(open->history))
		return vector_last(&node->samples);
	if (vector_reserve(&node->samples, node->samples.count + 1) < 0)
		return NULL;
	if (sample.labels && labels_are_current(sample.labels, process))
		sample.labels->references++;
	else
		sample.labels = new_labels(open, process);
	if (!sample.labels)
		return NULL;
	sample.frame = next_frame_number(open->history);
	sample.is_incomplete = false;
	/* The extra half stands for the unused capacity of the vector. */
	open->frame.size_bytes += sizeof(sample) * 3 / 2;
	node->samples.items[node->samples.count++] = sample;
	return vector_last(&node->samples);
}

/* Returns NULL if memory ran out. The node needs a sample before anything reads the history. */
static struct process_node *new_node(struct open_frame *open, struct process_node *parent)
{
	CLEANUP_FREE struct process_node *node = calloc(1, sizeof(*node));

	if (!node || vector_push(&open->history->nodes, node) < 0)
		return NULL;
	open->frame.size_bytes += sizeof(*node);
	node->index = (uint32_t)(open->history->nodes.count - 1);
	node->parent = parent;
	if (parent)
		parent->references++;
	return MOVE_POINTER(node);
}

/* Finds or creates the merged node for this process. Returns NULL if memory ran out. */
static struct process_node *get_merged_node(struct open_frame *open, struct process_node *parent,
					    const struct process *process, bool is_lost)
{
	struct hash_set *merged_nodes = &open->history->merged_nodes;
	const struct merge_key key = { parent, process, is_lost };
	const uint64_t names =
		hash_pair((uintptr_t)name_of(process), (uintptr_t)process_title(process));
	const uint64_t hash = hash_pair(hash_pair((uintptr_t)parent, names),
					hash_pair(process->cgroup->serial, process->uid));
	struct process_node *merged = hash_set_find(merged_nodes, hash, has_merge_key, &key);

	if (merged)
		return merged;
	merged = new_node(open, parent);
	if (!merged || !current_sample(open, merged, process) ||
	    hash_set_add(merged_nodes, hash, merged) < 0)
		return NULL;
	merged->merge_hash = hash;
	merged->is_lost = is_lost;
	return merged;
}

static struct pending_usage **pending_of(const struct open_frame *open,
					 const struct process *process)
{
	return (struct pending_usage **)process_slot(open->history->model, open_frame_observe,
						     process);
}

/*
 * Gives a node to the process and to those of its ancestors that lack one, eldest first. With
 * `is_brief` they get merged nodes.
 */
static int assign_nodes(struct open_frame *open, struct process *process, bool is_brief)
{
	struct process_node *node = NULL;

	open->chain.count = 0;
	for (; process && !(node = (*pending_of(open, process))->node); process = process->parent)
		if (vector_push(&open->chain, process) < 0)
			return -ENOMEM;
	while (open->chain.count) {
		process = open->chain.items[--open->chain.count];
		const bool is_shared = is_brief || !process->id.pid;

		node = is_shared ? get_merged_node(open, node, process, false) :
				   new_node(open, node);
		if (!node)
			return -ENOMEM;
		if (!is_shared)
			node->id = process->id;
		node->references++;
		(*pending_of(open, process))->node = node;
	}
	return 0;
}

/* Counts the exit, and lists it for the exits view if the frame has room. */
static int add_exit(struct open_frame *open, const struct process *process,
		    struct pending_usage *pending)
{
	const struct model *model = open->history->model;
	const uint64_t *usage = pending->usage.value;

	pending->has_ended = true;
	set_exits(&pending->usage, exit_counts_of_process(process));
	uint32_t *listed = usage[USAGE_OOM_KILLS] ? &open->listed.oom_kills :
			   usage[USAGE_FAILURES]  ? &open->listed.failures :
						    &open->listed.others;

	if (*listed == EXITS_PER_FRAME)
		return 0;
	++*listed;
	open->frame.size_bytes += sizeof(struct listed_exit);
	const struct listed_exit exit = {
		.id = process->id,
		.node = pending->node,
		.labels = new_labels(open, process),
		.end_state = { process->exit_info, process->flags },
		.cpu = metric_read(model, process, METRIC_CPU),
		.peak_rss = metric_read(model, process, METRIC_RSS),
	};

	if (exit.labels && vector_push(&open->frame.exits, exit) == 0)
		return 0;
	labels_release(open->history, exit.labels);
	return -ENOMEM;
}

static void set_state_shares(struct node_sample *sample, const struct pending_usage *pending)
{
	uint64_t all_ns = 0;

	for (size_t state = 0; state < STATE_COUNT; state++)
		all_ns = saturating_add(all_ns, pending->state_ns[state]);
	for (size_t state = 0; state < STATE_COUNT; state++)
		sample->state_percent[state] =
			(uint8_t)scale(pending->state_ns[state], 100, all_ns);
}

static char state_letter(const struct wait *wait)
{
	if (!wait)
		return 'R';
	if (wait->reason == WAIT_DISK || wait->action == ACTION_UNINTERRUPTIBLE)
		return 'D';
	return wait->reason == WAIT_STOPPED ? 'T' : 'S';
}

/* Notes the state of a living process. Its labels keep the last wait while it runs. */
static int set_wait(struct open_frame *open, const struct process *process,
		    struct node_sample *sample)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };
	struct model *model = open->history->model;
	const struct wait *wait = current_wait_of(process);

	sample->state = state_letter(wait);
	if (!wait)
		return 0;
	describe_wait_briefly(&words, model, wait);
	if (bytes_equal(buffer_bytes(&words), text_bytes(sample->labels->wait)))
		return 0;
	struct node_labels *labels = new_labels(open, process);

	if (!labels)
		return -ENOMEM;
	labels_release(open->history, sample->labels);
	sample->labels = labels;
	labels->wait = text_intern(&model->texts, buffer_bytes(&words));
	return labels->wait && !words.failed ? 0 : -ENOMEM;
}

/* Moves the process's pending usage into its node's sample and the frame's total. */
static int flush_pending(struct open_frame *open, const struct process *process)
{
	struct pending_usage *pending = *pending_of(open, process);
	struct process_node *node = pending->node;
	struct node_sample *sample = current_sample(open, node, process);

	if (!sample)
		return -ENOMEM;
	if (is_gone(process) && (process->flags & PROCESS_EXITED) && !pending->has_ended &&
	    add_exit(open, process, pending) < 0)
		return -ENOMEM;
	usage_add(&sample->total, &pending->usage);
	usage_add(&open->frame.usage, &pending->usage);
	sample->is_incomplete |= (process->flags & PROCESS_INCOMPLETE) != 0;
	if (node->id.pid) {
		node->end_state = (struct end_state){ process->exit_info, process->flags };
		sample->is_alive = !is_gone(process);
		sample->rss_bytes = sample->is_alive ? process->detail->rss_bytes : 0;
		sample->has_rss = !sample->is_alive || process->detail->rss_at_ns ||
				  (process->flags & PROCESS_KERNEL);
		set_state_shares(sample, pending);
	}
	*pending = (struct pending_usage){ .node = node, .has_ended = pending->has_ended };
	sample->state = 0;
	if (sample->is_alive && (open->history->model->capture.flags & CAPTURE_WAIT_REASONS))
		return set_wait(open, process, sample);
	return 0;
}

/* Adds lost processes to a merged node without a parent. Each cgroup has one such node. */
static int add_lost(struct open_frame *open, const struct lost_delta *lost_delta)
{
	struct text_pool *texts = &open->history->model->texts;
	const struct lost_totals *totals = &lost_delta->totals;
	struct image image = { .name = text_intern(texts, bytes_of(PROGRAM_LOST)) };
	const struct process lost = { .image = &image,
				      .cgroup = (struct cgroup *)lost_delta->cgroup };
	struct usage usage = { { [USAGE_BIRTHS] = totals->processes } };
	struct node_sample *sample = NULL;

	add_cost(&usage, &totals->counters);
	set_exits(&usage, exit_counts_of_lost(totals));
	struct process_node *merged = image.name ? get_merged_node(open, NULL, &lost, true) : NULL;

	if (merged)
		sample = current_sample(open, merged, &lost);
	text_release(texts, image.name);
	if (!sample)
		return -ENOMEM;
	usage_add(&sample->total, &usage);
	usage_add(&open->frame.usage, &usage);
	open->frame.has_lost = true;
	return 0;
}

static void free_pending(const struct open_frame *open, struct process *process)
{
	struct pending_usage *pending = MOVE_POINTER(*pending_of(open, process));

	if (pending && pending->node)
		pending->node->references--;
	free(pending);
}

/* Lists the process as changed in this frame. Returns its pending usage, or NULL without memory. */
static struct pending_usage *mark_changed(struct open_frame *open, struct process *process)
{
	struct pending_usage **stored = pending_of(open, process);
	struct pending_usage *pending = *stored = *stored ?: calloc(1, sizeof(*pending));

	if (!pending || (!pending->is_changed && vector_push(&open->changed, process) < 0))
		return NULL;
	pending->is_changed = true;
	return pending;
}

int open_frame_update_names(struct open_frame *open)
{
	VECTOR_FOR_EACH(item, &open->history->model->open) {
		struct process *process = *item;
		const struct pending_usage *pending = *pending_of(open, process);

		if (pending && !pending->is_changed &&
		    vector_last(&pending->node->samples)->labels->cgroup.revision !=
			    process->cgroup->revision &&
		    !mark_changed(open, process))
			return -ENOMEM;
	}
	return 0;
}

int open_frame_observe(void *context, const struct change *change)
{
	struct open_frame *open = context;
	const struct model *model = open->history->model;
	struct process *process = change->process;

	if (change->kind == CHANGE_LOST && !lost_totals_are_empty(&change->lost_delta->totals))
		return add_lost(open, change->lost_delta);
	if (change->kind == CHANGE_DROPPED)
		free_pending(open, process);
	if (!process || change->kind == CHANGE_DROPPED)
		return 0;
	struct pending_usage *pending = mark_changed(open, process);

	if (!pending)
		return -ENOMEM;
	/* A keyframe repeats births and exits that came before it, so those are not counted. */
	if (change->kind == CHANGE_BORN && !model->in_keyframe &&
	    process->id.start_ns >= model->capture.start_ns)
		pending->usage.value[USAGE_BIRTHS] = 1;
	pending->has_ended |= change->kind == CHANGE_EXITED && model->in_keyframe;
	if (change->kind != CHANGE_CHARGED)
		return 0;
	const struct counters *cost = &change->charge->cost;

	add_cost(&pending->usage, cost);
	for (size_t state = 0; state < STATE_COUNT; state++)
		pending->state_ns[state] = saturating_add(
			pending->state_ns[state], cost->value[COUNTER_FIRST_STATE_NS + state]);
	return 0;
}

static int by_end(const void *left, const void *right)
{
	const struct listed_exit *a = left;
	const struct listed_exit *b = right;

	return COMPARE(a->end_state.exit_info.end_ns, b->end_state.exit_info.end_ns) ?:
		       process_id_compare(a->id, b->id);
}

int open_frame_close(struct open_frame *open)
{
	struct frame_history *history = open->history;

	/* Living processes go first, so that their dead ancestors get nodes of their own. */
	VECTOR_FOR_EACH(process, &open->changed)
		if (!is_gone(*process) && assign_nodes(open, *process, false) < 0)
			return -ENOMEM;
	VECTOR_FOR_EACH(process, &open->changed)
		if (assign_nodes(open, *process, !((*process)->flags & PROCESS_LEFT)) < 0 ||
		    flush_pending(open, *process) < 0)
			return -ENOMEM;
	vector_sort(&open->frame.exits, by_end);
	open->frame.size_bytes += sizeof(struct frame);
	if (vector_push(&history->frames, open->frame) < 0)
		return -ENOMEM;
	history->size_bytes += open->frame.size_bytes;
	open->frame = (struct frame){ 0 };
	open->changed.count = 0;
	open->listed = (struct listed_counts){ 0 };
	return 0;
}

void open_frame_done(struct open_frame *open)
{
	VECTOR_FOR_EACH(process, &open->history->model->processes)
		free_pending(open, *process);
	VECTOR_FOR_EACH(exit, &open->frame.exits)
		labels_release(open->history, exit->labels);
	vector_done(&open->frame.exits);
	vector_done(&open->changed);
	vector_done(&open->chain);
}
