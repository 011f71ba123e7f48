/* One frame of the reel as the rows of a view, summed, sorted and folded. */
#pragma once

#include "top/reel.h"

enum view {
	VIEW_TREE,
	VIEW_LIST,
	VIEW_PROGRAMS,
	VIEW_CONTAINERS,
	VIEW_USERS,
	VIEW_EXITS,
	VIEW_COUNT,
};

enum sort {
	SORT_PID,
	SORT_CPU,
	SORT_TREE,
	SORT_WAIT,
	SORT_RSS,
	SORT_IO,
	SORT_BIRTHS,
	SORT_TIME,
	SORT_NAME,
	SORT_COUNT,
};

/* Both end in NULL. */
extern const char *const view_names[];
extern const char *const sort_names[];

enum {
	SPARK_FRAMES = 16,
	QUERY_BYTES = 128
};

#define NO_ROW UINT32_MAX

/* What to show. */
struct query {
	uint64_t frame;
	enum view view;
	enum sort sort;
	bool is_reversed;
	bool folds_all;
	bool wants_failures;	  /* in VIEW_EXITS, nothing else */
	bool wants_one_frame;	  /* and none from earlier frames */
	struct actor *root;	  /* the followed subtree, or NULL */
	struct actor *kept;	  /* has a row even when it is dead; or NULL */
	VECTOR(uint64_t) toggled; /* the keys of rows that were folded or unfolded by hand */
	char filter[QUERY_BYTES];
};

/* Only the tree has subtrees to sort by. */
static inline enum sort query_sort(const struct query *query)
{
	return query->sort == SORT_TREE && query->view != VIEW_TREE ? SORT_CPU : query->sort;
}

struct load {
	struct usage usage; /* during the frame */
	uint64_t time_ns;   /* CPU since the start */
	uint64_t rss_bytes;
	uint32_t living;
	uint32_t unsampled; /* of the living, those whose RSS is not yet known */
	bool is_incomplete;
};

enum row_kind {
	ROW_PROCESS,
	ROW_BRIEF, /* siblings of one name that ended during the frame */
	ROW_CHAIN, /* ended ancestors below the first SHOWN_ENDED_ANCESTORS of a chain */
	ROW_GROUP,
	ROW_EXIT,
};

struct row {
	uint64_t key; /* the same in every frame */
	enum row_kind kind;
	uint32_t parent;     /* in rows->all */
	struct actor *actor; /* for several processes, one of them; likewise `look` */
	const struct look *look;
	const struct exit *exit;
	uint64_t exit_unix_ns;
	struct load own;
	struct load tree;	      /* the same as `own` outside VIEW_TREE */
	uint32_t spark[SPARK_FRAMES]; /* the CPU of `tree` in millipercent, newest first */
	uint64_t guides;	      /* bit N: its Nth ancestor has a later sibling */
	uint32_t depth;
	uint32_t first_child;
	uint32_t next_sibling;
	bool is_folded;
	bool is_wanted; /* by the filter */
	bool is_hidden; /* below a folded row */
};

struct rows {
	const struct reel *reel;
	const struct frame *frame;
	enum view view;
	VECTOR(struct row) all;	  /* parents before children */
	VECTOR(uint32_t) ordered; /* those that the filter wants, in order */
	VECTOR(uint32_t) shown;	  /* the same, without the hidden */
	struct load total;	  /* of everything under the query's root */
	struct usage account;	  /* likewise, from the start to this frame */
	uint64_t ended_cpu_ns;	  /* the part of `total` used by those that are no longer alive */
};

static inline const struct row *shown_row(const struct rows *rows, size_t position)
{
	return &rows->all.items[rows->shown.items[position]];
}

/* Replaces the rows, which last until the reel changes. Returns 0 or -ENOMEM. */
int rows_build(struct rows *rows, const struct reel *reel, const struct query *query);
void rows_done(struct rows *rows);

/* The last step of rows_build(): fills `ordered` and `shown`. */
int rows_arrange(struct rows *rows, const struct query *query);

/* A row's name: its program, or its group. `room` backs the result if need be. */
struct bytes row_name(const struct rows *rows, const struct row *row, struct label *room);

/* Whether the text is its pid, or part of its name, arguments, user or container, in any case. */
bool row_matches(const struct rows *rows, const struct row *row, const char *text);

/* A process's own birth is not among those that it caused. */
uint64_t row_births(const struct row *row);

/* 0 for a row of several processes. */
uint32_t row_pid(const struct row *row);
