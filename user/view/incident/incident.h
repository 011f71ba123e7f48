/* This is what `ptally report` prints for a pod, a container, a namespace or a unit. */
#pragma once

#include "analysis/build/report.h"
#include "analysis/incident/incident.h"
#include "encode/json.h"
#include "encode/output.h"

/*
 * `format` is FORMAT_TABLE or FORMAT_MARKDOWN. The report's model must have had
 * incident_observer(). Returns 0 or -ENOMEM.
 */
int render_incident(const struct output *output, enum format format, bool is_full,
		    const struct report *report);

/* Writes the member "incident", if the model had that observer. */
void json_incident(struct json *json, const struct model *model);

/* Fills `ret_programs` with the programs that used the most in the spike. Returns their number. */
size_t list_spike_programs(const struct incident *incident,
			   const struct program_account **ret_programs, size_t limit);

/* Returns a process that has nothing but this exit, for the functions that describe one. */
static inline struct process ended_with(struct exit_info exit_info)
{
	return (struct process){ .exit_info = exit_info, .flags = PROCESS_EXITED };
}
