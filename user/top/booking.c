#include "top/booking.h"

#include "analysis/exit_counts.h"
#include "model/metric.h"

enum {
	/* For each class, so that a storm of successes cannot crowd out a failure. */
	EXITS_PER_FRAME = 100
};

/* Each process has one of these in its slot. It holds what the process has done in the open frame.
 */
struct tab {
	struct actor *actor; /* NULL until the process's first frame is closed */
	struct usage usage;
	uint64_t state_ns[STATE_COUNT];
	bool is_due;	/* the process is in the open frame's list of changed processes */
	bool has_ended; /* its exit has been counted already */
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
	usage->value[USE_EXITS] = exits.all;
	usage->value[USE_FAILURES] =
		saturating_sub(saturating_add(exits.failed, exits.signalled), exits.oom_kills);
	usage->value[USE_OOM_KILLS] = exits.oom_kills;
}

/* An exit counts once its cost is final, which is a moment after it happens. */
static bool is_gone(const struct process *process)
{
	return !(process->flags & PROCESS_OPEN) || (process->flags & PROCESS_LEFT);
}

struct brood_key {
	const struct actor *parent;
	const struct process *process;
	bool is_lost;
};

static const struct text *name_of(const struct process *process)
{
	return process->image ? process->image->name : NULL;
}

static bool has_same_identity(const struct look *look, const struct process *process)
{
	return look->image.name == name_of(process) && look->title == process_title(process) &&
	       look->place.serial == process->cgroup->serial && look->uid == process->uid;
}

static bool is_brood(const void *item, const void *wanted)
{
	const struct actor *actor = item;
	const struct brood_key *key = wanted;

	return actor->parent == key->parent && actor->is_lost == key->is_lost &&
	       has_same_identity(actor->points.items[0].look, key->process);
}

static struct look *new_look(struct booking *booking, const struct process *process)
{
	booking->frame.size_bytes += sizeof(struct look) +
				     (process->image ? text_bytes(process->image->args).length : 0);
	return look_new(booking->reel, process);
}

static bool look_is(const struct look *look, const struct process *process)
{
	return has_same_identity(look, process) &&
	       look->place.revision == process->cgroup->revision &&
	       (!process->image || look->image.args == process->image->args);
}

/* The actor's point in the open frame. A brood keeps the look of the frame's first member. */
static struct point *open_point(struct booking *booking, struct actor *actor,
				const struct process *process)
{
	struct point point = { 0 };

	if (actor->points.count)
		point = *vector_last(&actor->points);
	if (point.look && point.frame == reel_end(booking->reel))
		return vector_last(&actor->points);
	if (vector_reserve(&actor->points, actor->points.count + 1) < 0)
		return NULL;
	if (point.look && look_is(point.look, process))
		point.look->references++;
	else
		point.look = new_look(booking, process);
	if (!point.look)
		return NULL;
	point.frame = reel_end(booking->reel);
	point.is_incomplete = false;
	/* With the slack of its vector. */
	booking->frame.size_bytes += sizeof(point) * 3 / 2;
	actor->points.items[actor->points.count++] = point;
	return vector_last(&actor->points);
}

/* Returns NULL if memory ran out. The node needs a sample before anything reads the history. */
static struct actor *new_actor(struct booking *booking, struct actor *parent)
{
	CLEANUP_FREE struct actor *actor = calloc(1, sizeof(*actor));

	if (!actor || vector_push(&booking->reel->actors, actor) < 0)
		return NULL;
	booking->frame.size_bytes += sizeof(*actor);
	actor->index = (uint32_t)(booking->reel->actors.count - 1);
	actor->parent = parent;
	if (parent)
		parent->holders++;
	return MOVE_POINTER(actor);
}

static struct actor *get_brood(struct booking *booking, struct actor *parent,
			       const struct process *process, bool is_lost)
{
	struct hash_set *broods = &booking->reel->broods;
	const struct brood_key key = { parent, process, is_lost };
	const uint64_t names =
		hash_pair((uintptr_t)name_of(process), (uintptr_t)process_title(process));
	const uint64_t hash = hash_pair(hash_pair((uintptr_t)parent, names),
					hash_pair(process->cgroup->serial, process->uid));
	struct actor *brood = hash_set_find(broods, hash, is_brood, &key);

	if (brood)
		return brood;
	brood = new_actor(booking, parent);
	if (!brood || !open_point(booking, brood, process) || hash_set_add(broods, hash, brood) < 0)
		return NULL;
	brood->brood_hash = hash;
	brood->is_lost = is_lost;
	return brood;
}

