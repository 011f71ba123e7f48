/* The JSON of figures, sums and loss, the same in every document. */
#pragma once

#include "encode/json.h"
#include "model/metric.h"

/* Null for pid 0. */
void json_id(struct json *json, const char *key, struct process_id id);
/* The process's id, or null. */
void json_process(struct json *json, const char *key, const struct process *process);

/* A plain number in the unit's base, or null. */
void json_measurement(struct json *json, const char *key, struct measurement measurement,
		      enum unit unit);
void json_sum(struct json *json, const char *key, const struct sum *sum, enum unit unit);

/* "totals", and "state_ns" beside it: null unless states were recorded. */
void json_totals(struct json *json, const struct sum totals[COUNTER_COUNT]);

/* The keys of a "loss" object, and the whole object. */
void json_loss_members(struct json *json, const struct loss *loss);
void json_loss(struct json *json, const struct loss *loss);
