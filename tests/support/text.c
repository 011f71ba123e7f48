#include "support/text.h"

#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		abort();
	return text;
}

size_t text_count(const char *haystack, const char *needle)
{
	size_t count = 0;

	for (; (haystack = strstr(haystack, needle)); haystack += strlen(needle))
		count++;
	return count;
}

int text_matches(const char *haystack, const char *pattern)
{
	regex_t regex;
	int result;

	ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NEWLINE), 0);
	result = regexec(&regex, haystack, 0, NULL, 0);
	regfree(&regex);
	return result == 0;
}

size_t text_width(const char *text)
{
	size_t widest = 0, width = 0;

	for (; *text; text++) {
		if (*text == '\n' || *text == '\r')
			width = 0;
		else if ((*text & 0xc0) != 0x80 && ++width > widest)
			widest = width;
	}
	return widest;
}

size_t args_count(const char *const *args)
{
	size_t count = 0;

	while (args && args[count])
		count++;
	return count;
}

const char *const *args_join(const char *const *first, const char *const *second)
{
	size_t head = args_count(first), tail = args_count(second);
	const char **joined = calloc(head + tail + 1, sizeof(*joined));

	ck_assert_ptr_nonnull(joined);
	for (size_t i = 0; i < head + tail; i++)
		joined[i] = i < head ? first[i] : second[i - head];
	return joined;
}
