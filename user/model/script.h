/* This finds out from an interpreter's arguments which script it runs. Any bytes are safe. */
#pragma once

#include "base/bytes.h"

/* Both members point into the bytes that the caller gave. */
struct script {
	struct bytes name; /* a file's base name, a module or a class; data is NULL if none */
	struct bytes args; /* the script's own arguments */
};

/*
 * Returns the script. `program` is the image's name and `args` is all of argv. There is no script
 * if the program is no known interpreter, or if its code came from an option or from standard
 * input.
 */
struct script script_find(struct bytes program, struct bytes exe, struct bytes args);

enum script_start {
	SCRIPT_NOT_NAMED,
	SCRIPT_NAMED,	   /* "#!" started it, so argv[0] is its interpreter */
	SCRIPT_RUN_BY_ENV, /* its first line is "#!/usr/bin/env INTERPRETER" */
};

/* Returns whether the program is itself a script and, if so, how that was started. */
enum script_start script_start_of(struct bytes program, struct bytes exe, struct bytes args);

/* Returns whether one of the first few arguments after argv[0] is a file with that base name. */
bool args_name_file(struct bytes args, struct bytes name);

/* Returns the program's own arguments, which for a script follow its interpreter and its path. */
struct bytes args_after_program(struct bytes program, struct bytes args);

/* Returns whether argv[0] is exactly that base name, as it mostly is. */
static inline bool args_begin_with(struct bytes args, struct bytes name)
{
	return args.length > name.length && !args.data[name.length] &&
	       names_equal((struct bytes){ args.data, name.length }, name);
}
