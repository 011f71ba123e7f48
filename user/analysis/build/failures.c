#include "analysis/build/failures.h"

#include <signal.h>

#include "base/clock.h"

/* make can take this long to start the next line of a recipe, and the job is not over meanwhile. */
#define NEXT_LINE_NS (30 * NS_PER_MS)

enum failure_mark {
	IS_BLAMED = 1 << 0,	   /* its failure was passed up to the command */
	HAS_BLAMED_CHILD = 1 << 1, /* so it is not the origin */
	HAS_FAILED_CHILD = 1 << 2,
	KEEPS_GOING = 1 << 3, /* it is `make -k`, or descends from one */
};

/* A moment is the start or the end of a child whose parent failed. */
struct moment {
	const struct process *child;
	uint64_t time_ns;
	uint32_t parent_index;
	uint32_t running; /* the parent's living children, just after this moment */
	bool is_end;
	bool is_suspect; /* the end of a child that may have made its parent fail */
};

/* These commands answer a question by their status, or tidy up, so their failure is expected. */
static bool fails_routinely(const struct process *process)
{
	static const char *const names[] = { "test",  "[",	"expr",	 "grep",  "egrep", "fgrep",
					     "cmp",   "diff",	"which", "false", "rm",	   "rmdir",
					     "mkdir", "unlink", "ln",	 "kill" };

	if (process_signal(process) >= 0)
		return process_signal(process) == SIGPIPE;
	return is_named_any(process, names, ARRAY_SIZE(names));
}

/* Returns whether make's arguments include that option, in its short or long form. */
static bool has_make_option(const struct process *make, char letter, const char *long_name)
{
	struct bytes rest = image_args(make->image);

	for (struct bytes word; bytes_split(&rest, '\0', &word);) {
		if (bytes_is(word, long_name))
			return true;
		if (!word.length || word.data[0] != '-')
			continue;
		/* The letter can follow others, as in -sk, but not one that takes a value. */
		for (size_t at = 1; at < word.length && !strchr("-CEfIjlOoW", word.data[at]); at++)
			if (word.data[at] == letter)
				return true;
	}
	return false;
}

/* Returns the status as a shell gives it in $?. */
static int32_t shell_status(const struct process *process)
{
	return process_signal(process) >= 0 ? 128 + process_signal(process) :
					      process_exit_code(process);
}

static bool is_failure(const struct moment *moment)
{
	return moment->is_end && process_failed(moment->child);
}

/*
 * A script usually ends because of its last command. It may also tidy up first and then exit with
 * the status that it saved, so its latest failure counts if the two statuses are the same.
 */
static void suspect_in_script(const struct process *script, struct moment *moments, size_t count)
{
	bool has_gone_on = false;
	bool has_suspect = false;

	for (size_t at = count; at-- > 0;) {
		struct moment *moment = &moments[at];

		has_gone_on |= !moment->is_end;
		if (!is_failure(moment))
			continue;
		if (!has_gone_on) {
			moment->is_suspect = true;
			has_suspect |= !fails_routinely(moment->child);
		} else if (!fails_routinely(moment->child)) {
			moment->is_suspect =
				!has_suspect && shell_status(moment->child) == shell_status(script);
			return;
		}
	}
}

/*
 * Returns how many jobs make was running when the child of moments[end_at] ended, that one
 * included. It looks a little way back, to count recipes that were between two lines.
 */
static uint32_t jobs_at_end(const struct moment *moments, size_t end_at)
{
	enum {
		LOOK_BACK_MOMENTS = 64
	};
	const struct moment *end = &moments[end_at];
	uint32_t jobs = end->running + 1;

	for (size_t at = end_at; at > 0 && end_at - at < LOOK_BACK_MOMENTS; at--) {
		if (end->time_ns - moments[at].time_ns > NEXT_LINE_NS ||
		    (at < end_at && moments[at].child == end->child))
			break;
		jobs = MAX(jobs, moments[at - 1].running);
	}
	return jobs;
}

/*
 * After an error, make only finishes the recipes that it has begun, so it never again runs as many
 * jobs at once. If it does, it has ignored the error.
 */
static void suspect_in_make(struct moment *moments, size_t count)
{
	struct moment *latest = NULL;
	uint32_t most_later = 0;
	bool has_suspect = false;
	bool has_unusual_suspect = false;

	for (size_t at = count; at-- > 0;) {
		struct moment *moment = &moments[at];

		if (is_failure(moment)) {
			latest = latest ? latest : moment;
			moment->is_suspect = most_later < jobs_at_end(moments, at);
			has_suspect |= moment->is_suspect;
			has_unusual_suspect |=
				moment->is_suspect && !fails_routinely(moment->child);
		}
		most_later = MAX(most_later, moment->running);
	}
	for (size_t at = 0; has_unusual_suspect && at < count; at++)
		if (moments[at].is_suspect && fails_routinely(moments[at].child))
			moments[at].is_suspect = false;
	/* It was told to keep going in a way that its arguments do not show, such as MAKEFLAGS. */
	if (latest && !has_suspect)
		latest->is_suspect = true;
}

/*
 * Passes a parent's blame on to the children that may have caused its failure. `moments` are those
 * of one parent, in order of time.
 */
