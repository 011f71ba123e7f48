#include "capture/file_calls.h"

#include <stdbool.h>
#include <sys/syscall.h>

#include "base/macros.h"

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

enum {
	NONE = WIRE_CALL_NUMBERS
};

/* The C library's headers give the numbers of only one interface, so they are all spelt out. */
static const struct {
	enum file_call call;
	uint16_t x86_64, i386, arm64, arm;
} numbers[] = {
	{ CALL_OPEN, 2, 5, NONE, 5 },	     /* open */
	{ CALL_OPEN, 85, 8, NONE, 8 },	     /* creat */
	{ CALL_OPEN, 304, 342, 265, 371 },   /* open_by_handle_at, which creates no file */
	{ CALL_OPENAT, 257, 295, 56, 322 },  /* openat */
	{ CALL_OPENAT, 437, 437, 437, 437 }, /* openat2 */
	{ CALL_EXEC, 59, 11, 221, 11 },	     /* execve */
	{ CALL_EXEC, 322, 358, 281, 387 },   /* execveat */
	{ CALL_RENAME, 82, 38, NONE, 38 },
	{ CALL_RENAMEAT, 264, 302, 38, 329 },
	{ CALL_RENAMEAT2, 316, 353, 276, 382 },
	{ CALL_LINK, 86, 9, NONE, 9 },
	{ CALL_LINKAT, 265, 303, 37, 330 },
	{ CALL_UNLINK, 87, 10, NONE, 10 },
	{ CALL_UNLINKAT, 263, 301, 35, 328 },
	{ CALL_WAIT, 61, 114, 260, 114 },	 /* wait4 */
	{ CALL_SIGNAL_MASK, 14, 175, 135, 175 }, /* rt_sigprocmask */
	{ CALL_FORK, 56, 120, 220, 120 },	 /* clone */
	{ CALL_FORK, 58, 190, NONE, 190 },	 /* vfork */
	{ CALL_FORK, 435, 435, 435, 435 },	 /* clone3 */
};

/* On arm64, a 32-bit program's exec of a 64-bit one returns under its 32-bit number. */
static bool may_end_as_native(uint8_t entry)
{
	return IS_ARM64 && entry >> WIRE_CALL_BITS == CALL_EXEC;
}

void fill_file_calls(struct wire_settings *settings)
{
	uint8_t *calls = settings->file_calls;

	for (size_t at = 0; at < ARRAY_SIZE(numbers); at++) {
		const uint16_t native = IS_ARM64 ? numbers[at].arm64 : numbers[at].x86_64;
		const uint16_t narrow = IS_ARM64 ? numbers[at].arm : numbers[at].i386;

		if (native != NONE)
			calls[native] |= (uint8_t)numbers[at].call;
		calls[narrow] |= (uint8_t)(numbers[at].call << WIRE_CALL_BITS);
	}
	for (uint32_t number = 0; number < WIRE_CALL_NUMBERS; number++)
		if (number != SYS_openat &&
		    (calls[number] % (1 << WIRE_CALL_BITS) || may_end_as_native(calls[number])))
			settings->file_call_filter[number % 64 / 32] |= 1U << number % 32;
	settings->openat_number = SYS_openat;
	settings->openat_entry = calls[SYS_openat];
}
