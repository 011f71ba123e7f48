/* What a result made from several recordings says about them. */
#pragma once

#include "base/failure.h"
#include "encode/json.h"
#include "encode/output.h"
#include "model/model.h"

struct skipped_source {
	const char *path;
	struct failure reason; /* names the file */
};

struct sources {
	uint64_t read;
	VECTOR(struct skipped_source) skipped;
};

void sources_done(struct sources *sources);

/* A line for each file that was skipped, and one for damage skipped inside the others. */
void print_skipped(const struct output *output, const struct sources *sources,
		   const struct loss *loss);

/* The members "recordings", "skipped" and "loss". */
void json_sources(struct json *json, const struct sources *sources, const struct loss *loss);
