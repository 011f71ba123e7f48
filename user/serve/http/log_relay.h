/*
 * The relay puts a pipe and a thread between the daemon and its standard error, which can be a file
 * on a stalled filesystem, or a pipe that nobody reads. So logging never waits. Lines are dropped
 * while the relay's pipe is full.
 */
#pragma once

/* Returns 0 or a negative errno. */
int log_relay_start(void);

/* Restores standard error, and waits a few seconds for the lines that are left. */
void log_relay_stop(void);
