/* Writes the columns that identify the page's processes: ancestry, status, command and so on. */
#include "analysis/trie.h"
#include "base/utf8.h"
#include "export/html/data.h"
#include "view/describe.h"
#include "view/json_model.h"

enum {
	BRIEF_BYTES = 160,
	EARLIER_NAMES = 8
};

/* An image, a target or a cgroup, and the first process that has it. */
struct shared {
	const void *key;
	const struct process *process;
};

typedef const void *key_function(const struct steps *steps, const struct process *process);
typedef void write_function(struct page_writer *writer, const struct process *process);

static bool has_key(const void *shared, const void *key)
{
	return ((const struct shared *)shared)->key == key;
}

/*
 * Writes something that many processes have in common only once. The array `list_name` gets each
 * distinct value, and the array `column_name` gets each process's index into it.
 */
static int write_shared(struct page_writer *writer, const char *column_name, const char *list_name,
			key_function *key_of, write_function *write_value)
{
	const struct model *model = writer->model;
	/* The list has room for every process, so the set's pointers into it stay valid. */
	CLEANUP_FREE struct shared *list = calloc(model->processes.count + 1, sizeof(*list));
	CLEANUP(hash_set_done) struct hash_set seen = { 0 };
	int result = list ? 0 : -ENOMEM;

	json_begin_array(&writer->json, column_name);
	for (size_t at = 0; result == 0 && at < model->processes.count; at++) {
		const void *key = key_of(&writer->report.steps, model->processes.items[at]);
		const uint64_t hash = hash_pair((uintptr_t)key, 0);
		struct shared *shared = hash_set_find(&seen, hash, has_key, key);

		if (!shared) {
			shared = &list[seen.count];
			*shared = (struct shared){ key, model->processes.items[at] };
			result = hash_set_add(&seen, hash, shared);
		}
		json_i64(&writer->json, NULL, shared - list);
	}
	json_end_array(&writer->json);
	json_begin_array(&writer->json, list_name);
	for (size_t at = 0; result == 0 && at < seen.count; at++)
		write_value(writer, list[at].process);
	json_end_array(&writer->json);
	return result;
}

static const void *image_key(const struct steps *steps, const struct process *process)
{
	(void)steps;
	return process->image;
}

/*
 * Writes the program that a process last executed. "brief" is its command, cut short for labels,
 * and "earlier" names the programs that the process executed before.
 */
static void write_image(struct page_writer *writer, const struct process *process)
{
	const struct image *image = process->image ?: &(const struct image){ 0 };
	const struct image *earlier = image->previous;
	struct buffer *text = &writer->pending_text;

	json_begin_object(&writer->json, NULL);
	page_text(writer, "name", image_name(image));
	page_text(writer, "label", program_label(process));
	page_text(writer, "exe", text_bytes(image->exe));
	page_text(writer, "cwd", text_bytes(image->cwd));
	describe_command(text, image, false);
	page_flush_text(writer, "command");
	buffer_add_bytes(text, program_label(process));
	describe_arguments(text, image, false);
	if (text->length > BRIEF_BYTES) {
		text->length = BRIEF_BYTES;
		while (text->length && utf8_is_continuation(text->data[text->length]))
			text->length--;
		buffer_add_string(text, "...");
	}
	page_flush_text(writer, "brief");
	for (size_t at = 0; earlier && at < EARLIER_NAMES; at++, earlier = earlier->previous) {
		buffer_add_bytes(text, image_name(earlier));
		buffer_add_string(text, earlier->previous ? ", after " : "");
	}
	buffer_add_string(text, earlier ? "others" : "");
	page_flush_text(writer, "earlier");
	json_end_object(&writer->json);
}

static const void *target_key(const struct steps *steps, const struct process *process)
{
	const struct step *step = step_of(steps, process);

	return step ? step->target : NULL;
}

static void write_target(struct page_writer *writer, const struct process *process)
{
	const struct steps *steps = &writer->report.steps;

	page_text(writer, NULL, step_label(steps, step_of(steps, process)));
}

static const void *cgroup_key(const struct steps *steps, const struct process *process)
{
	(void)steps;
	return process->cgroup;
}

static void write_cgroup(struct page_writer *writer, const struct process *process)
{
	const struct cgroup *cgroup = process->cgroup;

	json_begin_object(&writer->json, NULL);
	page_text(writer, "path", text_bytes(cgroup->path));
	for (size_t kind = 0; kind < PLACE_COUNT; kind++)
		page_text(writer, place_names[kind], text_bytes(cgroup->places[kind]));
	json_end_object(&writer->json);
}

