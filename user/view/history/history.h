/*
 * This is the output of `ptally history`, which shows series of values over time. Each function
 * returns 0 or -ENOMEM.
 */
#pragma once

#include "analysis/history.h"
#include "encode/output.h"

int render_history_table(const struct output *output, const struct history *history);
int render_history_json(const struct output *output, const struct history *history);
int render_history_csv(const struct output *output, const struct history *history);
int render_history_inspect(const struct output *output, const struct history *history);
