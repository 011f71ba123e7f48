/* The functions that the files of this folder share. Those that return int give 0 or -ENOMEM. */
#pragma once

#include "analysis/incident/incident.h"

/* incident.c. This finds or adds the cgroup's account, and returns NULL if memory ran out. */
struct place_account *get_place_account(struct incident *incident, const struct cgroup *cgroup);

/* Makes room for one more in a vector that keeps only the latest KEPT_LIMIT or so. */
#define FORGET_OLDEST_IF_FULL(vector)                                                              \
	do {                                                                                       \
		if ((vector)->count == 2 * (size_t)KEPT_LIMIT) {                                   \
			memcpy((vector)->items, (vector)->items + KEPT_LIMIT,                      \
			       KEPT_LIMIT * sizeof(*(vector)->items));                             \
			(vector)->count = KEPT_LIMIT;                                              \
		}                                                                                  \
	} while (0)

/* cpu.c */
int incident_add_charge(struct incident *incident, const struct charge *charge);
int incident_add_contention(struct incident *incident, const struct model *model,
			    const struct contention_event *contention);
int incident_end_round(struct incident *incident, const struct model *model, uint64_t time_ns);
void incident_apply_limit(struct place_account *account);
int incident_finish_cpu(struct incident *incident, const struct model *model);

/* kills.c. `*pending` is the process's latest signal, or NULL. */
int incident_note_signal(struct incident *incident, const struct change *change,
			 struct kill **pending);
int incident_note_exit(struct incident *incident, const struct change *change,
		       struct kill **pending);
