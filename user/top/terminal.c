#include "top/terminal.h"

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "encode/output.h"
#include "top/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>

enum {
	ESCAPE_DELAY_MS = 25,
	CONTROL_L = 12,
	DELETE = 127
};

struct terminal {
	SCREEN *screen;
	FILE *input;
	int poll_fd;
	int resize_fd;
	bool is_ascii;
	attr_t attrs[ATTR_COUNT];
};

/*
 * This is what restores the terminal after a fatal signal. It is prepared beforehand, because
 * ncurses is not safe in a signal handler.
 */
static struct {
	struct termios modes;
	char sequence[256];
	size_t length;
} restoration;

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
				     SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM,
				     SIGPROF, SIGSYS,  SIGIO,	SIGPWR };

static void restore_and_die(int signal_number)
{
	const ssize_t written = write(STDOUT_FILENO, restoration.sequence, restoration.length);

	(void)written;
	(void)tcsetattr(STDOUT_FILENO, TCSANOW, &restoration.modes);
	(void)raise(signal_number);
}

static void replace_handlers(void (*old)(int), void (*new)(int))
{
	for (size_t at = 0; at < ARRAY_SIZE(fatal_signals); at++) {
		struct sigaction action;

		if (sigaction(fatal_signals[at], NULL, &action) < 0 || action.sa_handler != old)
			continue;
		action = (struct sigaction){ .sa_handler = new, .sa_flags = (int)SA_RESETHAND };
		(void)sigaction(fatal_signals[at], &action, NULL);
	}
}

static void prepare_restoration(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	restoration.length = 0;
	for (size_t at = 0; at < ARRAY_SIZE(capabilities); at++) {
		const char *sequence = tigetstr(capabilities[at]) ?: "";
		/* What follows a "$" is a delay, which only ncurses can carry out. */
		const size_t length = strcspn(sequence, "$");

		if (length > sizeof(restoration.sequence) - restoration.length)
			continue;
		memcpy(restoration.sequence + restoration.length, sequence, length);
		restoration.length += length;
	}
	replace_handlers(SIG_DFL, restore_and_die);
}

static void choose_attrs(struct terminal *terminal, bool wants_colour)
{
	static const struct {
		short foreground;
		short background;
		attr_t with_colour;
		attr_t without;
	} attrs[ATTR_COUNT] = {
		[ATTR_PLAIN] = { -1, -1, A_NORMAL, A_NORMAL },
		[ATTR_BOLD] = { -1, -1, A_BOLD, A_BOLD },
		[ATTR_DIM] = { -1, -1, A_DIM, A_DIM },
		[ATTR_ACCENT] = { COLOR_CYAN, -1, A_NORMAL, A_NORMAL },
		[ATTR_GOOD] = { COLOR_GREEN, -1, A_NORMAL, A_NORMAL },
		[ATTR_WARNING] = { COLOR_YELLOW, -1, A_NORMAL, A_BOLD },
		[ATTR_BAD] = { COLOR_RED, -1, A_BOLD, A_BOLD | A_UNDERLINE },
		[ATTR_HEADING] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE },
		[ATTR_SORTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
		[ATTR_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
		[ATTR_ALARM] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_BOLD | A_REVERSE },
	};
	const bool has_colour =
		wants_colour && has_colors() && start_color() == OK && use_default_colors() == OK;

	for (int attr = 0; attr < ATTR_COUNT; attr++) {
		terminal->attrs[attr] = attrs[attr].without;
		if (has_colour && init_pair((short)(attr + 1), attrs[attr].foreground,
					    attrs[attr].background) == OK)
			terminal->attrs[attr] =
				attrs[attr].with_colour | (attr_t)COLOR_PAIR(attr + 1);
	}
}

static bool use_locale(const char *name)
{
	return setlocale(LC_CTYPE, name) && !strcmp(nl_langinfo(CODESET), "UTF-8");
}

static int fail_unusable(struct failure *failure)
{
	return fail(failure, -ENOTTY,
		    "cannot draw on a terminal of type '%s'; set TERM, as to xterm, or use --batch",
		    getenv("TERM") ?: "");
}

int terminal_check(struct failure *failure)
{
	const char *type = getenv("TERM") ?: "";

	return *type && strcmp(type, "dumb") != 0 ? 0 : fail_unusable(failure);
}

/*
 * Opens the source of keys and watches for resizes. The keys come from /dev/tty if standard input
 * carries a recording.
 */
