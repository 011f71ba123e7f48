/* Finds why threads waited for a CPU: too many of them, other load, or a quota. */
#pragma once

#include "analysis/build/report.h"

void find_cpu_shortage(const struct report *report, struct findings *findings);

/* Returns how many threads were running or waiting for a CPU, on average. */
double runnable_threads(const struct report *report);

/* What to run fewer of, and how many of them would still keep the CPUs full. */
struct fewer_jobs {
	enum {
		FEWER_BUILD_JOBS, /* a build tool that takes -j ran them */
		FEWER_PROCESSES,
		FEWER_THREADS,
	} kind;
	uint64_t count;
};

struct fewer_jobs suggest_fewer_jobs(const struct report *report);
