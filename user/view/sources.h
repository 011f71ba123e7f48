/* A result can be made from several recordings. This file reports which were read or skipped. */
#pragma once

#include "base/failure.h"
#include "encode/json.h"
#include "encode/output.h"
#include "model/model.h"

struct skipped_source {
	const char *path;
	/* The message includes the file's name. */
	struct failure reason;
};

struct sources {
	uint64_t read;
	VECTOR(struct skipped_source) skipped;
};

void sources_done(struct sources *sources);

/* Prints a line for each file that was skipped, and one if parts of the others were missing. */
void print_skipped(const struct output *output, const struct sources *sources,
		   const struct loss *loss);

/* Writes the members "recordings", "skipped" and "loss". */
void json_sources(struct json *json, const struct sources *sources, const struct loss *loss);
