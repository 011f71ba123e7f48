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
	attr_t inks[INK_COUNT];
};

/* ncurses is not safe in a signal handler, so the way back is worked out beforehand. */
static struct {
	struct termios modes;
	char sequence[256];
	size_t length;
} rescue;

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
				     SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM,
				     SIGPROF, SIGSYS,  SIGIO,	SIGPWR };

static void restore_and_die(int signal_number)
{
	const ssize_t written = write(STDOUT_FILENO, rescue.sequence, rescue.length);

	(void)written;
	(void)tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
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

static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	rescue.length = 0;
	for (size_t at = 0; at < ARRAY_SIZE(capabilities); at++) {
		const char *sequence = tigetstr(capabilities[at]) ?: "";
		/* What follows a "$" is a delay, which only ncurses can carry out. */
		const size_t length = strcspn(sequence, "$");

		if (length > sizeof(rescue.sequence) - rescue.length)
			continue;
		memcpy(rescue.sequence + rescue.length, sequence, length);
		rescue.length += length;
	}
	replace_handlers(SIG_DFL, restore_and_die);
}

static void choose_inks(struct terminal *terminal, bool wants_colour)
{
	static const struct {
		short foreground;
		short background;
		attr_t with_colour;
		attr_t without;
	} inks[INK_COUNT] = {
		[INK_PLAIN] = { -1, -1, A_NORMAL, A_NORMAL },
		[INK_BOLD] = { -1, -1, A_BOLD, A_BOLD },
		[INK_DIM] = { -1, -1, A_DIM, A_DIM },
		[INK_ACCENT] = { COLOR_CYAN, -1, A_NORMAL, A_NORMAL },
		[INK_GOOD] = { COLOR_GREEN, -1, A_NORMAL, A_NORMAL },
		[INK_WARNING] = { COLOR_YELLOW, -1, A_NORMAL, A_BOLD },
		[INK_BAD] = { COLOR_RED, -1, A_BOLD, A_BOLD | A_UNDERLINE },
		[INK_HEADING] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE },
		[INK_SORTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
		[INK_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
		[INK_ALARM] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_BOLD | A_REVERSE },
	};
	const bool has_colour =
		wants_colour && has_colors() && start_color() == OK && use_default_colors() == OK;

	for (int ink = 0; ink < INK_COUNT; ink++) {
		terminal->inks[ink] = inks[ink].without;
		if (has_colour &&
		    init_pair((short)(ink + 1), inks[ink].foreground, inks[ink].background) == OK)
			terminal->inks[ink] = inks[ink].with_colour | (attr_t)COLOR_PAIR(ink + 1);
	}
}

static bool use_locale(const char *name)
{
	return setlocale(LC_CTYPE, name) && !strcmp(nl_langinfo(CODESET), "UTF-8");
}

static int unusable(struct failure *failure)
{
	return fail(failure, -ENOTTY,
		    "cannot draw on a terminal of type '%s'; set TERM, as to xterm, or use --batch",
		    getenv("TERM") ?: "");
}

int terminal_check(struct failure *failure)
{
	const char *type = getenv("TERM") ?: "";

	return *type && strcmp(type, "dumb") != 0 ? 0 : unusable(failure);
}

/* Keys come from the terminal itself when a recording comes from standard input. */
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
	    tcgetattr(STDOUT_FILENO, &rescue.modes) < 0 || !(terminal->input = fdopen(fd, "r")))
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
	/* Over ssh the named locale is often not installed. */
	terminal->is_ascii = output.is_ascii || !(use_locale("") || use_locale("C.UTF-8"));
	terminal->screen = newterm(NULL, stdout, terminal->input);
	if (!terminal->screen || !tigetstr("cup"))
		return unusable(failure);
	prepare_rescue();
	choose_inks(terminal, output.has_colour);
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
	VECTOR_FOR_EACH(stroke, &canvas->strokes) {
		(void)wattrset(stdscr, (int)terminal->inks[stroke->ink]);
		(void)mvwaddnstr(stdscr, (int)stroke->line, (int)stroke->column,
				 canvas->text.data + stroke->offset, (int)stroke->length);
	}
	(void)wrefresh(stdscr);
}
