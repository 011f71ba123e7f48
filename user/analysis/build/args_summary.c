#include "analysis/build/args_summary.h"

#include <limits.h>

#include "base/byte_row.h"
#include "base/paths.h"

/* The model keeps this many bytes of arguments whole. A kernel's build needs half of it. */
enum {
	WHOLE_ARGS_BYTES = 16 * 1024 * 1024
};

enum note_word {
	NOTE_TARGET,
	NOTE_DETAIL,
	NOTE_SCRIPT,
	NOTE_WORD_COUNT
};

/*
 * A note is what the model keeps beside a truncated argument list. It is this header, and then the
 * words of enum note_word. It lies in a text, and so has no alignment.
 */
struct __attribute__((packed)) note_header {
	uint8_t kind;
	uint8_t part;
	bool has_several_sources;
	bool names_input;
	bool only_preprocesses;
	uint16_t word_bytes[NOTE_WORD_COUNT];
};

static byte_row lone_dashes_after(const char *at)
{
	return (row_at(at) | (row_at(at + 1) ^ '-') | row_at(at + 2)) == 0;
}

/*
 * Returns whether an argument is "-". It compares a row of bytes at a time, since memmem() is slow
 * to find something so short.
 */
static bool has_lone_dash(struct bytes args)
{
	const size_t span_bytes = sizeof(byte_row) + 2;

	if (args.length < span_bytes)
		return memmem(args.data, args.length, "\0-\0", 3);
	const char *last = args.data + args.length - span_bytes;
	byte_row found = lone_dashes_after(last);

#pragma GCC unroll 4
	for (const char *at = args.data; at < last; at += sizeof(byte_row))
		found |= lone_dashes_after(at);
	return row_first(found) < sizeof(found);
}

static bool names_input(struct target target, struct bytes args)
{
	struct bytes rest = args;
	struct bytes program;

	/* Any "-" in such a command is the value of an option, as in "-o -". */
	return target.reads_only_files ||
	       (bytes_split(&rest, '\0', &program) && rest.length && !has_lone_dash(args));
}

static void write_note(struct bytes program, struct bytes args, struct buffer *note)
{
	const struct target target = target_parse(program, args);
	const struct bytes words[NOTE_WORD_COUNT] = { target.word, target.detail,
						      script_find(program, program, args).name };
	struct note_header header = { (uint8_t)target.kind, (uint8_t)target.part,
				      target.has_several_sources, names_input(target, args),
				      target.only_preprocesses };

	/* No file has a longer name, and the limit keeps the note small. */
	for (size_t at = 0; at < NOTE_WORD_COUNT; at++)
		header.word_bytes[at] = (uint16_t)MIN(words[at].length, (size_t)PATH_MAX);
	buffer_add(note, (const char *)&header, sizeof(header));
	for (size_t at = 0; at < NOTE_WORD_COUNT; at++)
		buffer_add(note, words[at].data, header.word_bytes[at]);
}

static inline struct bytes read_note_word(const struct image *image, enum note_word wanted)
{
	const struct note_header *header = (const void *)image_note(image).data;
	const char *word = (const char *)(header + 1);

	for (enum note_word at = 0; at < wanted; at++)
		word += header->word_bytes[at];
	return (struct bytes){ header->word_bytes[wanted] ? word : NULL,
			       header->word_bytes[wanted] };
}

struct args_truncation args_summary_truncation(void)
{
	return (struct args_truncation){ WHOLE_ARGS_BYTES, write_note };
}

struct target target_of_image(const struct image *image)
{
	if (!image || !image->args)
		return (struct target){ 0 };
	if (!(image->flags & IMAGE_ARGS_TRUNCATED))
		return target_parse_renamed(text_bytes(image->name), text_bytes(image->exe),
					    image_args(image));
	const struct note_header *header = (const void *)image_note(image).data;

	return (struct target){
		.kind = (enum target_kind)header->kind,
		.word = read_note_word(image, NOTE_TARGET),
		.has_several_sources = header->has_several_sources,
		.part = (enum package_part)header->part,
		.detail = read_note_word(image, NOTE_DETAIL),
		.only_preprocesses = header->only_preprocesses,
	};
}

void remember_source(struct image *image, struct target target)
{
	const uintptr_t at = (uintptr_t)target.word.data - (uintptr_t)image->args->data;

	/* The length is not stored, so the source must run to the end of an argument. */
	if (!(image->flags & IMAGE_ARGS_TRUNCATED) && target.part == PART_NONE &&
	    at < MIN(image->args->length, (uint32_t)UINT16_MAX) &&
	    !target.word.data[target.word.length])
		image->source_at = (uint16_t)at;
}

struct bytes remembered_source(const struct image *image)
{
	if (!image || (image->flags & IMAGE_ARGS_TRUNCATED) || !image->source_at)
		return (struct bytes){ 0 };
	return bytes_of(image->args->data + image->source_at);
}

struct script script_of_image(const struct image *image)
{
	if (!image)
		return (struct script){ 0 };
	const struct bytes name = text_bytes(image->name);

	if (image->flags & IMAGE_HAS_SCRIPT_NAME)
		return (struct script){ name, args_after_program(name, image_args(image)) };
	if (!image->args || !(image->flags & IMAGE_ARGS_TRUNCATED))
		return script_find(name, text_bytes(image->exe), image_args(image));
	/* The script's path may be cut, or lie beyond what is left of the arguments. */
	struct script script = { read_note_word(image, NOTE_SCRIPT) };

	if (script.name.data)
		script.args = script_find(name, text_bytes(image->exe), image_args(image)).args;
	return script;
}

bool image_names_input(const struct image *image)
{
	if (image->flags & IMAGE_ARGS_TRUNCATED)
		return ((const struct note_header *)image_note(image).data)->names_input;
	return names_input(target_of_image(image), image_args(image));
}

bool image_redirects(const struct image *image)
{
	const struct bytes args = image_args(image);

	return args.length &&
	       (memchr(args.data, '>', args.length) || memchr(args.data, '<', args.length));
}
