#include "serve/series_table.h"

static bool has_labels(const void *row, const void *labels)
{
	return !strcmp(((const struct series_row *)row)->labels, labels);
}

static struct series_row *find_row(const struct series_table *table, const char *labels)
{
	return hash_set_find(&table->by_labels, hash_bytes(bytes_of(labels)), has_labels, labels);
}

static struct series_row *add_row(struct series_table *table, const char *labels)
{
	const size_t size_bytes = strlen(labels) + 1;
	CLEANUP_FREE struct series_row *row = calloc(1, sizeof(*row) + size_bytes);

	if (!row || vector_reserve(&table->rows, table->rows.count + 1) < 0)
		return NULL;
	memcpy(row->labels, labels, size_bytes);
	if (hash_set_add(&table->by_labels, hash_bytes(bytes_of(labels)), row) < 0)
		return NULL;
	return table->rows.items[table->rows.count++] = MOVE_POINTER(row);
}

struct series_row *series_table_find(struct series_table *table)
{
	return find_row(table, buffer_string(&table->labels));
}

struct series_row *series_table_get(struct series_table *table, size_t limit, const char *other,
				    uint64_t time_ns)
{
	const char *labels = buffer_string(&table->labels);

	if (table->labels.failed)
		return NULL;
	if (table->rows.count >= limit && !find_row(table, labels))
		labels = other;
	struct series_row *row = find_row(table, labels) ?: add_row(table, labels);

	if (row)
		row->active_ns = time_ns;
	return row;
}

void series_table_expire(struct series_table *table, uint64_t before_ns)
{
	size_t kept = 0;

	for (size_t at = 0; at < table->rows.count; at++) {
		struct series_row *row = table->rows.items[at];

		if (row->active_ns >= before_ns) {
			table->rows.items[kept++] = row;
			continue;
		}
		hash_set_remove(&table->by_labels, hash_bytes(bytes_of(row->labels)), row);
		free(row);
	}
	table->rows.count = kept;
}

void series_table_done(struct series_table *table)
{
	VECTOR_FOR_EACH(row, &table->rows)
		free(*row);
	vector_done(&table->rows);
	hash_set_done(&table->by_labels);
	buffer_done(&table->labels);
}
