#include "analysis/phases.h"

static int by_time(const void *left, const void *right)
{
	const struct phase *a = left;
	const struct phase *b = right;

	return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->arrival, b->arrival);
}

int phases_build(const struct model *model, struct phases *phases)
{
	size_t kept = 0;

	if (vector_push(&phases->list, (struct phase){ 0 }) < 0)
		return -ENOMEM;
	VECTOR_FOR_EACH(mark, &model->marks)
	{
		const struct phase phase = { mark->time_ns, mark->value, phases->list.count };

		if (bytes_is(text_bytes(mark->name), "phase") &&
		    vector_push(&phases->list, phase) < 0)
			return -ENOMEM;
	}
	vector_sort(&phases->list, by_time);
	VECTOR_FOR_EACH(phase, &phases->list)
	{
		if (kept && phases->list.items[kept - 1].from_ns == phase->from_ns)
			kept--;
		if (!kept || phases->list.items[kept - 1].name != phase->name)
			phases->list.items[kept++] = *phase;
	}
	phases->list.count = kept;
	return 0;
}

void phases_done(struct phases *phases)
{
	vector_done(&phases->list);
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
