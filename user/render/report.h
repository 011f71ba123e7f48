/* `report`, and the end of `run`. */
#pragma once

#include "analysis/report.h"
#include "render/output.h"

/* Each returns 0 or -ENOMEM. */
int render_report_text(const struct output *output, const struct report *report);
int render_report_json(FILE *file, const struct report *report);
/* The programs, a row each. */
int render_report_csv(const struct output *output, const struct report *report);
