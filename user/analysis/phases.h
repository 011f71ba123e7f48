/* The marks named `phase` cut a recording into intervals: each lasts until the next. */
#pragma once

#include "model/model.h"

struct phase {
	uint64_t from_ns;
	const struct text *name; /* NULL before the first mark */
};

/* In order of time. The first begins at 0 and has no name; none is empty or repeats its last. */
struct phases {
	VECTOR(struct phase) list;
	uint64_t rejected; /* marks that contradict earlier ones, and begin no phase */
	struct text_pool names;
};

/* The model needs MODEL_KEEP_MARKS. Returns 0 or -ENOMEM; either way it needs phases_done(). */
int phases_build(const struct model *model, struct phases *phases);
void phases_done(struct phases *phases);

/* The index of the phase that holds the instant. */
size_t phases_find(const struct phases *phases, uint64_t time_ns);