static struct tab **tab_of(const struct booking *booking, const struct process *process)
{
	return (struct tab **)process_slot(booking->reel->model, booking_notice, process);
}

/* Gives an actor to the process and to those of its ancestors that lack one, eldest first. */
static int cast(struct booking *booking, struct process *process, bool is_brief)
{
	struct actor *actor = NULL;

	booking->chain.count = 0;
	for (; process && !(actor = (*tab_of(booking, process))->actor); process = process->parent)
		if (vector_push(&booking->chain, process) < 0)
			return -ENOMEM;
	while (booking->chain.count) {
		process = booking->chain.items[--booking->chain.count];
		const bool is_shared = is_brief || !process->id.pid;

		actor = is_shared ? get_brood(booking, actor, process, false) :
				    new_actor(booking, actor);
		if (!actor)
			return -ENOMEM;
		if (!is_shared)
			actor->id = process->id;
		actor->holders++;
		(*tab_of(booking, process))->actor = actor;
	}
	return 0;
}

static int book_exit(struct booking *booking, const struct process *process, struct tab *tab)
{
	const struct model *model = booking->reel->model;
	const uint64_t *usage = tab->usage.value;

	tab->has_ended = true;
	set_exits(&tab->usage, exit_counts_of_process(process));
	uint32_t *listed = usage[USE_OOM_KILLS] ? &booking->listed.oom_kills :
			   usage[USE_FAILURES]	? &booking->listed.failures :
						  &booking->listed.others;

	if (*listed == EXITS_PER_FRAME)
		return 0;
	++*listed;
	booking->frame.size_bytes += sizeof(struct exit);
	const struct exit exit = {
		.id = process->id,
		.actor = tab->actor,
		.look = new_look(booking, process),
		.ending = { process->exit_info, process->flags },
		.cpu = metric_read(model, process, METRIC_CPU),
		.peak_rss = metric_read(model, process, METRIC_RSS),
	};

	if (exit.look && vector_push(&booking->frame.exits, exit) == 0)
		return 0;
	look_release(booking->reel, exit.look);
	return -ENOMEM;
}

static void book_states(struct point *point, const struct tab *tab)
{
	uint64_t all_ns = 0;

	for (size_t state = 0; state < STATE_COUNT; state++)
		all_ns = saturating_add(all_ns, tab->state_ns[state]);
	for (size_t state = 0; state < STATE_COUNT; state++)
		point->state_percent[state] = (uint8_t)scale(tab->state_ns[state], 100, all_ns);
}

static int book_process(struct booking *booking, const struct process *process)
{
	struct tab *tab = *tab_of(booking, process);
	struct actor *actor = tab->actor;
	struct point *point = open_point(booking, actor, process);

	if (!point)
		return -ENOMEM;
	if (is_gone(process) && (process->flags & PROCESS_EXITED) && !tab->has_ended &&
	    book_exit(booking, process, tab) < 0)
		return -ENOMEM;
	usage_add(&point->total, &tab->usage);
	usage_add(&booking->frame.usage, &tab->usage);
	point->is_incomplete |= (process->flags & PROCESS_INCOMPLETE) != 0;
	if (actor->id.pid) {
		actor->ending = (struct ending){ process->exit_info, process->flags };
		point->is_alive = !is_gone(process);
		point->rss_bytes = point->is_alive ? process->detail->rss_bytes : 0;
		point->has_rss = !point->is_alive || process->detail->rss_at_ns ||
				 (process->flags & PROCESS_KERNEL);
		book_states(point, tab);
	}
	*tab = (struct tab){ .actor = actor, .has_ended = tab->has_ended };
	return 0;
}

static int book_lost(struct booking *booking, const struct lost_delta *lost_delta)
{
	struct text_pool *texts = &booking->reel->model->texts;
	const struct lost_totals *totals = &lost_delta->totals;
	struct image image = { .name = text_intern(texts, bytes_of(PROGRAM_LOST)) };
	const struct process lost = { .image = &image,
				      .cgroup = (struct cgroup *)lost_delta->cgroup };
	struct usage usage = { { [USE_BIRTHS] = totals->processes } };
	struct point *point = NULL;

	add_cost(&usage, &totals->counters);
	set_exits(&usage, exit_counts_of_lost(totals));
	struct actor *brood = image.name ? get_brood(booking, NULL, &lost, true) : NULL;

	if (brood)
		point = open_point(booking, brood, &lost);
	text_release(texts, image.name);
	if (!point)
		return -ENOMEM;
	usage_add(&point->total, &usage);
	usage_add(&booking->frame.usage, &usage);
	booking->frame.has_lost = true;
	return 0;
}

