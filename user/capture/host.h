/* Checks whether this host can run the BPF programs, and explains why not. */
#pragma once

#include <stdbool.h>

#include "base/failure.h"
#include "base/units.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

bool has_capture_privileges(void);

/* Each returns 0 or a negative errno. Either way, `finding` says what it found. */
int describe_kernel(struct failure *finding);
int check_kernel_features(struct failure *finding);
int check_btf(struct failure *finding);
int check_privileges(struct failure *finding);
int check_lockdown(struct failure *finding);

/* Checks BTF and lockdown, which no privilege would mend. On success, `failure` is left unset. */
int check_kernel(struct failure *failure);

/* Returns an error from loading the programs, and puts its cause and remedy in `failure`. */
int explain_load_error(int error, struct failure *failure);

/* Does the same for an error from starting a process. */
int explain_fork_error(int error, const char *program, struct failure *failure);

/* Returns -EPERM, with a way to get the privileges here. `about_sudo` is a clause, or NULL. */
int explain_no_privileges(const char *about_sudo, struct failure *failure);

/* Returns the number of threads on the whole host, or 0 if /proc does not say. */
uint32_t host_thread_count(void);

/* Returns an empty label if /proc does not say. */
struct label host_boot_id(void);
