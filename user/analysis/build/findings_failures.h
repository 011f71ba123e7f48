/* Finds the processes that the kernel killed for memory, and the steps that failed the command. */
#pragma once

#include "analysis/build/report.h"

void find_oom_kills(const struct report *report, struct findings *findings);
void find_failures(const struct report *report, struct findings *findings);

/* Returns whether other jobs of the build held much memory when this process was killed. */
bool shared_memory_with_jobs(const struct report *report, const struct process *victim);
