#include "model/series.h"

#include <inttypes.h>
#include <math.h>

void series_begin(struct series *series, enum series_type type, enum series_source source,
		  uint64_t start_ns, uint64_t end_ns)
{
	*series = (struct series){ .name = series->name,
				   .type = type,
				   .source = source,
				   .states = series->states,
				   .start_ns = start_ns,
				   .end_ns = MAX(start_ns, end_ns),
				   .capacity = series->capacity,
				   .entries = series->entries };
	series->name.length = series->states.count = series->entries.count = 0;
}

void series_done(struct series *series)
{
	buffer_done(&series->name);
	vector_done(&series->states);
	vector_done(&series->entries);
}

/*
 * Drops the oldest entry. The array is compacted only once in `capacity` calls, to keep this cheap.
 */
static void drop_oldest(struct series *series)
{
	series->dropped++;
	if (++series->first < series->capacity)
		return;
	series->entries.count -= series->first;
	memmove(series->entries.items, series->entries.items + series->first,
		series->entries.count * sizeof(struct series_entry));
	series->first = 0;
}

static int add_entry(struct series *series, struct series_entry entry)
{
	if (entry.time_ns > series->end_ns)
		return 0;
	if (series->has_only_earlier_entry && entry.time_ns <= series->start_ns)
		series->entries.count = 0;
	const size_t count = series_count(series);
	const uint64_t earliest_ns =
		count ? series_entry(series, count - 1)->time_ns : series->start_ns;

	series->has_only_earlier_entry = !count && entry.time_ns < earliest_ns;
	entry.time_ns = MAX(entry.time_ns, earliest_ns);
	if (count && count == series->capacity)
		drop_oldest(series);
	return vector_push(&series->entries, entry);
}

int series_add_state(struct series *series, uint64_t time_ns, uint32_t state)
{
	return add_entry(series, (struct series_entry){ time_ns, .state = state });
}

int series_add_number(struct series *series, uint64_t time_ns, long double number)
{
	return add_entry(series, (struct series_entry){ time_ns, .number = number });
}

const char *series_type_name(enum series_type type)
{
	return type == SERIES_ENUM ? "enum" : "numeric";
}

/* Skips one or more digits and the separator after them. Returns false if they are not there. */
static bool skip_digits_then(struct bytes *rest, char separator)
{
	size_t at = 0;

	while (at < rest->length && rest->data[at] >= '0' && rest->data[at] <= '9')
		at++;
	if (!at || at == rest->length || rest->data[at] != separator)
		return false;
	*rest = (struct bytes){ rest->data + at + 1, rest->length - at - 1 };
	return true;
}

bool series_name_is_reserved(struct bytes name)
{
	return bytes_start_with(name, bytes_of("all/tree_")) ||
	       (skip_digits_then(&name, '@') && skip_digits_then(&name, '/'));
}

bool parse_number(struct bytes text, long double *ret_number)
{
	char digits[128] = { 0 };
	char *end;

	if (!text.length || text.length >= sizeof(digits))
		return false;
	memcpy(digits, text.data, text.length);
	/* Check the characters first: strtod() also accepts "nan", "infinity", hex and spaces. */
	if (strspn(digits, "0123456789+-.eE") != text.length)
		return false;
	const double rounded = strtod(digits, &end);
	const long double exact = strtold(digits, NULL);

	if (*end || !isfinite(rounded))
		return false;
	*ret_number = number_is_integer(exact) ? exact : rounded;
	return true;
}

bool number_is_integer(long double number)
{
	return number >= -0x1p63L && number < 0x1p63L && (long double)(int64_t)number == number;
}

struct label format_number(long double number)
{
	struct label label;

	if (number_is_integer(number)) {
		(void)snprintf(label.text, sizeof(label.text), "%" PRId64, (int64_t)number);
		return label;
	}
	for (int digits = 15; digits <= 17; digits++) {
		(void)snprintf(label.text, sizeof(label.text), "%.*g", digits, (double)number);
		if (strtod(label.text, NULL) == (double)number)
			break;
	}
	return label;
}
