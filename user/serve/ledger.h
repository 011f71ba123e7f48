/* A live model's changes, booked to groups. Its memory follows the living, and it does no I/O. */
#pragma once

#include "model/model.h"
#include "serve/groups.h"

struct ledger_options {
	uint64_t max_groups;
	uint64_t linger_ns; /* how long a finished group stays */
	uint32_t keep;	    /* what other readers of the model need */
};

/* For reading only. Events go to `model`. */
struct ledger {
	struct model *model;
	struct group_table table;
	uint64_t linger_ns;
	uint64_t counted_ns;	  /* the latest census */
	uint64_t untracked;	  /* tasks that found the kernel's table full */
	uint64_t untracked_at_ns; /* when that last happened; 0 once the capture has recovered */
	uint64_t pruned_ns;
	bool finds_names; /* some container has been named */
	bool has_closed;  /* some process has, since then */
};

/* NULL if memory ran out. */
struct ledger *ledger_new(const struct ledger_options *options);
void ledger_free(struct ledger *ledger);
DEFINE_CLEANUP(ledger)

/* Forgets the dead when that is due, so call it often. Returns 0 or -ENOMEM. */
int ledger_tidy(struct ledger *ledger, uint64_t now_ns);

/* Brings the groups up to date for a scrape. Returns 0 or -ENOMEM. */
int ledger_publish(struct ledger *ledger, uint64_t now_ns);

/* Whether tasks are going uncounted, because the kernel's table is full or just was. */
static inline bool ledger_is_missing_tasks(const struct ledger *ledger)
{
	return ledger->untracked_at_ns;
}
