/* This is the output of `ptally simulate`, and its line in the report. */
#pragma once

#include "analysis/simulate/forecast.h"
#include "encode/output.h"

/* Each returns 0 or -ENOMEM. The CSV has only the runs, and the safe number of jobs. */
int render_forecast_table(const struct output *output, const struct forecast *forecast);
int render_forecast_csv(const struct output *output, const struct forecast *forecast);
int render_forecast_json(FILE *file, const struct forecast *forecast);

/*
 * Multiplies by `factor` the `factors` of the processes that the name stands for: those of a step,
 * or a program or source inside one. Returns 0, -ENOMEM, or -ENOENT if there are none.
 */
int speed_up_named(const struct graph *graph, struct bytes name, double factor, double *factors);

bool has_command_failed(const struct graph *graph);

/* Returns whether the graph says enough for a forecast that nobody asked for. */
bool is_worth_forecasting(const struct graph *graph);

/*
 * Appends, in one short line, what more jobs on as many CPUs would gain. The graph must be worth
 * forecasting. The text needs no escaping.
 */
void describe_scaling(struct buffer *out, const struct graph *graph);

/* Appends how well the simulator replays the recorded run. The text needs no escaping. */
void describe_replay(struct buffer *out, const struct forecast *forecast);
