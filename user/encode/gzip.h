#pragma once

#include <stdio.h>

/*
 * A stream that compresses into `file`. Closing it ends the gzip member and leaves `file` open.
 * NULL if memory ran out.
 */
FILE *gzip_open(FILE *file);
