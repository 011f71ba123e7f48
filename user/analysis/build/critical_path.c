#include "analysis/build/critical_path.h"

#include "base/clock.h"

/*
 * An interval that a parent spent between two children becomes a link if it is at least this long,
 * and at least 1% of the build.
 */
#define OWN_INTERVAL_NS (100 * NS_PER_MS)
/* It also becomes a link if it is at least this long and half of the parent's life. */
#define OWN_WORK_NS (20 * NS_PER_MS)
/* make starts a job within this time once it can. */
#define DISPATCH_NS (30 * NS_PER_MS)

enum mark_bit {
	/* The process is the root, or a descendant that can be on the path. */
	IS_MEMBER = 1 << 0,
	/* The walk has reached the process's end. */
	IS_ENTERED = 1 << 1,
	/* The walk has gone back past the process's start. */
	IS_LEFT = 1 << 2,
	/* The process's children have been sorted by their end. */
	IS_SORTED = 1 << 3,
	IS_MAKE = 1 << 4,
};

struct process_end {
	uint64_t end_ns;
	uint32_t process; /* both are indexes */
	uint32_t parent;
};

/*
 * The state of the walk from the build's end back to its start. Time only goes back, so each list
 * sorted by end is consumed from its tail, and the walk takes linear time.
 */
struct walk {
	const struct steps *steps;
	const struct process *root;
	struct critical_path *path;
	uint64_t start_ns;
	uint64_t end_ns;
	uint8_t *marks;
	struct process_end last; /* the root, unless an orphan that was waited for ended later */
	VECTOR(struct process_end) members; /* all but the root */
	struct process_end *children;	    /* grouped by parent */
	uint32_t *first_child;
	uint32_t *children_left;
	size_t makes;
	VECTOR(struct process_end) jobs; /* the children of every make, if there are several */
};

static void walk_done(struct walk *walk)
{
	free(walk->marks);
	vector_done(&walk->members);
	free(walk->children);
	free(walk->first_child);
	free(walk->children_left);
	vector_done(&walk->jobs);
}

static uint64_t end_of(const struct walk *walk, const struct process *process)
{
	/* A process that outlives the command did not delay it, so the walk never reaches it. */
	if (!process->exit_info.end_ns && walk->root->exit_info.end_ns)
		return UINT64_MAX;
	return MIN(process->exit_info.end_ns ?: UINT64_MAX, walk->end_ns);
}

static int by_end(const void *left, const void *right)
{
	const struct process_end *a = left;
	const struct process_end *b = right;

	return COMPARE(a->end_ns, b->end_ns) ?: COMPARE(b->process, a->process);
}

/* Returns whether the process is in a step that has no inner steps. Such a step is one link. */
static bool is_in_simple_step(const struct walk *walk, const struct process *process)
{
	const struct step *step = step_of(walk->steps, process);

	return step && !step->has_several_sources;
}

/*
 * Lists the processes that can be on the path, and counts each one's children in `first_child`. It
 * is the only pass over the processes themselves, since reading them is what takes the time.
 */
