/*
 * Builds files into the program as C strings. The compiler does not list these files as
 * dependencies, so embed.mk does.
 */
#pragma once

/* The path is relative to the top of the tree, where make runs. */
#define FROM_FILE(name) ".incbin \"user/export/" name "\"\n"

/* The symbol is global, since link-time optimization can move its users to another object. */
#define EMBED(symbol, files)                                                                       \
	extern const char symbol[];                                                                \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files                   \
		".byte 0\n.popsection")
