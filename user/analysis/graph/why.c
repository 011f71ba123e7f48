#include "analysis/graph/why.h"

#include "analysis/graph/match.h"
#include "base/numbering.h"
#include "base/paths.h"

struct comparison {
	struct why *why;
	const struct graph *old;
	uint32_t *matches;
	uint32_t *made_for; /* by new file: the latest step that wrote it or has an edge for it,
			       plus 1 */
	bool *was_missing; /* by new file: this build created it under the name that it still has */
	struct hash_set old_inputs; /* the versions that the matching step read, by path */
	struct numbering cause_numbers;
	VECTOR(struct node_item) roots; /* a cause's number, and a step that it made run */
	struct node_lists steps_of_causes;
	struct dependents dependents;
	struct buffer text;
};

static void comparison_done(struct comparison *comparison)
{
	free(comparison->matches);
	free(comparison->made_for);
	free(comparison->was_missing);
	hash_set_done(&comparison->old_inputs);
	numbering_done(&comparison->cause_numbers);
	vector_done(&comparison->roots);
	node_lists_done(&comparison->steps_of_causes);
	dependents_done(&comparison->dependents);
	buffer_done(&comparison->text);
}

static bool has_path(const void *item, const void *key)
{
	return bytes_equal(text_bytes(((const struct file_version *)item)->path),
			   text_bytes(((const struct file_version *)key)->path));
}

static bool is_same_version(const void *item, const void *key)
{
	const struct file_version *a = item;
	const struct file_version *b = key;

	return a->modified_unix_ns == b->modified_unix_ns && a->size_bytes == b->size_bytes &&
	       has_path(a, b);
}

static bool has_same_size(const void *item, const void *key)
{
	return ((const struct file_version *)item)->size_bytes ==
		       ((const struct file_version *)key)->size_bytes &&
	       has_path(item, key);
}

static bool is_removed(const struct comparison *comparison, const struct file_version *version)
{
	return comparison->why->graph->model->files.files.items[version->file].is_removed;
}

static int list_old_inputs(struct comparison *comparison, uint32_t old_step)
{
	struct file_version *versions = comparison->old->model->files.versions.items;

	hash_set_done(&comparison->old_inputs);
	if (old_step == NO_INDEX)
		return 0;
	FOR_EACH_INDEX(read, &comparison->old->reads, old_step)
		if (hash_set_add(&comparison->old_inputs,
				 hash_bytes(text_bytes(versions[*read].path)),
				 &versions[*read]) < 0)
			return -ENOMEM;
	return 0;
}

/* These choose among the files that a step read, and that the build itself did not make. */
typedef bool input_test(const struct comparison *comparison, const struct file_version *version);

static bool differs_from_old_input(const struct comparison *comparison,
				   const struct file_version *version)
{
	const uint64_t hash = hash_bytes(text_bytes(version->path));

	/* A temporary file, such as a response file, has a new time in every build. */
	return hash_set_find(&comparison->old_inputs, hash, has_path, version) &&
	       !hash_set_find(&comparison->old_inputs, hash,
			      is_removed(comparison, version) ? has_same_size : is_same_version,
			      version);
}

static bool was_not_read_before(const struct comparison *comparison,
				const struct file_version *version)
{
	return !is_removed(comparison, version) &&
	       !hash_set_find(&comparison->old_inputs, hash_bytes(text_bytes(version->path)),
			      has_path, version);
}

static bool is_newer_than_old_build(const struct comparison *comparison,
				    const struct file_version *version)
{
	const struct model *old = comparison->old->model;

	return version->modified_unix_ns > model_unix_ns(old, model_end_ns(old)) &&
	       was_not_read_before(comparison, version);
}

