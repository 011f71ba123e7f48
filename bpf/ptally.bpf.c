/*
 * All of ptally's BPF programs are compiled as this one object, so that they share their maps. The
 * Makefile includes every file of bpf/hooks/ ahead of this one.
 */

/* The helpers that read kernel memory are only for programs with a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
