/* What `report` and the end of `run` share. */
#pragma once

#include "encode/output.h"
#include "model/model.h"

/* Choices for --format, by enum format, where the result suits a CI job's summary too. */
extern const char *const report_formats[];

/* The model that a report needs. One such model can exist at a time. */
struct model_options report_model_options(void);

/* Returns 0 or -ENOMEM. */
int print_report(const struct model *model, enum format format, bool is_full, FILE *file);
