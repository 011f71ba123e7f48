/*
 * The sampler of waits is an object of its own, which shares the maps of the main one. It is loaded
 * at the first sample, so a command that ends sooner does not wait for it to be verified.
 */
#define SAMPLER

#include "sampler/samples.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
