/*
 * This is the interface between `ptally export` and its formats. Each format defines one exporter.
 */
#pragma once

#include "model/metric.h"

struct export_request {
	const struct model *model;
	enum metric metric; /* sets the widths in a flame graph */
};

struct exporter {
	uint32_t keep;	     /* the MODEL_KEEP_* flags that the format needs */
	bool shows_findings; /* the model then needs the same observer as `report` uses */
	bool is_binary;
	bool is_gzipped; /* always, and not just for a name that ends in .gz */
	/* Returns 0 or -ENOMEM. The caller checks the stream for write errors. */
	int (*write)(FILE *file, const struct export_request *request);
};

extern const struct exporter html_exporter;
extern const struct exporter perfetto_exporter;
extern const struct exporter chrome_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter svg_exporter;
extern const struct exporter compile_commands_exporter;
