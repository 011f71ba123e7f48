/* ptally's BPF programs, as one object so that they share their maps. */
#include "lifecycle.h"
#include "marks.h"
#include "moves.h"
#include "restarts.h"
#include "scheduler.h"
#include "seed.h"
#include "sweep.h"

/* The helpers that read kernel memory are only for programs with a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
