#include "base/utf8.h"

#include <locale.h>
#include <wchar.h>

size_t utf8_decode(struct bytes text, uint32_t *ret_code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text.data;

	if (!text.length)
		return 0;
	if (bytes[0] < 0x80) {
		*ret_code = bytes[0];
		return 1;
	}
	const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7fU >> length);

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > text.length)
		return 0;
	for (size_t at = 1; at < length; at++) {
		if ((bytes[at] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[at] & 0x3fU);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	*ret_code = code;
	return length;
}

bool utf8_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Output is UTF-8 whatever the user's locale is, so wcwidth() is called in a UTF-8 locale. */
static size_t character_width(uint32_t code)
{
	static locale_t unicode;

	if (code < 0x300)
		return 1;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) ?: LC_GLOBAL_LOCALE;
	const locale_t previous = uselocale(unicode);
	const int width = wcwidth((wchar_t)code);

	uselocale(previous);
	return width < 0 ? 1 : (size_t)width;
}

/* Finds the longest prefix within the limit. Returns its columns, and stores its bytes. */
static size_t measure_prefix(struct bytes text, size_t limit_columns, size_t *ret_length)
{
	size_t columns = 0;
	size_t at = 0;

	while (at < text.length) {
		uint32_t code = '?';
		const size_t length =
			utf8_decode((struct bytes){ text.data + at, text.length - at }, &code);
		const size_t width = character_width(code);

		if (width > limit_columns - columns)
			break;
		columns += width;
		at += length ?: 1;
	}
	*ret_length = at;
	return columns;
}

size_t utf8_width(struct bytes text)
{
	return measure_prefix(text, SIZE_MAX, &text.length);
}

struct bytes utf8_fit(struct bytes text, size_t columns)
{
	measure_prefix(text, columns, &text.length);
	return text;
}
