/* The terminal on standard output: the only part of `top` that needs ncursesw. */
#pragma once

#include "base/failure.h"
#include "top/canvas.h"

struct terminal;

/* Fails, with the remedy, where terminal_open() is sure to. It changes nothing. */
int terminal_check(struct failure *failure);

/* From here until terminal_free(), a fatal signal also restores it. One can be open at a time. */
int terminal_open(struct terminal **ret_terminal, struct failure *failure);
void terminal_free(struct terminal *terminal);

/* Readable when there is a key, or the size has changed. */
int terminal_fd(const struct terminal *terminal);

/* Gives a byte or an enum key; 0 if there is none; or -EPIPE once the terminal is gone. */
int terminal_read_key(struct terminal *terminal);

/* Gives the canvas the terminal's present size and character set. */
void terminal_measure(struct terminal *terminal, struct canvas *canvas);
void terminal_show(struct terminal *terminal, const struct canvas *canvas);
