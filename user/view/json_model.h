/*
 * These functions write ids, measurements, sums and loss, which look the same in every JSON
 * document.
 */
#pragma once

#include "encode/json.h"
#include "model/metric.h"

/* Writes "PID@START_NS", or null if the pid is 0. */
void json_id(struct json *json, const char *key, struct process_id id);
/* Writes the process's id, or null if `process` is NULL. */
void json_process(struct json *json, const char *key, const struct process *process);

/* Writes a plain number, such as nanoseconds, bytes or percent, or null if there is no value. */
void json_measurement(struct json *json, const char *key, struct measurement measurement,
		      enum unit unit);
/* Writes an object with the total, and with how complete and exact it is. */
void json_sum(struct json *json, const char *key, const struct sum *sum, enum unit unit);

/* Writes the members "totals" and "state_ns". The latter is null unless states were recorded. */
void json_totals(struct json *json, const struct sum totals[COUNTER_COUNT]);

/* Writes the counts of what was lost into the object that is open. */
void json_loss_members(struct json *json, const struct loss *loss);
/* Writes the same counts as an object with the key "loss". */
void json_loss(struct json *json, const struct loss *loss);