static int add_inputs(struct comparison *comparison, uint32_t step, input_test *has_changed)
{
	const struct graph *graph = comparison->why->graph;
	const struct file_log *log = &graph->model->files;

	FOR_EACH_INDEX(read, &graph->reads, step) {
		const struct file_version *version = &log->versions.items[*read];

		if (comparison->made_for[version->file] == step + 1 ||
		    is_cache_file(text_bytes(version->path)) || !has_changed(comparison, version))
			continue;
		comparison->made_for[version->file] = step + 1;
		if (vector_push(&comparison->why->files, version->path) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Adds the files that other steps made for this one. */
static int add_rebuilt_inputs(struct comparison *comparison, uint32_t step)
{
	struct why *why = comparison->why;
	const struct graph_node *node = &why->graph->nodes.items[step];

	for (uint32_t at = 0; at < node->edge_count; at++) {
		const struct graph_edge *edge = &edges_to(why->graph, node)[at];

		if (edge->kind != EDGE_FILE || comparison->made_for[edge->file] == step + 1)
			continue;
		comparison->made_for[edge->file] = step + 1;
		if (vector_push(&why->files, edge->path) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Causes with one text are the same cause, and the first step gives it its reason. */
static int add_root(struct comparison *comparison, uint32_t step, struct rerun_cause root,
		    struct bytes bytes)
{
	struct why *why = comparison->why;

	if (is_bookkeeping(why->graph->nodes.items[step].main_process))
		return 0;
	root.text = text_intern(&why->texts, bytes);
	const int64_t cause =
		root.text ? numbering_get(&comparison->cause_numbers, root.text) : -ENOMEM;

	if (cause < 0 ||
	    (cause == (int64_t)why->causes.count && vector_push(&why->causes, root) < 0))
		return -ENOMEM;
	return vector_push(&comparison->roots, (struct node_item){ (uint32_t)cause, step });
}

/* Fills the rerun's files, and returns how many of them changed outside the build, or -ENOMEM. */
static int64_t find_files(struct comparison *comparison, uint32_t step, struct rerun *rerun)
{
	struct why *why = comparison->why;
	const size_t first = why->files.count;

	if (add_rebuilt_inputs(comparison, step) < 0 ||
	    list_old_inputs(comparison, comparison->matches[step]) < 0)
		return -ENOMEM;
	const size_t rebuilt_end = why->files.count;

	FOR_EACH_INDEX(file, &why->graph->writes, step)
		comparison->made_for[*file] = step + 1;
	if (add_inputs(comparison, step, differs_from_old_input) < 0)
		return -ENOMEM;
	/*
	 * A file that it did not read before counts only if nothing else explains the step, and if
	 * it is new or has taken another's place.
	 */
	const bool reads_as_many =
		comparison->old_inputs.count == list_length(&why->graph->reads, step);

	if (why->files.count == first && !rerun->arguments &&
	    add_inputs(comparison, step,
		       reads_as_many ? was_not_read_before : is_newer_than_old_build) < 0)
		return -ENOMEM;
	rerun->first_file = (uint32_t)(why->files.count > rebuilt_end ? rebuilt_end : first);
	rerun->file_count = (uint32_t)why->files.count - rerun->first_file;
	return (int64_t)(why->files.count - rebuilt_end);
}

/* With `ar r $@ $?`, the command lists just the members that were rebuilt. */
static bool archives_rebuilt_files(const struct graph *graph, const struct graph_node *step)
{
	const struct bytes program = process_name(step->main_process);

	for (uint32_t at = 0; at < step->edge_count; at++)
		if (edges_to(graph, step)[at].kind == EDGE_FILE)
			return bytes_is(program, "ar") || bytes_end_with(program, bytes_of("-ar"));
	return false;
}

static int compare_commands(struct comparison *comparison, uint32_t step, struct rerun *rerun)
{
	const uint32_t old = comparison->matches[step];

	if (old == NO_INDEX || has_same_command(&comparison->old->nodes.items[old], rerun->step) ||
	    archives_rebuilt_files(comparison->why->graph, rerun->step))
		return 0;
	comparison->text.length = 0;
	describe_command_change(&comparison->text, &comparison->old->nodes.items[old], rerun->step);
	rerun->arguments = text_intern(&comparison->why->texts, buffer_bytes(&comparison->text));
	if (!rerun->arguments || comparison->text.failed)
		return -ENOMEM;
	return add_root(comparison, step, (struct rerun_cause){ RERUN_COMMAND_CHANGED },
			text_bytes(rerun->arguments));
}

/* Returns a file that the step had to create again, since the old build had left it, or NULL. */
static const struct text *find_missing_output(const struct comparison *comparison, uint32_t step)
{
	const struct graph *graph = comparison->why->graph;

	FOR_EACH_INDEX(written, &graph->writes, step) {
		const struct text *path = graph->model->files.files.items[*written].path;

		if (!comparison->was_missing[*written])
			continue;
		FOR_EACH_INDEX(before, &comparison->old->writes, comparison->matches[step]) {
			const struct file *old =
				&comparison->old->model->files.files.items[*before];

			if (!old->is_removed &&
			    bytes_equal(text_bytes(old->path), text_bytes(path)))
				return path;
		}
	}
	return NULL;
}

static enum rerun_reason reason_of(const struct rerun *rerun, bool is_new, bool has_changed_input)
{
	if (is_new)
		return RERUN_NEW;
	if (rerun->arguments)
		return RERUN_COMMAND_CHANGED;
	if (has_changed_input)
		return RERUN_INPUT_CHANGED;
	return rerun->file_count ? RERUN_DEPENDENCY_REBUILT : RERUN_NOTHING_CHANGED;
}

static int explain_step(struct comparison *comparison, uint32_t step)
{
	struct why *why = comparison->why;
	struct rerun rerun = { &why->graph->nodes.items[step] };

	if (compare_commands(comparison, step, &rerun) < 0)
		return -ENOMEM;
	const int64_t changed = find_files(comparison, step, &rerun);

	if (changed < 0)
		return -ENOMEM;
	rerun.reason = reason_of(&rerun, comparison->matches[step] == NO_INDEX, changed > 0);
	if (rerun.reason == RERUN_NOTHING_CHANGED)
		rerun.missing_output = find_missing_output(comparison, step);
	if (rerun.missing_output)
		rerun.reason = RERUN_OUTPUT_MISSING;
	for (int64_t at = 0; at < changed; at++)
		if (add_root(comparison, step, (struct rerun_cause){ RERUN_INPUT_CHANGED },
			     text_bytes(why->files.items[rerun.first_file + at])) < 0)
			return -ENOMEM;
	/* A step that ran without a reason is itself the cause of those that read its output. */
	if (!rerun.arguments && !rerun.file_count &&
	    (rerun.reason != RERUN_NOTHING_CHANGED ||
	     list_length(&comparison->dependents.readers, step)) &&
	    add_root(comparison, step,
		     (struct rerun_cause){ rerun.reason, .missing_output = rerun.missing_output },
		     node_target(why->graph, rerun.step)) < 0)
		return -ENOMEM;
	struct rebuild *sum = is_bookkeeping(rerun.step->main_process) ?
				      &why->bookkeeping :
				      &why->by_reason[rerun.reason];

	sum->steps++;
	sum->cpu_ns = saturating_add(sum->cpu_ns, rerun.step->cpu_ns);
	return vector_push(&why->reruns, rerun);
}

static int costliest_first(const void *left, const void *right)
{
	const struct rerun_cause *a = left;
	const struct rerun_cause *b = right;
	const int by_cost = COMPARE(b->rebuild.cpu_ns, a->rebuild.cpu_ns);

	return by_cost ? by_cost : bytes_compare(text_bytes(a->text), text_bytes(b->text));
}

static int costliest_step_first(const void *left, const void *right)
{
	const struct graph_node *a = ((const struct rerun *)left)->step;
	const struct graph_node *b = ((const struct rerun *)right)->step;

	return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a, b);
}

int why_build(const struct graph *old, const struct graph *new, struct why *why)
{
	const struct file_log *log = &new->model->files;
	CLEANUP(comparison_done)
	struct comparison comparison = { why, old, match_steps(old, new),
					 calloc(log->files.count + 1, sizeof(uint32_t)),
					 calloc(log->files.count + 1, sizeof(bool)) };

	*why = (struct why){ new, old->is_partial || new->is_partial };
	if (!comparison.matches || !comparison.made_for || !comparison.was_missing ||
	    dependents_begin(&comparison.dependents, new) < 0)
		return -ENOMEM;
	VECTOR_FOR_EACH(write, &log->writes) {
		const struct file *file = &log->files.items[write->file];

		comparison.was_missing[write->file] |=
			write->was_missing && !file->is_removed &&
			bytes_equal(text_bytes(file->path), text_bytes(write->path));
	}
	for (uint32_t at = 0; at < new->nodes.count; at++)
		if (new->nodes.items[at].kind == NODE_STEP && explain_step(&comparison, at) < 0)
			return -ENOMEM;
	if (node_lists_build(&comparison.steps_of_causes, why->causes.count, comparison.roots.items,
			     comparison.roots.count, new->nodes.count) < 0)
		return -ENOMEM;
	for (uint32_t at = 0; at < why->causes.count; at++)
		if (dependents_sum(&comparison.dependents, &comparison.steps_of_causes, at,
				   &why->causes.items[at].rebuild) < 0)
			return -ENOMEM;
	vector_sort(&why->causes, costliest_first);
	vector_sort(&why->reruns, costliest_step_first);
	return 0;
}

void why_done(struct why *why)
{
	vector_done(&why->reruns);
	vector_done(&why->files);
	vector_done(&why->causes);
	text_pool_done(&why->texts);
}
