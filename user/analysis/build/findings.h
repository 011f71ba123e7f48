/* Finds what is worth fixing in a build. view/report/findings.c has the words for each finding. */
#pragma once

#include "analysis/wait_chains.h"

/* The comment on each kind says what a finding's `count` is, and then what its `amount` is. */
enum finding_kind {
	FINDING_OOM,	    /* processes killed; the largest one's peak RSS */
	FINDING_FAILED,	    /* steps that probably failed the command; unused */
	FINDING_DAEMON,	    /* intervals; their length */
	FINDING_BLOCKED,    /* waits; their length */
	FINDING_IDLE,	    /* intervals; their length */
	FINDING_RACE,	    /* files; unused */
	FINDING_SERIAL,	    /* steps; their own time */
	FINDING_SERIALIZED, /* order edges on the critical path; the own time that follows them */
	FINDING_LONG_STEP,  /* steps; the median step's length */
	FINDING_CONFIGURE,  /* configure steps on the critical path; their own time */
	FINDING_QUEUE,	    /* processes; their wait, behind the build's own jobs */
	FINDING_STARVED,    /* processes; their wait, behind other load */
	FINDING_THROTTLED,  /* processes; their wait, under a CPU quota */
	FINDING_REPEATED,   /* runs after the first; their CPU */
	FINDING_DUPLICATE_WORK, /* compilations after a source's first; their CPU */
	FINDING_CCACHE,		/* misses; the compilers' CPU */
	FINDING_TINY_PROCESSES, /* processes; their CPU */
	FINDING_MEMORY,		/* steps at the peak; the footprint */
	FINDING_KINDS,
};

/* This tells apart the cases of a finding that has several remedies. */
enum finding_cause {
	CAUSE_STEP_SIZE,
	CAUSE_LATE_START,
	CAUSE_ONE_SLOT,
	CAUSE_SERIAL_MAKE,
	CAUSE_SERIAL_SUB_MAKE,
	CAUSE_SCRIPT,
	CAUSE_PREREQUISITES,
	CAUSE_SHARED_PREREQUISITE, /* `count` steps waited for the one in the evidence */
	CAUSE_UNSEEN_PREREQUISITE, /* see makes_directory_or_link() */
	CAUSE_RECIPE_LINES,
	CAUSE_NO_CONFIG_CACHE,
	CAUSE_LIBTOOL,
};

enum {
	EVIDENCE_LIMIT = 3
};

struct evidence {
	/* a step's head, or one example of `count` similar processes */
	const struct process *process;
	uint64_t amount; /* time, or bytes for FINDING_OOM and FINDING_MEMORY */
	uint64_t count;
	const struct race *race; /* with FINDING_RACE */
};

struct finding {
	enum finding_kind kind;
	bool is_hang;	   /* the job was still blocked at the last sample, so this comes first */
	uint64_t stake_ns; /* an estimate of the wall time that a fix could save */
	uint64_t count;
	uint64_t amount;
	uint64_t
		remedied_bytes; /* for FINDING_MEMORY, the footprint with one job at a time, or 0 */
	/*
	 * These two bound the longest interval or step, or give the time of the peak. Otherwise
	 * they are 0.
	 */
	uint64_t start_ns;
	uint64_t end_ns;
	/* The largest comes first or, for failures, the likeliest. */
	struct evidence evidence[EVIDENCE_LIMIT];
	size_t evidence_count;
	enum finding_cause cause;
	uint64_t cache_hits; /* with FINDING_CCACHE */
};

/* This goes with FINDING_BLOCKED, and with FINDING_DAEMON if the chain has links. */
struct blockage {
	struct wait_chains chain;
	uint64_t idle_ns; /* all the time in which nothing ran */
};

/* There is at most one finding of each kind. The one with the largest `stake_ns` comes first. */
struct findings {
	struct finding items[FINDING_KINDS];
	size_t count;
	struct blockage blockage;
};

struct report;

/* The other members of the report must be filled already. Returns 0 or -ENOMEM. */
int findings_build(const struct report *report, struct findings *findings);
