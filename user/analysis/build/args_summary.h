/*
 * What the analyses need from a command's arguments. A million compiler commands are a gigabyte, so
 * views that show only the beginnings of a few have the model abridge them, and keep this instead.
 */
#pragma once

#include "analysis/build/target.h"

/* The image may be NULL. The model needs MODEL_KEEP_ARGS. */
struct target target_of_image(const struct image *image);

/* The image may be NULL. Without MODEL_KEEP_ARGS, only a script with a "#!" line is found. */
struct script script_of_image(const struct image *image);

/* Whether the command has arguments, and none of them is "-". */
bool image_names_input(const struct image *image);

/* For model_options. */
struct args_truncation args_summary_truncation(void);
