/* What both fuzzers use. */
#pragma once

#include "base/buffer.h"

int ptally_main(int argc, char **argv);
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts with that message unless the condition holds. */
void require(bool condition, const char *what);

/* Requires printable UTF-8, in which tabs and line feeds are the only control characters. */
void require_printable(struct bytes text);

void write_file(const char *path, struct bytes contents);

/* The name comes from the contents, so that no seed replaces another. */
void write_seed(struct bytes seed);