/*
 * Writes the flame graph's frames, and each process's frame. The page adds up the widths itself,
 * for whichever metric the reader chooses.
 */
static int write_frames(struct page_writer *writer)
{
	const struct model *model = writer->model;
	CLEANUP(trie_done) struct trie trie = { .rules.metric = METRIC_CPU };
	CLEANUP_FREE uint32_t *frames = calloc(model->processes.count + 1, sizeof(*frames));
	struct json *json = &writer->json;

	if (!frames || trie_add(&trie, model, frames) < 0 || trie_finish(&trie) < 0)
		return -ENOMEM;
	PAGE_COLUMN(writer, "frame", process, &model->processes,
		    json_u64(json, NULL, frames[(*process)->index]));
	json_begin_object(json, "frames");
	PAGE_COLUMN(writer, "name", node, &trie.nodes,
		    page_text(writer, NULL, text_bytes(node->name)));
	PAGE_COLUMN(writer, "parent", node, &trie.nodes,
		    json_i64(json, NULL, (int32_t)node->parent));
	json_u64(json, "lost", trie.lost_node);
	json_end_object(json);
	return 0;
}

/*
 * Returns a key that sorts statuses in this order: no status, exit codes by value, signals by
 * number, and OOM kills.
 */
static int32_t rank_status(const struct process *process)
{
	enum {
		RANK_RUNNING = -3,
		RANK_LEFT_SCOPE,
		RANK_UNKNOWN,
		RANK_FIRST_SIGNAL = 256,
		RANK_OOM = 512
	};

	if (!(process->flags & PROCESS_EXITED))
		return process->flags & PROCESS_LEFT ? RANK_LEFT_SCOPE : RANK_RUNNING;
	if (process->exit_info.flags & EXIT_NO_STATUS)
		return RANK_UNKNOWN;
	if (process->exit_info.flags & EXIT_OOM)
		return RANK_OOM;
	if (process_signal(process) >= 0)
		return RANK_FIRST_SIGNAL + process_signal(process);
	return process_exit_code(process);
}

/* Returns an empty label if the effective user is the real one, or was not recorded. */
static struct label describe_effective_user(const struct model *model,
					    const struct process *process)
{
	if (!(model->capture.flags & CAPTURE_EUID) || process->euid == process->uid)
		return (struct label){ "" };
	return describe_user(model, process->euid);
}

/* Writes the columns that hold one simple value for each process. */
static void write_columns(struct page_writer *writer)
{
	const struct model *model = writer->model;
	struct json *json = &writer->json;

	PAGE_COLUMN(writer, "id", process, &model->processes,
		    json_text(json, NULL, format_process_id((*process)->id).text));
	PAGE_COLUMN(
		writer, "parent", process, &model->processes,
		json_i64(json, NULL, (*process)->parent ? (int64_t)(*process)->parent->index : -1));
	/* This says whether a process that was lost may descend from this one. */
	PAGE_COLUMN(writer, "mayOwnLoss", process, &model->processes,
		    json_u64(json, NULL, may_have_lost_children(model, *process)));
	PAGE_COLUMN(writer, "status", process, &model->processes,
		    json_text(json, NULL, describe_status(*process).text));
	PAGE_COLUMN(writer, "failed", process, &model->processes,
		    json_u64(json, NULL, process_failed(*process)));
	/* This is the signal that killed the process, or 0. */
	PAGE_COLUMN(writer, "signal", process, &model->processes,
		    json_i64(json, NULL, MAX(process_signal(*process), 0)));
	PAGE_COLUMN(writer, "statusRank", process, &model->processes,
		    json_i64(json, NULL, rank_status(*process)));
	PAGE_COLUMN(writer, "user", process, &model->processes,
		    page_text(writer, NULL, bytes_of(describe_user(model, (*process)->uid).text)));
	PAGE_COLUMN(
		writer, "effectiveUser", process, &model->processes,
		page_text(writer, NULL, bytes_of(describe_effective_user(model, *process).text)));
	PAGE_COLUMN(writer, "processTitle", process, &model->processes,
		    page_text(writer, NULL, text_bytes(process_title(*process))));
	PAGE_COLUMN(writer, "threads", process, &model->processes,
		    json_u64(json, NULL, (*process)->threads));
}

int page_write_processes(struct page_writer *writer)
{
	int result = write_frames(writer);

	write_columns(writer);
	if (result == 0)
		result = write_shared(writer, "image", "images", image_key, write_image);
	if (result == 0)
		result = write_shared(writer, "target", "targets", target_key, write_target);
	if (result == 0)
		result = write_shared(writer, "cgroup", "cgroups", cgroup_key, write_cgroup);
	return result;
}
