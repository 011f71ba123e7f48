/* What `report` and the end of `run` share. */
#pragma once

#include "model/model.h"
#include "render/output.h"

/* The model that a report needs. */
struct model_options report_model_options(void);

/* Returns 0 or -ENOMEM. */
int print_report(const struct model *model, enum format format, FILE *file);
