/*
 * Puts a pipe and a thread between the daemon and its standard error, which can be a file on the
 * very filesystem that has stalled, or a pipe that nobody reads. Logging then never waits. Lines
 * are dropped while the pipe is full.
 */
#pragma once

/* Returns 0 or a negative errno. */
int log_relay_start(void);

/* Gives standard error back, and waits a few seconds for the lines that are left. */
void log_relay_stop(void);
