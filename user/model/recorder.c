#include "model/recorder.h"

#include <inttypes.h>
#include <math.h>

void recorder_begin(struct recorder *recorder, enum recorder_type type, enum recorder_source source,
		    uint64_t start_ns, uint64_t end_ns)
{
	*recorder = (struct recorder){ .name = recorder->name,
				       .type = type,
				       .source = source,
				       .states = recorder->states,
				       .start_ns = start_ns,
				       .end_ns = MAX(start_ns, end_ns),
				       .capacity = recorder->capacity,
				       .entries = recorder->entries };
	recorder->name.length = recorder->states.count = recorder->entries.count = 0;
}

void recorder_done(struct recorder *recorder)
{
	buffer_done(&recorder->name);
	vector_done(&recorder->states);
	vector_done(&recorder->entries);
}

static void drop_oldest(struct recorder *recorder)
{
	recorder->dropped++;
	if (++recorder->first < recorder->capacity)
		return;
	recorder->entries.count -= recorder->first;
	memmove(recorder->entries.items, recorder->entries.items + recorder->first,
		recorder->entries.count * sizeof(struct recorder_entry));
	recorder->first = 0;
}

static int add_entry(struct recorder *recorder, struct recorder_entry entry)
{
	if (entry.time_ns > recorder->end_ns)
		return 0;
	if (recorder->is_carried && entry.time_ns <= recorder->start_ns)
		recorder->entries.count = 0;
	const size_t count = recorder_count(recorder);
	const uint64_t earliest_ns =
		count ? recorder_entry(recorder, count - 1)->time_ns : recorder->start_ns;

	recorder->is_carried = !count && entry.time_ns < earliest_ns;
	entry.time_ns = MAX(entry.time_ns, earliest_ns);
	if (count && count == recorder->capacity)
		drop_oldest(recorder);
	return vector_push(&recorder->entries, entry);
}

int recorder_add_state(struct recorder *recorder, uint64_t time_ns, uint32_t state)
{
	return add_entry(recorder, (struct recorder_entry){ time_ns, .state = state });
}

int recorder_add_number(struct recorder *recorder, uint64_t time_ns, long double number)
{
	return add_entry(recorder, (struct recorder_entry){ time_ns, .number = number });
}

const char *recorder_type_name(enum recorder_type type)
{
	return type == RECORDER_ENUM ? "enum" : "numeric";
}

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

bool recorder_name_is_reserved(struct bytes name)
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
	/* strtod() alone would take "nan", "infinity", hexadecimal and leading spaces. */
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
