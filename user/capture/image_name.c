#include "capture/image_name.h"

enum {
	COMM_LIMIT = 15,
	SCRIPT_ARGUMENTS = 3
};

/* Recognises names such as /dev/fd/3 and /proc/self/exe, which say nothing about the program. */
static bool names_a_descriptor(struct bytes filename)
{
	const struct bytes base = bytes_base_name(filename);
	size_t digits = 0;

	if (!bytes_start_with(filename, bytes_of("/dev/fd/")) &&
	    !bytes_start_with(filename, bytes_of("/proc/")))
		return false;
	while (digits < base.length && base.data[digits] >= '0' && base.data[digits] <= '9')
		digits++;
	return digits == base.length || bytes_is(base, "exe");
}

/*
 * Returns the base name of the program's file. A container runtime runs a copy of itself from a
 * memfd or a detached mount, which has no path, so its first argument is used.
 */
static struct bytes name_of_file(struct bytes exe, struct bytes args)
{
	struct bytes name = bytes_base_name(exe);
	struct bytes first;
	/* runc and crun call that copy "/memfd:NAME_cloned:/proc/self/exe". */
	const size_t prefix_bytes = strlen("/memfd:");
	const char *cloned = bytes_start_with(exe, bytes_of("/memfd:")) ?
				     memmem(exe.data, exe.length, "_cloned:", strlen("_cloned:")) :
				     NULL;

	if (cloned)
		return (struct bytes){ exe.data + prefix_bytes,
				       (size_t)(cloned - exe.data) - prefix_bytes };
	if ((!name.length || bytes_start_with(exe, bytes_of("/memfd:"))) &&
	    bytes_split(&args, '\0', &first) && first.length && !names_a_descriptor(first))
		return bytes_base_name(first);
	return name;
}

struct bytes name_of_executed(struct bytes filename, struct bytes exe, struct bytes args)
{
	return filename.length && !names_a_descriptor(filename) ? bytes_base_name(filename) :
								  name_of_file(exe, args);
}

/* Returns whether `comm` is what the kernel, which keeps 15 bytes, would make of `name`. */
static bool was_cut_to(struct bytes name, struct bytes comm)
{
	return comm.length == COMM_LIMIT ? bytes_start_with(name, comm) : bytes_equal(name, comm);
}

struct bytes name_of_running(struct bytes comm, struct bytes exe, struct bytes args)
{
	const struct bytes all_args = args;
	struct bytes argument;

	/* A script's path comes after its interpreter and at most one option. */
	for (size_t at = 0; at < SCRIPT_ARGUMENTS && bytes_split(&args, '\0', &argument); at++) {
		struct bytes name = bytes_base_name(argument);

		/* A login shell's first argument begins with a dash. */
		if (!at && name.length && name.data[0] == '-')
			name = (struct bytes){ name.data + 1, name.length - 1 };
		if (name.length && was_cut_to(name, comm))
			return name;
	}
	exe = name_of_file(exe, all_args);
	return all_args.length || !comm.length || was_cut_to(exe, comm) ? exe : comm;
}
