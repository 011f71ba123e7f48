#include "view/sources.h"

#include "view/json_model.h"

void sources_done(struct sources *sources)
{
	vector_done(&sources->skipped);
}

void print_skipped(const struct output *output, const struct sources *sources,
		   const struct loss *loss)
{
	char line[sizeof(struct failure) + 16];

	VECTOR_FOR_EACH(skipped, &sources->skipped) {
		(void)snprintf(line, sizeof(line), "Skipped: %s", skipped->reason.text);
		output_paragraph(output, line, STYLE_WARNING);
	}
	if (!loss->gaps)
		return;
	if (loss->skipped_bytes)
		(void)snprintf(line, sizeof(line), "Skipped: %s of damaged recording",
			       format_size(loss->skipped_bytes).text);
	else
		(void)snprintf(line, sizeof(line), "Missing: time for which the store has nothing");
	output_paragraph(output, line, STYLE_WARNING);
}

void json_sources(struct json *json, const struct sources *sources, const struct loss *loss)
{
	json_u64(json, "recordings", sources->read);
	json_begin_array(json, "skipped");
	VECTOR_FOR_EACH(skipped, &sources->skipped) {
		json_begin_object(json, NULL);
		json_text(json, "path", skipped->path);
		json_text(json, "reason", skipped->reason.text);
		json_end_object(json);
	}
	json_end_array(json);
	json_loss(json, loss);
}
