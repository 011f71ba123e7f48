#include "top/frame_history.h"

#include "base/clock.h"
#include "view/describe.h"

void usage_add(struct usage *total, const struct usage *more)
{
	for (size_t field = 0; field < USAGE_COUNT; field++)
		total->value[field] = saturating_add(total->value[field], more->value[field]);
}

uint64_t frame_rate(const struct frame *frame, uint64_t amount, uint64_t per_ns)
{
	return amount ? scale(amount, per_ns, frame->to_ns - frame->from_ns) : 0;
}

uint64_t frame_percent(const struct frame *frame, uint64_t time_ns)
{
	return frame_rate(frame, time_ns, 100000);
}

struct node_labels *labels_new(struct frame_history *history, const struct process *process)
{
	CLEANUP(buffer_done) struct buffer name = { 0 };
	const struct image *image = process->image;
	const struct cgroup *cgroup = process->cgroup;
	struct node_labels *labels = malloc(sizeof(*labels));

	if (!labels)
		return NULL;
	*labels = (struct node_labels){ .uid = process->uid, .references = 1 };
	labels->cgroup = (struct cgroup_names){ .serial = cgroup->serial,
						.revision = cgroup->revision,
						.path = text_ref(cgroup->path),
						.container_id = text_ref(cgroup->container_id),
						.is_container_named = cgroup->container };
	for (size_t kind = 0; kind < PLACE_COUNT; kind++)
		labels->cgroup.places[kind] = text_ref(cgroup->places[kind]);
	if (image)
		labels->image = (struct image){ .name = text_ref(image->name),
						.cwd = text_ref(image->cwd),
						.args = text_ref(image->args),
						.start_ns = image->start_ns,
						.flags = image->flags };
	labels->title = text_ref(process_title(process));
	if (!labels->title)
		return labels;
	describe_name(&name, process);
	labels->titled_name = text_intern(&history->model->texts, buffer_bytes(&name));
	if (labels->titled_name && !name.failed)
		return labels;
	labels_release(history, labels);
	return NULL;
}

void labels_release(struct frame_history *history, struct node_labels *labels)
{
	if (!labels || --labels->references)
		return;
	struct text *const texts[] = { labels->image.name,	    labels->image.cwd,
				       labels->image.args,	    labels->cgroup.path,
				       labels->cgroup.container_id, labels->title,
				       labels->titled_name,	    labels->wait };

	for (size_t at = 0; at < ARRAY_SIZE(texts); at++)
		text_release(&history->model->texts, texts[at]);
	for (size_t kind = 0; kind < PLACE_COUNT; kind++)
		text_release(&history->model->texts, labels->cgroup.places[kind]);
	free(labels);
}

struct bytes labels_name(const struct node_labels *labels)
{
	return labels->titled_name ? text_bytes(labels->titled_name) : image_name(&labels->image);
}

struct bytes labels_place(const struct node_labels *labels, enum place_kind kind)
{
	struct bytes place = text_bytes(labels->cgroup.places[kind]);

	if (kind == PLACE_CONTAINER && !labels->cgroup.is_container_named)
		place.length -= saturating_sub(text_bytes(labels->cgroup.container_id).length,
					       SHORT_ID_BYTES);
	return place;
}

struct label end_state_text(const struct end_state *end_state)
{
	return describe_status(
		&(struct process){ .exit_info = end_state->exit_info, .flags = end_state->flags });
}

bool end_state_is_failure(const struct end_state *end_state)
{
	return process_failed(
		&(struct process){ .exit_info = end_state->exit_info, .flags = end_state->flags });
}

const struct node_sample *node_sample_at(const struct process_node *node, uint64_t frame)
{
	size_t low = 0;
	size_t high = node->samples.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (node->samples.items[middle].frame <= frame)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &node->samples.items[low - 1] : NULL;
}

struct usage node_usage_at(const struct process_node *node, const struct node_sample *sample)
{
	struct usage usage = sample->total;

	for (size_t field = 0; sample != node->samples.items && field < USAGE_COUNT; field++)
		usage.value[field] -= sample[-1].total.value[field];
	return usage;
}

