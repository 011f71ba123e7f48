/* This file provides a stdio stream that writes gzip. */
#pragma once

#include <stdio.h>

/*
 * Opens a stream that compresses into `file`. Closing the stream ends the gzip data and leaves
 * `file` open. Returns NULL if memory ran out.
 */
FILE *gzip_open(FILE *file);
