#include "view/footprint.h"

/* A range is shown if it is wider than this share of the estimate, and than this size. */
#define WIDE_PERCENT 10
#define WIDE_BYTES (UINT64_C(8) << 20)
/* The kernel's counters are too coarse for an estimate below this. */
#define COUNTED_BYTES (UINT64_C(1) << 20)

static void describe_sum_of_rss(struct buffer *out, const struct memory_peak *peak)
{
	buffer_printf(out, "%s peak", format_size(peak->rss_bytes).text);
	if (peak->members.count > 1)
		buffer_printf(out, " in %s processes (sampled; shared pages count in each)",
			      format_count(peak->members.count).text);
	else
		buffer_add_string(out, ", in one process (no sampled sum was larger)");
}

void describe_memory(struct buffer *out, const struct model *model)
{
	const struct footprint *footprint = footprint_of(model);

	if (model->capture.flags & CAPTURE_WAIT4_ONLY) {
		buffer_printf(out, "%s of RSS in the largest process",
			      format_size(model->peak.rss_bytes).text);
		return;
	}
	if (!footprint) {
		describe_sum_of_rss(out, &model->peak);
		return;
	}
	if (footprint->bytes < COUNTED_BYTES && !footprint->is_partial) {
		buffer_printf(out, "at most %s footprint", format_size(footprint->high_bytes).text);
		return;
	}
	buffer_printf(out, "%s footprint", format_size(footprint->bytes).text);
	if (footprint->is_partial)
		buffer_add_string(out, " (events are missing)");
	else if (footprint->high_bytes - footprint->low_bytes >
		 MAX(scale(footprint->bytes, WIDE_PERCENT, 100), WIDE_BYTES))
		buffer_printf(out, " (%s to %s)", format_size(footprint->low_bytes).text,
			      format_size(footprint->high_bytes).text);
	buffer_printf(out, "; sum of RSS %s", format_size(model->peak.rss_bytes).text);
}

void json_footprint(struct json *json, const struct model *model)
{
	const struct footprint *footprint = footprint_of(model);

	if (!footprint) {
		json_none(json, "footprint");
		return;
	}
	json_begin_object(json, "footprint");
	json_u64(json, "bytes", footprint->bytes);
	json_u64(json, "low_bytes", footprint->low_bytes);
	json_u64(json, "high_bytes", footprint->high_bytes);
	json_u64(json, "time_ns", footprint->time_ns);
	json_bool(json, "partial", footprint->is_partial);
	json_end_object(json);
}
