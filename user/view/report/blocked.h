/* Words the finding that has a chain of waits. */
#pragma once

#include "analysis/build/report.h"

/* Of a longer chain, only the JSON's array has every link. */
enum {
	WHOLE_CHAIN_LINKS = 12
};

static inline bool finding_has_chain(const struct report *report, const struct finding *finding)
{
	return (finding->kind == FINDING_BLOCKED || finding->kind == FINDING_DAEMON) &&
	       report->findings.blockage.chain.links.count;
}

/* These two append a short sentence, or for no remedy nothing. It needs no escaping. */
void describe_blockage(struct buffer *out, const struct report *report,
		       const struct finding *finding);
void describe_blockage_remedy(struct buffer *out, const struct report *report);

/* Appends the chain as one sentence that tells of at most `link_limit` links, which is 2 or more.
 */
void describe_blockage_chain(struct buffer *out, const struct report *report, size_t link_limit);
