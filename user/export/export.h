/* The formats of `export`, each in a file of its own. */
#pragma once

#include "model/metric.h"

struct export_request {
	const struct model *model;
	enum metric metric; /* for the formats that weigh by one */
};

struct exporter {
	uint32_t keep;	     /* what it needs of the model */
	bool shows_findings; /* its model then needs the report's observer, to find the same */
	bool is_binary;
	bool is_gzipped; /* always, and not just for a name that ends in .gz */
	/* Returns 0 or -ENOMEM. The caller checks the stream. */
	int (*write)(FILE *file, const struct export_request *request);
};

extern const struct exporter html_exporter;
extern const struct exporter perfetto_exporter;
extern const struct exporter chrome_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter svg_exporter;
