/*
 * The terminal on standard output. This is the only part of `top` that needs ncursesw. The
 * functions are weak symbols, so they are all NULL in a build without that library.
 */
#pragma once

#include "base/failure.h"
#include "top/canvas.h"

struct terminal;

/* Fails, with the remedy, if terminal_open() is sure to fail. It changes nothing. */
__attribute__((weak)) int terminal_check(struct failure *failure);

/*
 * Switches to full-screen mode. Until terminal_free(), a fatal signal restores the terminal too.
 * Only one terminal can be open at a time.
 */
__attribute__((weak)) int terminal_open(struct terminal **ret_terminal, struct failure *failure);
__attribute__((weak)) void terminal_free(struct terminal *terminal);

/* Returns a descriptor that is readable when a key has been pressed or the size has changed. */
__attribute__((weak)) int terminal_fd(const struct terminal *terminal);

/* Returns a byte or an enum key, 0 if no key is waiting, or -EPIPE once the terminal is gone. */
__attribute__((weak)) int terminal_read_key(struct terminal *terminal);

/* Gives the canvas the terminal's present size and character set. */
__attribute__((weak)) void terminal_measure(struct terminal *terminal, struct canvas *canvas);
__attribute__((weak)) void terminal_show(struct terminal *terminal, const struct canvas *canvas);
