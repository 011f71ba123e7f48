/* All of ptally's BPF programs. They are compiled as one object so that they share their maps. */
#include "hooks/lifecycle.h"
#include "hooks/moves.h"
#include "hooks/renames.h"
#include "hooks/restarts.h"
#include "hooks/scheduler.h"
#include "hooks/seed.h"
#include "hooks/sweep.h"

/* The helpers that read kernel memory are only for programs with a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
