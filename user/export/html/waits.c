/* Writes the longest waits of each process, for the page's panel. */
#include "analysis/waits.h"

#include "export/html/data.h"
#include "view/waits/words.h"

enum {
	WAITS_PER_PROCESS = 8
};

static void write_wait(struct page_writer *writer, const struct wait_row *row)
{
	const struct wait *wait = &row->wait;
	const struct process *peer = wait->peer.pid ? model_find(writer->model, wait->peer) : NULL;

	json_begin_object(&writer->json, NULL);
	json_u64(&writer->json, "process", row->process->index);
	json_text(&writer->json, "reason", wait_reason_name(wait->reason));
	json_u64(&writer->json, "time", wait->time_ns);
	if (wait->object)
		page_text(writer, "object", text_bytes(wait->object));
	if (peer)
		json_u64(&writer->json, "peer", peer->index);
	if (wait->peer.pid) {
		describe_peer(&writer->pending_text, writer->model, wait);
		page_flush_text(writer, "peerName");
	}
	json_end_object(&writer->json);
}

int page_write_waits(struct page_writer *writer)
{
	const struct model *model = writer->model;

	if (!(model->capture.flags & CAPTURE_WAIT_REASONS))
		return 0;
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	CLEANUP(wait_rows_done) struct wait_rows rows = { 0 };
	CLEANUP_FREE uint8_t *written = calloc(model->processes.count + 1, sizeof(*written));

	if (!written || subtree_build(model, NULL, &tree) < 0 ||
	    wait_rows_build(&tree, false, &rows) < 0)
		return -ENOMEM;
	json_bool(&writer->json, "areWaitsSampled", !(model->capture.flags & CAPTURE_STATES));
	json_begin_array(&writer->json, "waits");
	/* The panel has the waits for a CPU among its metrics. */
	VECTOR_FOR_EACH(row, &rows.all) {
		if (row->wait.action == ACTION_UNSEEN || row->wait.reason == WAIT_CPU ||
		    written[row->process->index] == WAITS_PER_PROCESS)
			continue;
		written[row->process->index]++;
		write_wait(writer, row);
	}
	json_end_array(&writer->json);
	return 0;
}
