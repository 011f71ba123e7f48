#include "capture/smaps.h"

#include "base/io.h"

enum {
	PROC_FILE_LIMIT_BYTES = 16384,
	ARGS_ADDRESS_FIELD = 48 /* arg_start in proc_pid_stat(5) */
};

static const char *read_proc_file(uint32_t pid, const char *name, struct buffer *text)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return read_file(path, PROC_FILE_LIMIT_BYTES, text) < 0 ? "" : buffer_string(text);
}

bool smaps_are_available(void)
{
	char pid[16] = "";

	return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 &&
	       strtol(pid, NULL, 10) == getpid();
}

uint64_t smaps_args_address(uint32_t pid)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	/* The second field is the name, which can hold spaces and brackets. */
	const char *at = strrchr(read_proc_file(pid, "stat", &text), ')');

	for (uint32_t field = 2; at && field < ARGS_ADDRESS_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static bool parse_size_line(const char *text, const char *label, uint64_t *ret_bytes)
{
	const char *line = strstr(text, label);

	*ret_bytes = line ? strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
	return line;
}

bool smaps_read(uint32_t pid, struct smaps *ret_smaps)
{
	CLEANUP(buffer_done) struct buffer buffer = { 0 };
	const char *text = read_proc_file(pid, "smaps_rollup", &buffer);

	return parse_size_line(text, "\nAnonymous:", &ret_smaps->anon_bytes) &&
	       parse_size_line(text, "\nPss_Anon:", &ret_smaps->anon_share_bytes) &&
	       parse_size_line(text, "\nPss_Shmem:", &ret_smaps->shmem_share_bytes) &&
	       parse_size_line(text, "\nPrivate_Dirty:", &ret_smaps->private_bytes);
}