static void blame_children(uint8_t *marks, struct moment *moments, size_t count)
{
	const struct process *parent = moments[0].child->parent;
	uint8_t *parent_marks = &marks[parent->index];
	uint32_t running = 0;

	if (!(*parent_marks & IS_BLAMED))
		return;
	for (size_t at = 0; at < count; at++) {
		running = moments[at].is_end ? running - 1 : running + 1;
		moments[at].running = running;
	}
	if (is_make(parent) && has_make_option(parent, 'i', "--ignore-errors"))
		return;
	if (is_make(parent) && has_make_option(parent, 'k', "--keep-going"))
		*parent_marks |= KEEPS_GOING;
	if (!is_build_tool(parent))
		suspect_in_script(parent, moments, count);
	else if (is_make(parent) && !(*parent_marks & KEEPS_GOING))
		suspect_in_make(moments, count);
	else
		for (size_t at = 0; at < count; at++)
			moments[at].is_suspect = is_failure(&moments[at]);
	for (size_t at = 0; at < count; at++) {
		if (!moments[at].is_suspect)
			continue;
		marks[moments[at].child->index] |= IS_BLAMED | (*parent_marks & KEEPS_GOING);
		*parent_marks |= HAS_BLAMED_CHILD;
	}
}

static bool shares_step_with_parent(const struct steps *steps, const struct process *process)
{
	const struct process *parent = older_parent(process);

	return parent && step_of(steps, parent) &&
	       step_of(steps, parent) == step_of(steps, process);
}

/* Returns whether the process is a job that its failed parent may have been waiting for. */
static bool may_explain_parent(const struct steps *steps, const struct process *process)
{
	const struct process *parent = older_parent(process);

	if (!parent || !process_failed(parent) || !process->exit_info.end_ns ||
	    process->exit_info.end_ns < process->id.start_ns)
		return false;
	/* The parent went on to execute another program, and that is what failed. */
	if (parent->image && process->exit_info.end_ns < parent->image->start_ns)
		return false;
	return !shares_step_with_parent(steps, process) &&
	       !(is_build_tool(parent) && is_probe(steps, process));
}

static int by_parent_and_time(const void *left, const void *right)
{
	const struct moment *a = left;
	const struct moment *b = right;

	return COMPARE(a->parent_index, b->parent_index)	 ?:
		       COMPARE(a->time_ns, b->time_ns)		 ?:
		       COMPARE(a->child->index, b->child->index) ?:
								   COMPARE(a->is_end, b->is_end);
}

/*
 * Marks the root as blamed, and passes the blame down the tree. One pass is enough, since the
 * moments are sorted with parents before their children.
 */
static int blame_from(const struct steps *steps, const struct process *root, uint8_t *marks)
{
	CLEANUP_FREE struct moment *moments =
		calloc(2 * steps->model->processes.count, sizeof(*moments));
	size_t count = 0;

	if (!moments)
		return -ENOMEM;
	VECTOR_FOR_EACH(item, &steps->model->processes) {
		const struct process *child = *item;

		if (!may_explain_parent(steps, child))
			continue;
		moments[count++] =
			(struct moment){ child, child->id.start_ns, child->parent->index };
		moments[count++] = (struct moment){ child, child->exit_info.end_ns,
						    child->parent->index, .is_end = true };
	}
	qsort(moments, count, sizeof(*moments), by_parent_and_time);
	marks[root->index] = IS_BLAMED;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && moments[end].parent_index == moments[first].parent_index)
			end++;
		blame_children(marks, moments + first, end - first);
	}
	return 0;
}

/* The first error is the one that stopped the build, and later ones often follow from it. */
static int likelier_first(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;

	return COMPARE(fails_routinely(a), fails_routinely(b))		 ?:
		       COMPARE(a->exit_info.end_ns, b->exit_info.end_ns) ?:
		       COMPARE(a->index, b->index);
}

int failures_build(const struct steps *steps, const struct process *root, struct failures *failures)
{
	const struct model *model = steps->model;
	CLEANUP_FREE uint8_t *marks = calloc(model->processes.count + 1, sizeof(*marks));
	int result = marks ? 0 : -ENOMEM;

	*failures = (struct failures){ 0 };
	if (result == 0 && root && process_failed(root))
		result = blame_from(steps, root, marks);
	for (size_t at = model->processes.count; result == 0 && at-- > 0;) {
		const struct process *process = model_visit_back(model, at);

		if (!process_failed(process) || process->exit_info.end_ns < model->since_ns ||
		    process == root || shares_step_with_parent(steps, process))
			continue;
		if (older_parent(process))
			marks[process->parent->index] |= HAS_FAILED_CHILD;
		if ((marks[at] & IS_BLAMED) && !(marks[at] & HAS_BLAMED_CHILD))
			result = vector_push(&failures->causes, process);
		else if (!(marks[at] & (IS_BLAMED | HAS_FAILED_CHILD)))
			result = vector_push(&failures->others, process);
	}
	vector_sort(&failures->causes, likelier_first);
	return result;
}

void failures_done(struct failures *failures)
{
	vector_done(&failures->causes);
	vector_done(&failures->others);
}
