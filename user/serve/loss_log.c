#include "serve/loss_log.h"

#include "view/loss.h"

void loss_log_collect(struct loss_log *log, const struct model *model, uint64_t now_ns,
		      struct buffer *lines)
{
	/* Make a model that holds only the new losses, so that describe_loss() can word them. */
	struct model recent = { .capture = model->capture };

	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
		const uint64_t count = model->loss.drops[reason];

		if (count <= log->reported[reason] || now_ns < log->quiet_until_ns[reason])
			continue;
		recent.loss.drops[reason] = count - log->reported[reason];
		log->reported[reason] = count;
		log->quiet_until_ns[reason] = saturating_add(now_ns, LOSS_LOG_PERIOD_NS);
	}
	describe_loss(lines, &recent);
}
