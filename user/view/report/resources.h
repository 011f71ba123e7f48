/* Words what a report says about the supply of CPUs, the network, and running out of memory. */
#pragma once

#include "analysis/build/report.h"
#include "encode/json.h"

/* Appends how many CPUs were in use, of how many, and how many threads waited for one. */
void describe_parallelism(struct buffer *out, const struct report *report);

void describe_network(struct buffer *out, const struct report *report);

/* These two are for FINDING_QUEUE, FINDING_STARVED and FINDING_THROTTLED. */
void describe_cpu_shortage(struct buffer *out, const struct report *report, enum finding_kind kind);
void describe_cpu_remedy(struct buffer *out, const struct report *report, enum finding_kind kind);

void describe_oom_remedy(struct buffer *out, const struct report *report,
			 const struct finding *finding);

/* Writes the member "cpus". */
void json_cpu_supply(struct json *json, const struct model *model);
