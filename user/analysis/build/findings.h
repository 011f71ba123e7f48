/* What is worth fixing in a build. render/report.h has the words for each. */
#pragma once

#include "model/model.h"

/* Beside each is what its `count` and `amount` are. */
enum finding_kind {
	FINDING_OOM,		/* processes killed; the largest one's peak RSS */
	FINDING_FAILED,		/* steps that failed the command; nothing */
	FINDING_DAEMON,		/* intervals; their length */
	FINDING_IDLE,		/* intervals; their length */
	FINDING_SERIAL,		/* intervals; their length */
	FINDING_LONG_STEP,	/* steps; the median step's length */
	FINDING_QUEUE,		/* processes; their wait, behind the build's own jobs */
	FINDING_STARVED,	/* processes; their wait, behind other load or a quota */
	FINDING_REPEATED,	/* runs after the first; their CPU */
	FINDING_TINY_PROCESSES, /* processes; their CPU */
	FINDING_MEMORY,		/* processes; the peak */
	FINDING_KINDS,
};

enum {
	EVIDENCE_LIMIT = 3
};

struct evidence {
	const struct process *process; /* a step's head, or one of `count` alike */
	uint64_t amount;	       /* time, or bytes for FINDING_OOM and FINDING_MEMORY */
	uint64_t count;
};

struct finding {
	enum finding_kind kind;
	uint64_t stake_ns; /* an estimate of the wall time that a fix could save */
	uint64_t count;
	uint64_t amount;
	uint64_t start_ns; /* the longest interval or step, or the peak's instant; 0 if it has none
			    */
	uint64_t end_ns;
	struct evidence evidence[EVIDENCE_LIMIT]; /* largest first; of failures, latest first */
	size_t evidence_count;
};

/* At most one of each kind, by the time at stake. */
struct findings {
	struct finding items[FINDING_KINDS];
	size_t count;
};

struct report;

/* Needs the rest of the report. Returns 0 or -ENOMEM. */
int findings_build(const struct report *report, struct findings *findings);
