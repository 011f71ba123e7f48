#include "serve/loss_log.h"

#include "view/loss.h"

void loss_log_collect(struct loss_log *log, const struct model *model, uint64_t now_ns,
		      struct buffer *lines)
{
	/* This holds only the new losses, so that they get the words that the readers use. */
	struct model news = { .capture = model->capture };

	for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
		const uint64_t count = model->loss.faults[fault];

		if (count <= log->reported[fault] || now_ns < log->quiet_until_ns[fault])
			continue;
		news.loss.faults[fault] = count - log->reported[fault];
		log->reported[fault] = count;
		log->quiet_until_ns[fault] = saturating_add(now_ns, LOSS_LOG_PERIOD_NS);
	}
	describe_loss(lines, &news);
}
