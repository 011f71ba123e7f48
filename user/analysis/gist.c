#include "analysis/gist.h"

#include <limits.h>

#include "analysis/paths.h"

/* Those of a kernel's build take a quarter of this. */
enum {
	WHOLE_ARGS_BYTES = 32 * 1024 * 1024
};

/* A note is the target's kind, these flags, and the target's word. */
enum note_flag {
	NOTE_SEVERAL_SOURCES = 1 << 0,
	NOTE_NAMES_INPUT = 1 << 1,
};

/* Sixteen places at a time, since memmem() is slow to find something so short. */
static bool has_lone_dash(struct bytes args)
{
	typedef int8_t lanes __attribute__((vector_size(16)));
	lanes found = { 0 };
	uint64_t halves[2];
	size_t at = 0;

	for (lanes rows[3]; at + sizeof(lanes) + 2 <= args.length; at += sizeof(lanes)) {
#pragma GCC unroll 3
		for (size_t row = 0; row < ARRAY_SIZE(rows); row++)
			memcpy(&rows[row], args.data + at + row, sizeof(lanes));
		found |= (rows[0] | (rows[1] ^ '-') | rows[2]) == 0;
	}
	memcpy(halves, &found, sizeof(halves));
	return halves[0] || halves[1] || memmem(args.data + at, args.length - at, "\0-\0", 3);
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
