/* This parses and checks a single mark. `ptally mark` and the readers apply the same rules. */
#pragma once

#include "model/series.h"

/* A parsed mark, which points into the mark's text. Start with a zeroed one; it can be reused. */
struct mark_meaning {
	enum series_type type;
	long double number; /* if it is numeric */
	struct series_range range;
	VECTOR(struct series_state) states; /* the declared states, sorted by number */
};

/* Parses the mark. Returns 0, -ENOMEM, or -EINVAL with a message in `*ret_problem`. */
int mark_read(const struct mark_event *mark, struct mark_meaning *meaning,
	      const char **ret_problem);
void mark_meaning_done(struct mark_meaning *meaning);

/* Returns the state whose number is in the text, or NULL. The states must be sorted by number. */
const struct series_state *find_numbered_state(const struct series_state *states, size_t count,
					       struct bytes text);
