#include "analysis/marks.h"

#include "model/mark.h"

/* The series that is being filled, and what its earlier marks have decided. */
struct builder {
	const struct model *model;
	bool *is_member; /* by process index; NULL for all */
	struct series series;
	struct hash_set names; /* holds each state's index plus 1, by name */
	bool has_type;
	bool has_declared_states;
	struct mark_meaning meaning;
};

static void builder_done(struct builder *builder)
{
	hash_set_done(&builder->names);
	series_done(&builder->series);
	mark_meaning_done(&builder->meaning);
	free(builder->is_member);
}

struct state_key {
	const struct series_state *states;
	struct bytes name;
};

static bool has_name(const void *position, const void *wanted)
{
	const struct state_key *key = wanted;

	return bytes_equal(key->states[(uintptr_t)position - 1].name, key->name);
}

static const struct series_state *find_state(const struct builder *builder, struct bytes name)
{
	const struct state_key key = { builder->series.states.items, name };
	const void *position = hash_set_find(&builder->names, hash_bytes(name), has_name, &key);

	return position ? &key.states[(uintptr_t)position - 1] : NULL;
}

static int add_state(struct builder *builder, struct series_state state)
{
	if (vector_push(&builder->series.states, state) < 0)
		return -ENOMEM;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return hash_set_add(&builder->names, hash_bytes(state.name),
			    (void *)builder->series.states.count);
}

/*
 * Returns whether the current mark's list of states fits the known ones. States that were numbered
 * as they appeared may be the beginning of a list that is declared later.
 */
static bool declaration_agrees(const struct builder *builder)
{
	const size_t known = builder->series.states.count;
	const size_t declared = builder->meaning.states.count;

	if (declared < known || (builder->has_declared_states && declared > known))
		return false;
	for (size_t at = 0; at < known; at++) {
		const struct series_state *old = &builder->series.states.items[at];
		const struct series_state *new = &builder->meaning.states.items[at];

		if (old->number != new->number || !bytes_equal(old->name, new->name))
			return false;
	}
	return true;
}

/* Finds the state that a mark's value names, and adds it if the series has no declared list. */
static int resolve_state(struct builder *builder, struct bytes value, uint32_t *ret_state,
			 const char **ret_problem)
{
	struct series *series = &builder->series;
	const struct mark_meaning *meaning = &builder->meaning;

	if (meaning->states.count && !declaration_agrees(builder)) {
		*ret_problem = "its states differ from the earlier ones";
		return -EINVAL;
	}
	builder->has_declared_states |= meaning->states.count > 0;
	while (series->states.count < meaning->states.count)
		if (add_state(builder, meaning->states.items[series->states.count]) < 0)
			return -ENOMEM;
	const struct series_state *state = find_state(builder, value);

	if (!state && builder->has_declared_states)
		state = find_numbered_state(series->states.items, series->states.count, value);
	*ret_state =
		(uint32_t)(state ? (size_t)(state - series->states.items) : series->states.count);
	if (state)
		return 0;
	if (!builder->has_declared_states && meaning->type == SERIES_ENUM)
		return add_state(builder, (struct series_state){ value, *ret_state });
	*ret_problem = builder->has_declared_states ?
			       "the value is not among the states that were declared" :
			       "it is a number, and earlier marks made an enum";
	return -EINVAL;
}

/* Checks a mark against a numeric series, and keeps the first units and range that are given. */
static int check_number(struct builder *builder, struct bytes units, const char **ret_problem)
{
	struct series *series = &builder->series;

	if (builder->meaning.type != SERIES_NUMERIC) {
		*ret_problem = "it is an enum, and earlier marks made a number";
		return -EINVAL;
	}
	if (units.length && series->units.length && !bytes_equal(units, series->units)) {
		*ret_problem = "its units differ from the earlier ones";
		return -EINVAL;
	}
	if (units.length)
		series->units = units;
	if (!series->range.is_set)
		series->range = builder->meaning.range;
	return 0;
}

