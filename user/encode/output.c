#include "encode/output.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>

#include "base/printable.h"
#include "base/units.h"
#include "base/utf8.h"

/* Returns the name of the locale that decides the encoding, or "" if none is set. */
static const char *locale_name(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t at = 0; at < ARRAY_SIZE(variables); at++) {
		const char *name = getenv(variables[at]);

		if (name && *name)
			return name;
	}
	return "";
}

/*
 * The locale's name is checked as well as the locale itself, because over ssh it is common for the
 * named locale not to be installed.
 */
static bool locale_is_utf8(void)
{
	const char *name = locale_name();
	const locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
	const bool is_utf8 = strcasestr(name, "utf-8") || strcasestr(name, "utf8") ||
			     (locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8"));

	if (locale)
		freelocale(locale);
	return is_utf8;
}

struct output output_for(FILE *file)
{
	struct output output = { .file = file, .columns = SIZE_MAX };
	struct winsize window = { 0 };
	uint64_t columns = 0;

	if (isatty(fileno(file))) {
		(void)ioctl(fileno(file), TIOCGWINSZ, &window);
		output.columns = window.ws_col ?: 80;
		output.has_colour =
			!*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "", "dumb") != 0;
	}
	/* Cron and CI name no locale at all, and their logs are read as UTF-8. */
	if (isatty(fileno(file)) || *locale_name())
		output.is_ascii = !locale_is_utf8();
	if (parse_count(getenv("COLUMNS") ?: "", &columns) == 0 && columns)
		output.columns = columns;
	output.columns = MAX(output.columns, 20U);
	return output;
}

size_t output_fitted(const struct output *output, struct bytes text, size_t columns,
		     enum style style)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",	[STYLE_GOOD] = "\033[32m",
		[STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
	};
	const bool is_styled = output->has_colour && style != STYLE_PLAIN && text.length;
	const size_t width = utf8_width(text);
	const bool is_cut = width > columns;

	if (!columns || !text.length)
		return 0;
	if (is_cut)
		text = utf8_fit(text, columns - 1);
	if (is_styled)
		(void)fputs(codes[style], output->file);
	(void)fwrite(text.data, 1, text.length, output->file);
	if (is_cut)
		(void)fputs(output_glyph(output, "…", "~"), output->file);
	if (is_styled)
		(void)fputs("\033[0m", output->file);
	return is_cut ? utf8_width(text) + 1 : width;
}

void output_line(const struct output *output, struct bytes text, enum style style)
{
	CLEANUP(buffer_done) struct buffer line = { 0 };

	buffer_add_printable(&line, text, output->is_ascii);
	output_fitted(output, buffer_bytes(&line), output->columns, style);
	(void)fputc('\n', output->file);
}

struct bytes output_take_line(struct bytes *rest, size_t columns)
{
	struct bytes line = utf8_fit(*rest, columns);

	/* Even the narrowest line takes something, so that the caller's loop ends. */
	line.length = line.length ?: rest->length;
	if (line.length < rest->length) {
		const char *space = memrchr(line.data, ' ', line.length + 1);

		line.length =
			space && space != line.data ? (size_t)(space - line.data) : line.length;
	}
	const size_t taken =
		line.length + (line.length < rest->length && line.data[line.length] == ' ');

	*rest = (struct bytes){ rest->data + taken, rest->length - taken };
	return line;
}

void output_paragraph(const struct output *output, const char *text, enum style style)
{
	for (struct bytes rest = bytes_of(text); rest.length;)
		output_line(output, output_take_line(&rest, output->columns), style);
}
