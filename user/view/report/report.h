/* `report`, and the end of `run`. */
#pragma once

#include "analysis/build/report.h"
#include "encode/json.h"
#include "encode/output.h"

/* Each returns 0 or -ENOMEM. The first fits one screen; the second leaves nothing out. */
int render_report_text(const struct output *output, const struct report *report);
int render_report_full(const struct output *output, const struct report *report);
int render_report_markdown(const struct output *output, const struct report *report);
int render_report_json(FILE *file, const struct report *report);
/* The programs, a row each. */
int render_report_csv(const struct output *output, const struct report *report);

/* Tables for FORMAT_TABLE and FORMAT_MARKDOWN. 0 or -ENOMEM. */
int render_programs(const struct output *output, enum format format, const struct report *report,
		    size_t rows);
int render_links(const struct output *output, enum format format, const struct report *report,
		 const struct path_link *links, size_t count);

/* The longest few: of the path in order of time, of all steps by length. Each returns how many. */
size_t choose_path_links(const struct report *report, struct path_link *links, size_t limit);
size_t choose_longest_steps(const struct report *report, struct path_link *links, size_t limit);

/* The name of links[at]. In a short list, it differs from the names of the other processes. */
void describe_link(struct buffer *out, const struct steps *steps, const struct path_link *links,
		   size_t count, size_t at, bool is_brief);

/* What was seen, and what to do about it: a short sentence each, with none of the user's text. */
void describe_finding(struct buffer *out, const struct report *report,
		      const struct finding *finding);
void describe_remedy(struct buffer *out, const struct report *report,
		     const struct finding *finding);

/* One piece of the evidence. The bytes are arbitrary. */
void describe_evidence(struct buffer *out, const struct report *report,
		       const struct finding *finding, size_t at);

/* The members "findings" and "critical_path". */
void json_findings(struct json *json, const struct report *report);
void json_critical_path(struct json *json, const struct report *report);