static bool is_wanted(const struct builder *builder, const struct mark *mark)
{
	if (!builder->is_member)
		return true;
	const struct process *process = model_find(builder->model, mark->process);

	return process && builder->is_member[process->index];
}

/* Returns 0, -ENOMEM, or another error with the reason for rejecting the mark in `ret_problem`. */
static int add_mark(struct builder *builder, const struct mark *mark, const char **ret_problem)
{
	const struct mark_event text = { text_bytes(mark->name), text_bytes(mark->value),
					 text_bytes(mark->states), text_bytes(mark->units),
					 text_bytes(mark->range) };
	struct series *series = &builder->series;
	int result = mark_read(&text, &builder->meaning, ret_problem);
	uint32_t state = 0;

	if (result < 0)
		return result;
	if (!builder->has_type)
		series->type = builder->meaning.type;
	builder->has_type = true;
	if (series->type == SERIES_ENUM && (text.units.length || text.range.length)) {
		*ret_problem = "it is a number, and earlier marks made an enum";
		return -EINVAL;
	}
	result = series->type == SERIES_ENUM ?
			 resolve_state(builder, text.value, &state, ret_problem) :
			 check_number(builder, text.units, ret_problem);
	if (result < 0 || !is_wanted(builder, mark))
		return result;
	return series->type == SERIES_ENUM ?
		       series_add_state(series, mark->time_ns, state) :
		       series_add_number(series, mark->time_ns, builder->meaning.number);
}

static int add_series(struct builder *builder, const struct mark *const *same_name, size_t count,
		      struct marks *marks)
{
	struct series *series = &builder->series;

	hash_set_done(&builder->names);
	builder->has_type = builder->has_declared_states = false;
	series_begin(series, SERIES_ENUM, SOURCE_MARK, model_start_ns(builder->model),
		     model_end_ns(builder->model));
	buffer_add_bytes(&series->name, text_bytes(same_name[0]->name));
	for (size_t at = 0; at < count; at++) {
		struct rejected_mark rejected = { same_name[at] };
		const int result = add_mark(builder, same_name[at], &rejected.problem);

		if (result == -ENOMEM ||
		    (result < 0 && vector_push(&marks->rejected, rejected) < 0))
			return -ENOMEM;
	}
	if (!series_count(series))
		return 0;
	if (series->name.failed || vector_push(&marks->all_series, *series) < 0)
		return -ENOMEM;
	*series = (struct series){ .capacity = series->capacity };
	return 0;
}

static int by_name_then_time(const void *left, const void *right)
{
	const struct mark *a = *(const struct mark *const *)left;
	const struct mark *b = *(const struct mark *const *)right;

	if (a->name != b->name)
		return bytes_compare(text_bytes(a->name), text_bytes(b->name));
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a, b);
}

int marks_build(const struct model *model, const struct subtree *tree, uint64_t capacity,
		struct marks *marks)
{
	CLEANUP(builder_done) struct builder builder = { model, .series.capacity = capacity };
	const size_t count = model->marks.count;
	CLEANUP_FREE const struct mark **sorted = calloc(count + 1, sizeof(const struct mark *));

	if (tree)
		builder.is_member = calloc(model->processes.count + 1, sizeof(bool));
	if (!sorted || (tree && !builder.is_member))
		return -ENOMEM;
	for (size_t at = 0; tree && at < tree->nodes.count; at++)
		builder.is_member[tree->nodes.items[at].process->index] = true;
	for (size_t at = 0; at < count; at++)
		sorted[at] = &model->marks.items[at];
	qsort(sorted, count, sizeof(const struct mark *), by_name_then_time);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end]->name == sorted[first]->name)
			end++;
		if (add_series(&builder, sorted + first, end - first, marks) < 0)
			return -ENOMEM;
	}
	return 0;
}

void marks_done(struct marks *marks)
{
	VECTOR_FOR_EACH(series, &marks->all_series)
		series_done(series);
	vector_done(&marks->all_series);
	vector_done(&marks->rejected);
}
