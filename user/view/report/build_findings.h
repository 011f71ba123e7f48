/* This file words the findings that come from the build's graph and its compilers. */
#pragma once

#include "analysis/build/report.h"

/* Each of these appends a sentence, or returns false if the finding is of another kind. */
bool describe_build_finding(struct buffer *out, const struct finding *finding);
bool describe_build_remedy(struct buffer *out, const struct report *report,
			   const struct finding *finding);

/* Appends which two steps raced for which file. It can hold arbitrary bytes. */
void describe_race(struct buffer *out, const struct graph *graph, const struct race *race);