static int open_input(struct terminal *terminal)
{
	CLEANUP_CLOSE int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
						      open("/dev/tty", O_RDONLY | O_CLOEXEC);
	struct epoll_event readable = { .events = EPOLLIN };
	sigset_t resize;

	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	if (fd < 0 || sigprocmask(SIG_BLOCK, &resize, NULL) < 0)
		return -errno;
	terminal->resize_fd = signalfd(-1, &resize, SFD_CLOEXEC | SFD_NONBLOCK);
	terminal->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (terminal->resize_fd < 0 || terminal->poll_fd < 0 ||
	    epoll_ctl(terminal->poll_fd, EPOLL_CTL_ADD, fd, &readable) < 0 ||
	    epoll_ctl(terminal->poll_fd, EPOLL_CTL_ADD, terminal->resize_fd, &readable) < 0 ||
	    tcgetattr(STDOUT_FILENO, &restoration.modes) < 0 ||
	    !(terminal->input = fdopen(fd, "r")))
		return -errno;
	(void)move_fd(&fd);
	return 0;
}

static int start_curses(struct terminal *terminal, struct failure *failure)
{
	const struct output output = output_for(stdout);
	const int result = open_input(terminal);

	if (result < 0)
		return fail(failure, result, "cannot read keys from the terminal: %s; use --batch",
			    strerror(-result));
	/* Fall back on C.UTF-8, because over ssh the user's locale is often not installed. */
	terminal->is_ascii = output.is_ascii || !(use_locale("") || use_locale("C.UTF-8"));
	terminal->screen = newterm(NULL, stdout, terminal->input);
	if (!terminal->screen || !tigetstr("cup"))
		return fail_unusable(failure);
	prepare_restoration();
	choose_attrs(terminal, output.has_colour);
	(void)cbreak();
	(void)noecho();
	(void)nonl();
	(void)curs_set(0);
	(void)keypad(stdscr, true);
	(void)nodelay(stdscr, true);
	(void)set_escdelay(ESCAPE_DELAY_MS);
	return 0;
}

int terminal_open(struct terminal **ret_terminal, struct failure *failure)
{
	struct terminal *terminal = calloc(1, sizeof(*terminal));

	if (!terminal)
		return -ENOMEM;
	terminal->poll_fd = terminal->resize_fd = -1;
	const int result = start_curses(terminal, failure);

	if (result < 0)
		terminal_free(terminal);
	else
		*ret_terminal = terminal;
	return result;
}

void terminal_free(struct terminal *terminal)
{
	if (terminal->screen) {
		(void)endwin();
		replace_handlers(restore_and_die, SIG_DFL);
		delscreen(terminal->screen);
	}
	fclosep(&terminal->input);
	closep(&terminal->poll_fd);
	closep(&terminal->resize_fd);
	free(terminal);
}

int terminal_fd(const struct terminal *terminal)
{
	return terminal->poll_fd;
}

/* Converts a key of ncurses into a byte or an enum key. Returns 0 for one that `top` ignores. */
static int translate(int key)
{
	static const int pairs[][2] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },   { '\r', PRESS_ENTER },
		{ '\n', PRESS_ENTER },	      { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ DELETE, PRESS_BACKSPACE },  { '\b', PRESS_BACKSPACE },
		{ KEY_BTAB, PRESS_BACK_TAB },
	};

	for (size_t at = 0; at < ARRAY_SIZE(pairs); at++)
		if (pairs[at][0] == key)
			return pairs[at][1];
	if (key >= KEY_F(1) && key <= KEY_F(12))
		return PRESS_F0 + key - KEY_F0;
	return key < KEY_MIN && key != CONTROL_L ? key : 0;
}

int terminal_read_key(struct terminal *terminal)
{
	struct pollfd input = { .fd = fileno(terminal->input) };
	struct signalfd_siginfo resize;

	if (poll(&input, 1, 0) > 0)
		return -EPIPE;
	if (read(terminal->resize_fd, &resize, sizeof(resize)) > 0)
		(void)clearok(curscr, true);
	for (int key; (key = wgetch(stdscr)) != ERR;) {
		if (key == CONTROL_L)
			(void)clearok(curscr, true);
		if (translate(key))
			return translate(key);
	}
	return 0;
}

void terminal_measure(struct terminal *terminal, struct canvas *canvas)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col))
		(void)resize_term(size.ws_row, size.ws_col);
	canvas->lines = (size_t)getmaxy(stdscr);
	canvas->columns = (size_t)getmaxx(stdscr);
	canvas->is_ascii = terminal->is_ascii;
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas)
{
	(void)werase(stdscr);
	VECTOR_FOR_EACH(run, &canvas->runs) {
		(void)wattrset(stdscr, (int)terminal->attrs[run->attr]);
		(void)mvwaddnstr(stdscr, (int)run->line, (int)run->column,
				 canvas->text.data + run->offset, (int)run->length);
	}
	(void)wrefresh(stdscr);
}
