/* Declares the parts of `ptally report` that `run` and `diff` use too. */
#pragma once

#include "encode/output.h"
#include "model/model.h"

/* The choices for --format, indexed by enum format, with Markdown for a CI job's summary. */
extern const char *const report_formats[];

/* Returns the options for a model that a report can be built from. */
struct model_options report_model_options(void);

/* Builds the report and prints it. `is_full` stands for --full. Returns 0 or -ENOMEM. */
int print_report(const struct model *model, enum format format, bool is_full, FILE *file);
