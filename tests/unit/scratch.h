/* A directory for one test: `CLEANUP(scratch_remove) char *path = scratch_create();` */
#pragma once

#include <check.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline char *scratch_create(void)
{
	char *path = strdup("/tmp/ptally-unit.XXXXXX");

	ck_assert_ptr_nonnull(mkdtemp(path));
	return path;
}

static inline int scratch_remove_one(const char *path, const struct stat *status, int kind,
				     struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static inline void scratch_remove(char **path)
{
	ck_assert_int_eq(nftw(*path, scratch_remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
	free(*path);
}
