/*
 * Divides a recording into phases. Each mark named `phase` begins one, which lasts until the next.
 */
#pragma once

#include "model/model.h"

struct phase {
	uint64_t from_ns;
	const struct text *name; /* NULL before the first mark */
};

/*
 * The phases are in order of time. The first begins at 0 and has no name. None is empty or has the
 * name of the one before it.
 */
struct phases {
	VECTOR(struct phase) list;
	uint64_t rejected; /* marks that contradict earlier ones, and begin no phase */
	struct text_pool names;
};

/* The model needs MODEL_KEEP_MARKS. Returns 0 or -ENOMEM; either way it needs phases_done(). */
int phases_build(const struct model *model, struct phases *phases);
void phases_done(struct phases *phases);

/* Returns the index of the phase that holds the instant. */
size_t phases_find(const struct phases *phases, uint64_t time_ns);