static int gather_members(struct walk *walk)
{
	const struct model *model = walk->steps->model;
	const uint64_t noticeable_ns = saturating_add(end_of(walk, walk->root), DISPATCH_NS);

	walk->marks[walk->root->index] = IS_MEMBER;
	walk->last = (struct process_end){ end_of(walk, walk->root), walk->root->index };
	for (uint32_t at = walk->root->index + 1; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);
		const struct process *parent = older_parent(process);

		if (!parent || !(walk->marks[parent->index] & IS_MEMBER) ||
		    is_in_simple_step(walk, parent))
			continue;
		const struct process_end process_end = { end_of(walk, process), at, parent->index };

		walk->marks[at] = IS_MEMBER;
		if (!walk->first_child[parent->index]++ && is_make(parent)) {
			walk->marks[parent->index] |= IS_MAKE;
			walk->makes++;
		}
		if (process_end.end_ns != UINT64_MAX &&
		    process_end.end_ns > MAX(walk->last.end_ns, noticeable_ns))
			walk->last = process_end;
		if (vector_push(&walk->members, process_end) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Sorts the members by parent, and turns the counts in `first_child` into positions. */
static int group_children(struct walk *walk)
{
	uint32_t count = 0;

	for (size_t at = 0; at < walk->steps->model->processes.count; at++) {
		const uint32_t children = walk->first_child[at];

		walk->first_child[at] = count;
		count += children;
	}
	walk->children = calloc((size_t)count + 1, sizeof(*walk->children));
	if (!walk->children)
		return -ENOMEM;
	VECTOR_FOR_EACH(member, &walk->members) {
		const uint32_t parent = member->parent;

		walk->children[walk->first_child[parent] + walk->children_left[parent]++] = *member;
		if (walk->makes > 1 && (walk->marks[parent] & IS_MAKE) &&
		    vector_push(&walk->jobs, *member) < 0)
			return -ENOMEM;
	}
	vector_sort(&walk->jobs, by_end);
	return 0;
}

/* Returns whether the process ended after that time or has been visited already. */
static bool is_ruled_out(const struct walk *walk, const struct process_end *process_end,
			 uint64_t time_ns)
{
	return process_end->end_ns > time_ns ||
	       (walk->marks[process_end->process] & (IS_ENTERED | IS_LEFT));
}

/* Returns the unvisited child that ended last at or before that time, or NULL. */
static const struct process_end *latest_child(struct walk *walk, const struct process *parent,
					      uint64_t time_ns)
{
	struct process_end *children = &walk->children[walk->first_child[parent->index]];
	uint32_t *left = &walk->children_left[parent->index];

	if (!(walk->marks[parent->index] & IS_SORTED))
		qsort(children, *left, sizeof(*children), by_end);
	walk->marks[parent->index] |= IS_SORTED;
	while (*left && is_ruled_out(walk, &children[*left - 1], time_ns))
		--*left;
	return *left ? &children[*left - 1] : NULL;
}

/*
 * If a make was idle, and started a job just as a job of another make ended, it was waiting for the
 * jobserver's slot. Returns that other job, or NULL.
 */
static const struct process_end *job_that_freed_slot(struct walk *walk, const struct process *make,
						     uint64_t idle_from_ns, uint64_t time_ns)
{
	const uint64_t idle_ns = saturating_sub(time_ns, idle_from_ns);
	const uint64_t busy_ns = saturating_add(process_cost(make, COUNTER_CPU_NS),
						process_cost(make, COUNTER_RUNQUEUE_NS));

	if (idle_ns <= DISPATCH_NS || idle_ns <= busy_ns)
		return NULL;
	while (walk->jobs.count && is_ruled_out(walk, vector_last(&walk->jobs), time_ns))
		walk->jobs.count--;
	const struct process_end *job = walk->jobs.count ? vector_last(&walk->jobs) : NULL;

	return job && time_ns - job->end_ns <= DISPATCH_NS ? job : NULL;
}

/* Adds the interval to the path, unless it is only a parent's brief pause between two children. */
static int add_link(struct walk *walk, const struct process *process, uint64_t from_ns,
		    uint64_t to_ns)
{
	const struct path_link link = { process, MAX(from_ns, walk->start_ns), to_ns };
	const uint64_t length_ns = saturating_sub(link.end_ns, link.start_ns);
	const uint64_t life_ns =
		saturating_sub(process->exit_info.end_ns ?: walk->end_ns, process->id.start_ns);

	if (!length_ns)
		return 0;
	if (length_ns < life_ns && process->children && !is_in_simple_step(walk, process) &&
	    length_ns < MAX(OWN_INTERVAL_NS, (walk->end_ns - walk->start_ns) / 100) &&
	    (length_ns < OWN_WORK_NS || length_ns < life_ns / 2))
		return 0;
	walk->path->length_ns += length_ns;
	return vector_push(&walk->path->links, link);
}

/*
 * Walks back from the last end. It goes down into the child that ended last, and up to the parent
 * when no such child is left. The links come out latest first.
 */
static int walk_back(struct walk *walk)
{
	struct process *const *processes = walk->steps->model->processes.items;
	const struct process *at = processes[walk->last.process];
	uint64_t time_ns = walk->last.end_ns;
	bool has_just_forked = false;

	while (at && !(walk->marks[at->index] & IS_LEFT) && time_ns > walk->start_ns) {
		const struct process_end *next = latest_child(walk, at, time_ns);
		uint64_t from_ns = next ? next->end_ns : MIN(at->id.start_ns, time_ns);

		if (has_just_forked && (walk->marks[at->index] & IS_MAKE))
			next = job_that_freed_slot(walk, at, from_ns, time_ns) ?: next;
		from_ns = next ? next->end_ns : from_ns;
		if (add_link(walk, at, from_ns, time_ns) < 0)
			return -ENOMEM;
		time_ns = from_ns;
		has_just_forked = !next;
		if (next) {
			at = processes[next->process];
			walk->marks[at->index] |= IS_ENTERED;
		} else {
			walk->marks[at->index] |= IS_LEFT;
			at = at == walk->root ? NULL : at->parent;
		}
	}
	return 0;
}

int critical_path_build(const struct steps *steps, const struct process *root, uint64_t start_ns,
			uint64_t end_ns, struct critical_path *path)
{
	const size_t count = steps->model->processes.count;
	CLEANUP(walk_done)
	struct walk walk = {
		.steps = steps,
		.root = root,
		.path = path,
		.start_ns = start_ns,
		.end_ns = MAX(start_ns, end_ns),
		.marks = calloc(count, sizeof(*walk.marks)),
		.first_child = calloc(count, sizeof(*walk.first_child)),
		.children_left = calloc(count, sizeof(*walk.children_left)),
	};

	*path = (struct critical_path){ .length_ns = 0 };
	if (!walk.marks || !walk.first_child || !walk.children_left || gather_members(&walk) < 0 ||
	    group_children(&walk) < 0 || walk_back(&walk) < 0)
		return -ENOMEM;
	for (size_t low = 0, high = path->links.count; low + 1 < high; low++, high--) {
		const struct path_link link = path->links.items[low];

		path->links.items[low] = path->links.items[high - 1];
		path->links.items[high - 1] = link;
	}
	return 0;
}
