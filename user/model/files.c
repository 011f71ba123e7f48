/* Gathers the events of --files, and makes the model's file log from them at the end. */
#include "model/internal.h"

static struct file_step *add_step(struct model *model, struct file_step step, struct bytes path)
{
	struct file_steps *steps = &ingest_of(model)->file_steps;
	struct file_step *kept = arena_alloc(&steps->memory, sizeof(*kept));

	step.arrival = (uint32_t)steps->all.count;
	step.path = text_intern(&model->texts, path);
	if (!kept || !step.path || steps->all.count == UINT32_MAX ||
	    vector_push(&steps->all, kept) < 0)
		return NULL;
	*kept = step;
	return kept;
}

static bool is_same_version(const void *item, const void *key)
{
	const struct file_step *step = item;
	const uint64_t *serial_and_time = key;

	return step->serial == serial_and_time[0] && step->time_ns == serial_and_time[1];
}

/* Each capture of a store numbers its versions from 0, so their times tell them apart. */
static const struct file_step *get_version(struct model *model, const struct read_version *version,
					   uint64_t shift_ns)
{
	struct hash_set *versions = &ingest_of(model)->file_steps.versions;
	const uint64_t key[] = { version->serial, saturating_add(version->seen_ns, shift_ns) };
	const uint64_t hash = hash_pair(key[0], key[1]);
	struct file_step *step = hash_set_find(versions, hash, is_same_version, key);

	if (step)
		return step;
	step = add_step(model,
			(struct file_step){ .kind = EVENT_READS,
					    .root = version->root,
					    .time_ns = key[1],
					    .identity = version->identity,
					    .serial = version->serial,
					    .modified_unix_ns = version->modified_unix_ns,
					    .size_bytes = version->size_bytes },
			version->path);
	return step && hash_set_add(versions, hash, step) == 0 ? step : NULL;
}

static int add_reads(struct model *model, const struct event *event)
{
	const struct reads_event *reads = &event->reads;
	struct file_log *log = &model->files;
	const size_t first = log->read_versions.count;

	/* Reads have no times of their own, so a set that the window cuts through is left out. */
	if (!reads->count || !is_in_window(model, reads->since_ns))
		return 0;
	if (first + reads->count > UINT32_MAX ||
	    vector_reserve(&log->read_versions, first + reads->count) < 0)
		return -ENOMEM;
	for (uint32_t at = 0; at < reads->count; at++) {
		const struct file_step *step =
			get_version(model, reads->versions[at], reads->shift_ns);

		if (!step)
			return -ENOMEM;
		log->read_versions.items[log->read_versions.count++] = step->arrival;
	}
	return vector_push(&log->reads,
			   (struct file_reads){ event->info.id, (uint32_t)first, reads->count });
}

static int add_change(struct model *model, const struct event *event)
{
	const struct naming_event *naming = &event->naming;
	const struct write_event *write = &event->write;
	struct file_step step = { event->kind, .time_ns = event->time_ns,
				  .process = event->info.id };

	if (event->kind == EVENT_WRITE) {
		step.flags = write->flags;
		step.root = write->root;
		step.identity = write->identity;
		return add_step(model, step, write->path) ? 0 : -ENOMEM;
	}
	step.root = naming->root;
	if (event->kind != EVENT_UNLINK) {
		step.flags = event->kind == EVENT_RENAME ? naming->flags : 0;
		step.new_path = text_intern(&model->texts, naming->new_path);
		if (!step.new_path)
			return -ENOMEM;
	}
	return add_step(model, step, naming->path) ? 0 : -ENOMEM;
}

int apply_file_event(struct model *model, const struct event *event)
{
	uint64_t *lost = &model->loss.drops[DROP_FILES];

	if (!is_in_window(model, event->time_ns))
		return 0;
	if (event->kind == EVENT_READS)
		*lost = saturating_add(*lost, event->reads.lost);
	if (!keeps(model, MODEL_KEEP_FILES))
		return 0;
	if (event->kind == EVENT_NEXT_LINE)
		return vector_push(
			&model->files.next_lines,
			(struct next_line){ event->info.id, event->time_ns, event->next_line });
	return event->kind == EVENT_READS ? add_reads(model, event) : add_change(model, event);
}

/* An open for both reading and writing has one time, and reads what was there before. */
static int compare_steps(const void *a, const void *b)
{
	const struct file_step *first = *(struct file_step *const *)a;
	const struct file_step *second = *(struct file_step *const *)b;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	if ((first->kind == EVENT_READS) != (second->kind == EVENT_READS))
		return first->kind == EVENT_READS ? -1 : 1;
	return first->arrival < second->arrival ? -1 : 1;
}

static void forget_steps(struct file_steps *steps)
{
	vector_done(&steps->all);
	hash_set_done(&steps->versions);
	arena_done(&steps->memory);
}

int finish_files(struct model *model)
{
	struct file_steps *steps = &ingest_of(model)->file_steps;
	const size_t count = steps->all.count;

	if (!count)
		return 0;
	CLEANUP_FREE struct file_step **by_time = calloc(count, sizeof(struct file_step *));

	if (!by_time)
		return -ENOMEM;
	memcpy(by_time, steps->all.items, count * sizeof(struct file_step *));
	qsort(by_time, count, sizeof(struct file_step *), compare_steps);
	const int result = replay_file_steps(model, by_time, count);

	VECTOR_FOR_EACH(index, &model->files.read_versions)
		*index = steps->all.items[*index]->version;
	forget_steps(steps);
	return result;
}

void free_files(struct model *model)
{
	forget_steps(&ingest_of(model)->file_steps);
	vector_done(&model->files.files);
	vector_done(&model->files.versions);
	vector_done(&model->files.writes);
	vector_done(&model->files.reads);
	vector_done(&model->files.next_lines);
	vector_done(&model->files.read_versions);
}