/* Frees that many of the node's oldest samples. */
static void drop_samples(struct frame_history *history, struct process_node *node, size_t count)
{
	struct node_sample *samples = node->samples.items;

	if (!count)
		return;
	for (size_t at = 0; at < count; at++)
		labels_release(history, samples[at].labels);
	node->samples.count -= count;
	memmove(samples, samples + count, node->samples.count * sizeof(*samples));
	/* Shrink the array, or a process that was busy once would keep that memory for life. */
	if (node->samples.count && node->samples.count < node->samples.capacity / 4) {
		node->samples.items =
			realloc(samples, node->samples.count * sizeof(*samples)) ?: samples;
		node->samples.capacity = node->samples.count;
	}
}

static void free_node(struct frame_history *history, struct process_node *node)
{
	drop_samples(history, node, node->samples.count);
	vector_done(&node->samples);
	free(node);
}

/*
 * Frees the node's samples from before the first frame, except the last of them, because usage is
 * the difference between two samples. If the node has no newer sample and nothing refers to it,
 * this frees the node, adds its usage to its parent's, and returns true.
 */
static bool trim_node(struct frame_history *history, struct process_node *node)
{
	const struct node_sample *base = node_sample_at(node, history->first - 1);

	if (!base)
		return false;
	if (node->references || base != vector_last(&node->samples)) {
		drop_samples(history, node, (size_t)(base - node->samples.items));
		return false;
	}
	if (node->parent) {
		usage_add(&node->parent->dropped, &base->total);
		usage_add(&node->parent->dropped, &node->dropped);
		node->parent->references--;
	}
	if (!node->id.pid)
		hash_set_remove(&history->merged_nodes, node->merge_hash, node);
	free_node(history, node);
	return true;
}

static bool ended_before_first_frame(const struct frame_history *history,
				     const struct process_node *node)
{
	const struct node_sample *last = vector_last(&node->samples);

	return !last->is_alive && last->frame < history->first;
}

/*
 * Moves a node up to its grandparent if its parent has no row of its own in any frame that is kept.
 * trim_node() can then free the parent.
 */
static void skip_forgotten_parent(const struct frame_history *history, struct process_node *node)
{
	struct process_node *parent = node->parent;
	const struct process_node *above = node;

	if (!parent || parent->screen_references)
		return;
	/*
	 * The node, its parent and the ancestors that stay must all have ended before the first
	 * frame.
	 */
	for (uint32_t step = 0; step < 2 + KEPT_ENDED_ANCESTORS; step++, above = above->parent)
		if (!above || !ended_before_first_frame(history, above))
			return;
	parent->references--;
	node->parent = parent->parent;
	node->parent->references++;
}

static void drop_frames(struct frame_history *history, size_t count)
{
	struct frame *frames = history->frames.items;

	if (!count)
		return;
	for (size_t at = 0; at < count; at++) {
		VECTOR_FOR_EACH(exit, &frames[at].exits)
			labels_release(history, exit->labels);
		vector_done(&frames[at].exits);
		history->size_bytes -= frames[at].size_bytes;
	}
	history->first += count;
	history->frames.count -= count;
	memmove(frames, frames + count, history->frames.count * sizeof(*frames));
}

void frame_history_drop_before(struct frame_history *history, uint64_t number)
{
	struct process_node **nodes = history->nodes.items;
	size_t kept = 0;

	if (number <= history->first)
		return;
	drop_frames(history, number - history->first);
	for (size_t at = 0; at < history->nodes.count; at++)
		skip_forgotten_parent(history, nodes[at]);
	for (size_t at = history->nodes.count; at-- > 0;)
		if (trim_node(history, nodes[at]))
			nodes[at] = NULL;
	for (size_t at = 0; at < history->nodes.count; at++) {
		if (!nodes[at])
			continue;
		nodes[at]->index = (uint32_t)kept;
		nodes[kept++] = nodes[at];
	}
	history->nodes.count = kept;
}

void frame_history_done(struct frame_history *history)
{
	drop_frames(history, history->frames.count);
	VECTOR_FOR_EACH(node, &history->nodes)
		free_node(history, *node);
	vector_done(&history->nodes);
	vector_done(&history->frames);
	hash_set_done(&history->merged_nodes);
}
