/* What one mark says, read alone. `ptally mark` and the readers apply the same rules. */
#pragma once

#include "model/series.h"

/* It borrows from the mark's text. A zeroed one can be read into, again and again. */
struct mark_meaning {
	enum series_type type;
	long double number; /* if it is numeric */
	struct series_range range;
	VECTOR(struct series_state) states; /* those that it declares, by number */
};

/* Returns 0, -ENOMEM, or -EINVAL with what is wrong in `*ret_problem`. */
int mark_read(const struct mark_event *mark, struct mark_meaning *meaning,
	      const char **ret_problem);
void mark_meaning_done(struct mark_meaning *meaning);

/* Among states in order of number: the one whose number the text spells, or NULL. */
const struct series_state *find_numbered_state(const struct series_state *states, size_t count,
					       struct bytes text);
