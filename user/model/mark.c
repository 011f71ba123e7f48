#include "model/mark.h"

static int by_name(const void *left, const void *right)
{
	return bytes_compare(((const struct series_state *)left)->name,
			     ((const struct series_state *)right)->name);
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct series_state *)left)->number,
		       ((const struct series_state *)right)->number);
}

const struct series_state *find_numbered_state(const struct series_state *states, size_t count,
					       struct bytes text)
{
	long double number;

	if (!count || !parse_number(text, &number) || !number_is_integer(number))
		return NULL;
	return bsearch(&(struct series_state){ .number = (int64_t)number }, states, count,
		       sizeof(*states), by_number);
}

static int refuse(const char **ret_problem, const char *problem)
{
	*ret_problem = problem;
	return -EINVAL;
}

static bool sort_and_find_duplicates(struct mark_meaning *meaning,
				     int (*compare)(const void *, const void *))
{
	vector_sort(&meaning->states, compare);
	for (size_t at = 1; at < meaning->states.count; at++)
		if (!compare(&meaning->states.items[at - 1], &meaning->states.items[at]))
			return true;
	return false;
}

/* Parses a list such as "off=0,on=1", and checks that the mark's value is one of those states. */
static int read_states(const struct mark_event *mark, struct mark_meaning *meaning,
		       const char **ret_problem)
{
	struct bytes rest = mark->states;
	bool is_named = false;

	for (struct bytes pair, name; bytes_split(&rest, ',', &pair);) {
		long double number;

		if (!bytes_split(&pair, '=', &name) || !name.length ||
		    !parse_number(pair, &number) || !number_is_integer(number))
			return refuse(ret_problem,
				      "--states takes names and whole numbers, such as off=0,on=1");
		if (vector_push(&meaning->states, (struct series_state){ name, (int64_t)number }) <
		    0)
			return -ENOMEM;
		is_named |= bytes_equal(name, mark->value);
	}
	if (sort_and_find_duplicates(meaning, by_name) ||
	    sort_and_find_duplicates(meaning, by_number))
		return refuse(ret_problem, "--states has a name or a number twice");
	if (!is_named &&
	    !find_numbered_state(meaning->states.items, meaning->states.count, mark->value))
		return refuse(ret_problem, "the value is not among its --states");
	return 0;
}

static bool read_range(struct bytes text, struct series_range *range)
{
	struct bytes least;

	range->is_set = bytes_split(&text, ':', &least) && parse_number(least, &range->min) &&
			parse_number(text, &range->max) && range->min <= range->max;
	return range->is_set;
}

int mark_read(const struct mark_event *mark, struct mark_meaning *meaning, const char **ret_problem)
{
	const bool has_scale = mark->units.length || mark->range.length;
	const bool is_number = parse_number(mark->value, &meaning->number);

	meaning->type = is_number && !mark->states.length ? SERIES_NUMERIC : SERIES_ENUM;
	meaning->states.count = 0;
	meaning->range.is_set = false;
	if (!mark->name.length || !mark->value.length)
		return refuse(ret_problem, "a name or a value cannot be empty");
	if (series_name_is_reserved(mark->name))
		return refuse(ret_problem, "the name clashes with ptally's own recorders");
	if (has_scale && mark->states.length)
		return refuse(ret_problem, "--states cannot go with --units or --range");
	if (has_scale && !is_number)
		return refuse(ret_problem, "--units and --range need a value that is a number");
	if (mark->range.length && !read_range(mark->range, &meaning->range))
		return refuse(ret_problem,
			      "--range takes MIN:MAX, the smaller first, such as 0:100");
	return mark->states.length ? read_states(mark, meaning, ret_problem) : 0;
}

void mark_meaning_done(struct mark_meaning *meaning)
{
	vector_done(&meaning->states);
}
