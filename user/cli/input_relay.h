/*
 * Changes the events of a recording on their way to a reader, for --redact and for the filters.
 *
 * A container's name is recorded a moment after its first processes, which a filter would then
 * miss. So a first pass collects the names, and the second sends each before its container's
 * cgroups.
 */
#pragma once

#include "event/redact.h"
#include "model/model.h"

struct input_relay {
	struct event_sink sink;
	struct redactor *redactor; /* It may be NULL. */
	struct model *names;	   /* What the first pass found, or NULL if there was none. */
};

/* The sink of the first pass. It gives the model only the cgroups and their names. */
struct event_sink names_sink(struct model *names);

/* Fails, and lists what there is to choose from, if a filter matches no cgroup of the model. */
int check_selection(const struct model *names, const struct selection *selection,
		    const char *input_name, struct failure *failure);

struct event_sink input_relay_sink(struct input_relay *relay);
void input_relay_done(struct input_relay *relay);
