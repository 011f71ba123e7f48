/* Stands in for terminal.c in a build without ncursesw. No terminal ever opens. */
#include "top/terminal.h"

int terminal_check(struct failure *failure)
{
	return fail(failure, -ENOTSUP,
		    "this ptally was built without ncursesw; install libncurses-dev and run make "
		    "again, or use --batch");
}

int terminal_open(struct terminal **ret_terminal, struct failure *failure)
{
	(void)ret_terminal;
	return terminal_check(failure);
}

void terminal_free(struct terminal *terminal)
{
	(void)terminal;
}

int terminal_fd(const struct terminal *terminal)
{
	(void)terminal;
	return -1;
}

int terminal_read_key(struct terminal *terminal)
{
	(void)terminal;
	return -EPIPE;
}

void terminal_measure(struct terminal *terminal, struct canvas *canvas)
{
	(void)terminal;
	(void)canvas;
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas)
{
	(void)terminal;
	(void)canvas;
}
