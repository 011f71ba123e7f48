/*
 * Reads what the analyses need from a command's arguments. A million compiler commands take a
 * gigabyte, so views that show only the beginnings of a few let the model truncate them. A short
 * note then keeps these facts about each whole list.
 */
#pragma once

#include "analysis/build/target.h"

/* Returns what the command builds. The image may be NULL. The model needs MODEL_KEEP_ARGS. */
struct target target_of_image(const struct image *image);

/*
 * Returns the script that the command runs. The image may be NULL. Without MODEL_KEEP_ARGS, only a
 * script with a "#!" line is found.
 */
struct script script_of_image(const struct image *image);

/* Returns whether the command has arguments, and no "-" among them may mean standard input. */
bool image_names_input(const struct image *image);

/* Returns whether a shell's command, as far as it is kept, redirects any input or output. */
bool image_redirects(const struct image *image);

/* Returns the setting for model_options that truncates arguments and writes the notes. */
struct args_truncation args_summary_truncation(void);

/*
 * Notes in the image where its one source is, so that its command need not be parsed again.
 * `target` is what target_of_image() returned for it, and must be of the kind TARGET_SOURCE.
 */
void remember_source(struct image *image, struct target target);

/* Returns that source, or nothing if none was noted. */
struct bytes remembered_source(const struct image *image);
