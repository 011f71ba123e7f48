#include "analysis/graph/match.h"

#include <ctype.h>

#include "analysis/build/args_summary.h"
#include "base/sort.h"

/* Two steps match if they have the same target and one of these. They are tried in this order. */
enum match_kind {
	MATCH_COMMAND,
	MATCH_OUTPUT,
	MATCH_PROGRAM,
	MATCH_KINDS
};

/* Goes through the words of a step's first command, and then of its main one. */
struct words {
	struct bytes rest;
	struct bytes later;
};

static struct bytes args_of(const struct process *process)
{
	return process->image ? image_args(process->image) : bytes_of("");
}

/* A shell's main process is left out if it is only the one that happened to take longest. */
static struct words words_of(const struct graph_node *step)
{
	const struct process *inner = step->main_process;
	const bool adds_words = inner != step->process && inner->image &&
				(!has_own_command(step->process) ||
				 target_of_image(inner->image).kind != TARGET_NONE);

	return (struct words){ args_of(step->process), adds_words ? args_of(inner) : bytes_of("") };
}

/* Spaces part words too, because `sh -c` has a whole command in one argument. */
static bool take_word(struct words *words, struct bytes *ret_word)
{
	for (*ret_word = bytes_of(""); !ret_word->length;) {
		struct bytes *rest = words->rest.length ? &words->rest : &words->later;
		size_t length = 0;

		if (!rest->length)
			return false;
		while (length < rest->length && rest->data[length] &&
		       !isspace((uint8_t)rest->data[length]))
			length++;
		*ret_word = (struct bytes){ rest->data, length };
		length += length < rest->length;
		*rest = (struct bytes){ rest->data + length, rest->length - length };
	}
	return true;
}

/* Skips what differs in every build: Go's ids, and the temporary files of Go and of gcc. */
static bool next_stable_word(struct words *words, struct bytes *ret_word)
{
	while (take_word(words, ret_word)) {
		if (bytes_is(*ret_word, "-buildid"))
			(void)take_word(words, ret_word);
		else if (!bytes_start_with(*ret_word, bytes_of("-buildid=")) &&
			 !bytes_contain(*ret_word, "/go-build") &&
			 !(bytes_start_with(*ret_word, bytes_of("/tmp/cc")) &&
			   ret_word->length == strlen("/tmp/ccXXXXXX.s")))
			return true;
	}
	return false;
}

static uint64_t hash_command(const struct graph_node *step)
{
	struct words words = words_of(step);
	uint64_t hash = 1;

	for (struct bytes word; next_stable_word(&words, &word);)
		hash = hash_pair(hash, hash_bytes(word));
	return hash;
}

bool has_same_command(const struct graph_node *a, const struct graph_node *b)
{
	return hash_command(a) == hash_command(b);
}

/* Appends, each after a space, the words of the step that the other step lacks. */
static void add_own_words(struct buffer *out, const struct graph_node *step,
			  const struct graph_node *other)
{
	VECTOR(uint64_t) hashes = { 0 };
	struct words words = words_of(other);
	const size_t begin = out->length;

	for (struct bytes word; next_stable_word(&words, &word);)
		out->failed |= vector_push(&hashes, hash_bytes(word)) < 0;
	sort_numbers(hashes.items, hashes.count);
	words = words_of(step);
	/* The main command usually repeats a part of the first, so it counts only if that is equal.
	 */
	for (struct bytes word;
	     (words.rest.length || out->length == begin) && next_stable_word(&words, &word);) {
		if (has_number(hashes.items, hashes.count, hash_bytes(word)))
			continue;
		buffer_add_char(out, ' ');
		buffer_add_bytes(out, word);
	}
	vector_done(&hashes);
}

void describe_command_change(struct buffer *out, const struct graph_node *old,
			     const struct graph_node *new)
{
	CLEANUP(buffer_done) struct buffer lost = { 0 };
	CLEANUP(buffer_done) struct buffer gained = { 0 };

	add_own_words(&lost, old, new);
	add_own_words(&gained, new, old);
	if (lost.length && gained.length)
		buffer_add(out, lost.data + 1, lost.length - 1);
	else if (lost.length || gained.length)
		buffer_add_string(out, lost.length ? "without" : "with");
	else
		buffer_add_string(out, "the order or number of arguments");
	buffer_add_string(out, lost.length && gained.length ? " ->" : "");
	buffer_add_bytes(out, buffer_bytes(gained.length ? &gained : &lost));
	out->failed |= lost.failed || gained.failed;
}

/* Returns what two steps have in common if they match in that way, or 0 if this one cannot. */
static uint64_t match_key(const struct graph *graph, uint32_t at, enum match_kind kind)
{
	const struct graph_node *step = &graph->nodes.items[at];
	const struct file *files = graph->model->files.files.items;
	uint64_t detail = 0;

	if (step->kind != NODE_STEP)
		return 0;
	if (kind == MATCH_COMMAND)
		detail = hash_command(step);
	else if (kind == MATCH_PROGRAM && step_of(graph->steps, step->main_process))
		detail = hash_bytes(process_name(step->main_process));
	FOR_EACH_INDEX(file, &graph->writes, at)
		if (kind == MATCH_OUTPUT && !files[*file].is_removed)
			detail += hash_bytes(text_bytes(files[*file].path));
	return detail ? hash_pair(hash_bytes(node_target(graph, step)), detail) : 0;
}

static bool has_same_hash(const void *item, const void *key)
{
	(void)item;
	(void)key;
	return true;
}

/* An old step that matched in an earlier way is not used again. The set points into `is_used`. */
static int match_by(const struct graph *old, const struct graph *new, enum match_kind kind,
		    bool *is_used, uint32_t *matches)
{
	CLEANUP(hash_set_done) struct hash_set by_key = { 0 };

	for (uint32_t at = (uint32_t)old->nodes.count; at-- > 0;) {
		const uint64_t key = is_used[at] ? 0 : match_key(old, at, kind);

		if (key && !hash_set_find(&by_key, key, has_same_hash, NULL) &&
		    hash_set_add(&by_key, key, &is_used[at]) < 0)
			return -ENOMEM;
	}
	for (uint32_t at = 0; at < new->nodes.count; at++) {
		const uint64_t key = matches[at] == NO_INDEX ? match_key(new, at, kind) : 0;
		bool *found = key ? hash_set_find(&by_key, key, has_same_hash, NULL) : NULL;

		if (found) {
			*found = true;
			matches[at] = (uint32_t)(found - is_used);
		}
	}
	return 0;
}

uint32_t *match_steps(const struct graph *old, const struct graph *new)
{
	CLEANUP_FREE uint32_t *matches = calloc(new->nodes.count + 1, sizeof(*matches));
	CLEANUP_FREE bool *is_used = calloc(old->nodes.count + 1, sizeof(*is_used));

	if (!matches || !is_used)
		return NULL;
	for (size_t at = 0; at < new->nodes.count; at++)
		matches[at] = NO_INDEX;
	for (enum match_kind kind = 0; kind < MATCH_KINDS; kind++)
		if (match_by(old, new, kind, is_used, matches) < 0)
			return NULL;
	return MOVE_POINTER(matches);
}
