/* This is the output of `ptally report`, which `ptally run` also prints when the command ends. */
#pragma once

#include "analysis/build/report.h"
#include "encode/json.h"
#include "encode/output.h"

/*
 * Each of these returns 0 or -ENOMEM. The first fits on one screen, and the second leaves nothing
 * out.
 */
int render_report_text(const struct output *output, const struct report *report);
int render_report_full(const struct output *output, const struct report *report);
int render_report_markdown(const struct output *output, const struct report *report);
int render_report_json(FILE *file, const struct report *report);
/* The CSV has only the table of programs. */
int render_report_csv(const struct output *output, const struct report *report);

/*
 * These two print a table as FORMAT_TABLE or FORMAT_MARKDOWN, and return 0 or -ENOMEM. If there are
 * more programs than `rows`, the cheapest share one row. `steps` are nodes of the graph.
 */
int render_programs(const struct output *output, enum format format, const struct report *report,
		    size_t rows);
int render_steps(const struct output *output, enum format format, const struct report *report,
		 const uint32_t *steps, size_t count);

/* Appends the name of listed[at]. In a short list, it is made to differ from the other names. */
void describe_listed_step(struct buffer *out, const struct graph *graph, const uint32_t *listed,
			  size_t count, size_t at, bool is_brief);

/*
 * These two append a short sentence on what was found, and on what to do about it. Neither contains
 * text from the recording, so they need no escaping.
 */
void describe_finding(struct buffer *out, const struct report *report,
		      const struct finding *finding);
void describe_remedy(struct buffer *out, const struct report *report,
		     const struct finding *finding);

/* Appends the finding's piece of evidence with that index. It can hold arbitrary bytes. */
void describe_evidence(struct buffer *out, const struct report *report,
		       const struct finding *finding, size_t at);

/* These two write the member "findings", and "critical_path" with those that describe it. */
void json_findings(struct json *json, const struct report *report);
void json_critical_path(struct json *json, const struct report *report);
