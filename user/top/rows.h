/*
 * These functions turn one frame into the rows of a view: summed, sorted and folded. A frame is
 * what happened during one refresh interval, and a node is a process in the history of frames.
 */
#pragma once

#include "top/frame_history.h"

enum view {
	VIEW_TREE,
	VIEW_LIST,
	VIEW_PROGRAMS,
	VIEW_CONTAINERS,
	VIEW_USERS,
	VIEW_EXITS,
	VIEW_PODS,
	VIEW_NAMESPACES,
	VIEW_UNITS,
	VIEW_COUNT,
};

/* Returns the kind of place whose rows the view shows, or PLACE_COUNT. */
static inline enum place_kind view_place(enum view view)
{
	if (view >= VIEW_PODS)
		return PLACE_POD + (view - VIEW_PODS);
	return view == VIEW_CONTAINERS ? PLACE_CONTAINER : PLACE_COUNT;
}

enum sort {
	SORT_PID,
	SORT_CPU,
	SORT_TREE,
	SORT_WAIT,
	SORT_RSS,
	SORT_IO,
	SORT_NETWORK,
	SORT_BIRTHS,
	SORT_TIME,
	SORT_NAME,
	SORT_COUNT,
};

/* Both arrays end in NULL. */
extern const char *const view_names[];
extern const char *const sort_names[];

enum {
	TREND_FRAMES = 16,
	QUERY_BYTES = 128
};

#define NO_ROW UINT32_MAX

/* A query says what to show. */
struct query {
	uint64_t frame;
	enum view view;
	enum sort sort;
	bool is_reversed;
	bool folds_all;
	bool wants_failures;	       /* VIEW_EXITS lists only failures */
	bool wants_one_frame;	       /* VIEW_EXITS leaves out earlier frames */
	struct process_node *root;     /* the followed subtree, or NULL */
	struct process_node *selected; /* it keeps its row when it ends */
	VECTOR(uint64_t) toggled;      /* the keys of rows that were folded or unfolded by hand */
	char filter[QUERY_BYTES];
};

/* Returns the order in effect. Only the tree has subtrees, so other views sort by CPU instead. */
static inline enum sort query_sort(const struct query *query)
{
	return query->sort == SORT_TREE && query->view != VIEW_TREE ? SORT_CPU : query->sort;
}

/* These are the sums over the processes of a row, or of a subtree. */
struct row_totals {
	struct usage usage; /* during the frame */
	uint64_t time_ns;   /* CPU since the start */
	uint64_t rss_bytes;
	uint32_t living;
	uint32_t unsampled; /* how many of the living have no known RSS yet */
	bool is_incomplete;
};

enum row_kind {
	ROW_PROCESS,
	ROW_JUST_ENDED, /* siblings of the same name that ended during the frame */
	ROW_CHAIN,	/* stands for all but the topmost few of a chain of ended ancestors */
	ROW_GROUP,
	ROW_EXIT,
};

struct row {
	uint64_t key; /* identifies the row from frame to frame */
	enum row_kind kind;
	uint32_t parent;	   /* in rows->all */
	struct process_node *node; /* if the row has several, one of them; likewise `labels` */
	const struct node_labels *labels;
	const struct listed_exit *exit;
	uint64_t exit_unix_ns;
	struct row_totals own;
	struct row_totals tree;	      /* the same as `own` outside VIEW_TREE */
	uint32_t trend[TREND_FRAMES]; /* the CPU of `tree` in millipercent, newest first */
	uint64_t tree_lines;	      /* bit N is set if its Nth ancestor has a later sibling */
	uint32_t depth;
	uint32_t first_child;
	uint32_t next_sibling;
	bool is_folded;
	bool is_wanted; /* it or a descendant matches the filter */
	bool is_hidden; /* below a folded row */
};

struct rows {
	const struct frame_history *history;
	const struct frame *frame;
	enum view view;
	VECTOR(struct row) all;	  /* parents before children */
	VECTOR(uint32_t) ordered; /* those that the filter wants, in order */
	VECTOR(uint32_t) shown;	  /* the same, without the hidden */
	struct row_totals total;  /* of everything under the query's root */
	struct usage cumulative;  /* likewise, from the start to this frame */
	uint64_t ended_cpu_ns;	  /* the part of `total` used by those that are no longer alive */
};

static inline const struct row *shown_row(const struct rows *rows, size_t position)
{
	return &rows->all.items[rows->shown.items[position]];
}

/* Replaces the rows, which stay valid until the history changes. Returns 0 or -ENOMEM. */
int rows_build(struct rows *rows, const struct frame_history *history, const struct query *query);
void rows_done(struct rows *rows);

/* This is the last step of rows_build(). It fills `ordered` and `shown`. */
int rows_arrange(struct rows *rows, const struct query *query);

/* Returns the name of the row's process or group. The result may point into `storage`. */
struct bytes row_name(const struct rows *rows, const struct row *row, struct label *storage);

/*
 * Returns whether the text is the row's pid or user, or is part of its name, title, arguments,
 * container, pod or unit in upper or lower case.
 */
bool row_matches(const struct rows *rows, const struct row *row, const char *text);

/* Returns how many processes the row's processes started. */
uint64_t row_births(const struct row *row);

/* Returns 0 for a row of several processes. */
uint32_t row_pid(const struct row *row);
