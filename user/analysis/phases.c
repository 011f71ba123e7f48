#include "analysis/phases.h"

#include "analysis/marks.h"

#define PHASE_MARK "phase"

static int add_phase(struct phases *phases, const struct series *series, size_t at)
{
	const struct series_entry *entry = series_entry(series, at);
	const struct label number = format_number(entry->number);
	const struct bytes name =
		series->type == SERIES_ENUM ? series_state_name(series, at) : bytes_of(number.text);
	const struct phase phase = { entry->time_ns, text_intern(&phases->names, name) };

	if (!phase.name)
		return -ENOMEM;
	if (vector_last(&phases->list)->from_ns == phase.from_ns)
		phases->list.count--;
	if (phases->list.count && vector_last(&phases->list)->name == phase.name)
		return 0;
	return vector_push(&phases->list, phase);
}

int phases_build(const struct model *model, struct phases *phases)
{
	CLEANUP(marks_done) struct marks marks = { 0 };
	int result = vector_push(&phases->list, (struct phase){ 0 });

	if (result == 0)
		result = marks_build(model, NULL, 0, &marks);
	VECTOR_FOR_EACH(series, &marks.all_series) {
		if (!bytes_is(buffer_bytes(&series->name), PHASE_MARK))
			continue;
		for (size_t at = 0; result == 0 && at < series_count(series); at++)
			result = add_phase(phases, series, at);
	}
	VECTOR_FOR_EACH(rejected, &marks.rejected)
		phases->rejected += bytes_is(text_bytes(rejected->mark->name), PHASE_MARK);
	return result;
}

void phases_done(struct phases *phases)
{
	vector_done(&phases->list);
	text_pool_done(&phases->names);
}

size_t phases_find(const struct phases *phases, uint64_t time_ns)
{
	size_t low = 0;

	for (size_t high = phases->list.count; high - low > 1;) {
		const size_t middle = low + (high - low) / 2;

		if (phases->list.items[middle].from_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}
