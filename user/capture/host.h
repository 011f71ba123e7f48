/* Whether this host can run the programs and, if not, why not. */
#pragma once

#include <stdbool.h>

#include "base/failure.h"
#include "base/units.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

bool has_capture_privileges(void);

/* Each returns 0 or a negative errno, and either way leaves a sentence on what it found. */
int describe_kernel(struct failure *finding);
int check_kernel_features(struct failure *finding);
int check_btf(struct failure *finding);
int check_privileges(struct failure *finding);
int check_lockdown(struct failure *finding);

/* What no privilege would mend. On success it leaves no sentence. */
int check_kernel(struct failure *failure);

/* Returns the error, with the likeliest cause and its remedy. */
int explain_load_error(int error, struct failure *failure);

/* Likewise, for an error from starting a process. */
int explain_fork_error(int error, const char *program, struct failure *failure);

/* Returns -EPERM, with a way to get the privileges here. `about_sudo` is a clause, or NULL. */
int explain_no_privileges(const char *about_sudo, struct failure *failure);

/* The threads alive on the whole host, or 0 if /proc does not say. */
uint32_t host_thread_count(void);

/* Empty if /proc does not say. */
struct label host_boot_id(void);
