/* Generates the manual page ptally(1), using the man macros of roff. */
#include "base/version.h"
#include "cli/completion/completion.h"

static const char head[] =
	".TH PTALLY 1 \"\" \"ptally " PTALLY_VERSION "\" \"User Commands\"\n"
	".nh\n"
	".ad l\n"
	".SH NAME\n"
	"ptally \\- account for a process and everything it ever started\n"
	".SH SYNOPSIS\n"
	".B ptally\n"
	".IR COMMAND \" [\" OPTIONS ]\n"
	".br\n"
	".B ptally \\-\\-version\n"
	".SH DESCRIPTION\n"
	"ptally uses eBPF to find what a process and all its descendants cost, and where the time "
	"went. It counts the processes that lived for a millisecond, the daemons that detached and "
	"the children nobody waited for, and reports whatever it could not count.\n"
	".PP\n"
	"Capturing needs BTF, the BPF features of Linux 6.1, and root or CAP_BPF with CAP_PERFMON. "
	"Reading a recording needs none of these.\n";

static const char tail[] =
	".SH VALUES\n"
	".TP\n.I FILE\n"
	"A recording, plain or gzipped; \\- for a pipe; or a directory written by "
	"\\fBserve \\-\\-store\\fR.\n"
	".TP\n.I ID\n"
	"PID@START_NS, with the start in nanoseconds since boot; or a bare pid, if only one process had it.\n"
	".TP\n.I TIME\n"
	"250ms, 1.5s, 5m, 2h or 7d; a bare number is seconds. As an instant it counts from the "
	"start of the capture or, with a minus or \"ago\", back from its end. A time of day within "
	"the recording, a date and time with or without an offset, and @SECONDS work too.\n"
	".TP\n.I SIZE\n"
	"64K, 8M or 1G.\n"
	".SH EXIT STATUS\n"
	"0 for success, 1 for a failure, 2 for wrong usage, 3 when "
	"\\fBdiff \\-\\-fail\\-above\\fR is exceeded, and 4 when it cannot compare, because a "
	"recorded command failed or a recording is incomplete.\n"
	".PP\n"
	"\\fBrun\\fR returns the command's status, 128+N for signal N, 127 if it was not found, "
	"126 if it could not be run, and 125 for a failure of its own.\n"
	".SH SEE ALSO\n"
	".BR time (1),\n.BR top (1),\n.BR perf (1)\n"
	".PP\n"
	"The guides are installed in share/doc/ptally.\n";

/*
 * Appends a line of text. It escapes the characters that roff would typeset as non-ASCII, so that
 * examples can be pasted, and begins with \& so that a leading dot is not read as a request.
 */
static void add_line(struct buffer *out, const char *text)
{
	static const char *const escapes[UINT8_MAX + 1] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq",	 ['`'] = "\\(ga",
		['~'] = "\\(ti", ['^'] = "\\(ha", ['\n'] = "\n.br\n\\&",
	};

	buffer_add_string(out, "\\&");
	for (; *text; text++) {
		if (escapes[(uint8_t)*text])
			buffer_add_string(out, escapes[(uint8_t)*text]);
		else
			buffer_add_char(out, *text);
	}
	buffer_add_char(out, '\n');
}

static void add_option(struct buffer *out, const struct option_spec *spec)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	if (spec->letter)
		buffer_printf(&text, "-%c, ", spec->letter);
	option_add_usage(spec, &text);
	buffer_add_string(out, ".TP\n.B ");
	add_line(out, buffer_string(&text));
	text.length = 0;
	option_describe(spec, &text);
	add_line(out, buffer_string(&text));
}

static void add_command(struct buffer *out, const struct command *command)
{
	size_t position = 0;

	buffer_printf(out, ".SS ptally %s\n.B ptally %s\n[OPTIONS]\n", command->name,
		      command->name);
	add_line(out, command->operands ?: "");
	buffer_add_string(out, ".PP\n");
	add_line(out, command->description);
	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));)
		add_option(out, spec);
	if (!command->examples)
		return;
	buffer_add_string(out, ".PP\nExamples:\n.RS\n.EX\n");
	for (const char *const *example = command->examples; *example; example++)
		add_line(out, *example);
	buffer_add_string(out, ".EE\n.RE\n");
}

void write_manual(struct buffer *out)
{
	const struct command *command;

	buffer_add_string(out, head);
	for (size_t at = 0; (command = next_shown_command(&at));) {
		buffer_printf(out, ".TP 12\n.B %s\n", command->name);
		add_line(out, command->summary);
	}
	buffer_add_string(out, ".SH COMMANDS\n");
	for (size_t at = 0; (command = next_shown_command(&at));)
		add_command(out, command);
	buffer_add_string(out, tail);
}