static void close_tab(const struct booking *booking, struct process *process)
{
	struct tab *tab = MOVE_POINTER(*tab_of(booking, process));

	if (tab && tab->actor)
		tab->actor->holders--;
	free(tab);
}

static struct tab *open_tab(struct booking *booking, struct process *process)
{
	struct tab **slot = tab_of(booking, process);
	struct tab *tab = *slot = *slot ?: calloc(1, sizeof(*tab));

	if (!tab || (!tab->is_due && vector_push(&booking->due, process) < 0))
		return NULL;
	tab->is_due = true;
	return tab;
}

int booking_review(struct booking *booking)
{
	VECTOR_FOR_EACH(item, &booking->reel->model->open) {
		struct process *process = *item;
		const struct tab *tab = *tab_of(booking, process);

		if (!tab->is_due &&
		    vector_last(&tab->actor->points)->look->place.revision !=
			    process->cgroup->revision &&
		    !open_tab(booking, process))
			return -ENOMEM;
	}
	return 0;
}

int booking_notice(void *context, const struct change *change)
{
	struct booking *booking = context;
	const struct model *model = booking->reel->model;
	struct process *process = change->process;

	if (change->kind == CHANGE_LOST && !lost_totals_are_empty(&change->lost_delta->totals))
		return book_lost(booking, change->lost_delta);
	if (change->kind == CHANGE_DROPPED)
		close_tab(booking, process);
	if (!process || change->kind == CHANGE_DROPPED)
		return 0;
	struct tab *tab = open_tab(booking, process);

	if (!tab)
		return -ENOMEM;
	/* A keyframe restates births and exits that came before it. */
	if (change->kind == CHANGE_BORN && !model->in_keyframe &&
	    process->id.start_ns >= model->capture.start_ns)
		tab->usage.value[USE_BIRTHS] = 1;
	tab->has_ended |= change->kind == CHANGE_EXITED && model->in_keyframe;
	if (change->kind != CHANGE_CHARGED)
		return 0;
	const struct counters *cost = &change->charge->cost;

	add_cost(&tab->usage, cost);
	for (size_t state = 0; state < STATE_COUNT; state++)
		tab->state_ns[state] = saturating_add(tab->state_ns[state],
						      cost->value[COUNTER_FIRST_STATE_NS + state]);
	return 0;
}

static int by_end(const void *left, const void *right)
{
	const struct exit *a = left;
	const struct exit *b = right;

	return COMPARE(a->ending.exit_info.end_ns, b->ending.exit_info.end_ns) ?:
		       process_id_compare(a->id, b->id);
}

int booking_close(struct booking *booking)
{
	struct reel *reel = booking->reel;

	/* The living go first, so that their dead ancestors get actors of their own. */
	VECTOR_FOR_EACH(process, &booking->due)
		if (!is_gone(*process) && cast(booking, *process, false) < 0)
			return -ENOMEM;
	VECTOR_FOR_EACH(process, &booking->due)
		if (cast(booking, *process, !((*process)->flags & PROCESS_LEFT)) < 0 ||
		    book_process(booking, *process) < 0)
			return -ENOMEM;
	vector_sort(&booking->frame.exits, by_end);
	booking->frame.size_bytes += sizeof(struct frame);
	if (vector_push(&reel->frames, booking->frame) < 0)
		return -ENOMEM;
	reel->size_bytes += booking->frame.size_bytes;
	booking->frame = (struct frame){ 0 };
	booking->due.count = 0;
	booking->listed = (struct listed_exits){ 0 };
	return 0;
}

void booking_done(struct booking *booking)
{
	VECTOR_FOR_EACH(process, &booking->reel->model->processes)
		close_tab(booking, *process);
	VECTOR_FOR_EACH(exit, &booking->frame.exits)
		look_release(booking->reel, exit->look);
	vector_done(&booking->frame.exits);
	vector_done(&booking->due);
	vector_done(&booking->chain);
}
