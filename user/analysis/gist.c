#include "analysis/gist.h"

#include <limits.h>

#include "analysis/paths.h"
#include "base/byte_row.h"

/* Those of a kernel's build take a quarter of this. */
enum {
	WHOLE_ARGS_BYTES = 32 * 1024 * 1024
};

/* A note is the target's kind, these flags, and the target's word. */
enum note_flag {
	NOTE_SEVERAL_SOURCES = 1 << 0,
	NOTE_NAMES_INPUT = 1 << 1,
};

static byte_row lone_dashes_after(const char *at)
{
	return (row_at(at) | (row_at(at + 1) ^ '-') | row_at(at + 2)) == 0;
}

/* memmem() is slow to find something so short. */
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

static bool names_input(struct bytes args)
{
	struct bytes rest = args;
	struct bytes program;

	return bytes_split(&rest, '\0', &program) && rest.length && !has_lone_dash(args);
}

static void write_note(struct bytes program, struct bytes args, struct buffer *note)
{
	const struct target target = target_parse(program, args);

	buffer_add_char(note, (char)target.kind);
	buffer_add_char(note, (char)((target.has_several_sources ? NOTE_SEVERAL_SOURCES : 0) |
				     (names_input(args) ? NOTE_NAMES_INPUT : 0)));
	/* No file has a longer name. */
	buffer_add(note, target.word.data, MIN(target.word.length, (size_t)PATH_MAX));
}

struct abridging gist_abridging(void)
{
	return (struct abridging){ WHOLE_ARGS_BYTES, write_note };
}

struct target target_of_image(const struct image *image)
{
	if (!image || !image->args)
		return (struct target){ 0 };
	if (!(image->flags & IMAGE_ABRIDGED))
		return target_parse(text_bytes(image->name), image_args(image));
	const struct bytes note = image_note(image);

	return (struct target){ (enum target_kind)note.data[0], bytes_after(note, 2),
				note.data[1] & NOTE_SEVERAL_SOURCES };
}

bool image_names_input(const struct image *image)
{
	if (image->flags & IMAGE_ABRIDGED)
		return image_note(image).data[1] & NOTE_NAMES_INPUT;
	return names_input(image_args(image));
}
