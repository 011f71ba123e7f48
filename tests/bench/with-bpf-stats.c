/*
 * with-bpf-stats FILE COMMAND...: runs the command, and writes to FILE the nanoseconds spent in the
 * BPF programs that it and its descendants loaded. FILE.each gets a line for each program.
 *
 * Programs are found through the descendants' descriptors, so other users' are never counted.
 */
#include <dirent.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/io.h"

enum {
	PROGRAM_LIMIT = 256,
	PROCESS_LIMIT = 16,
	SEARCHES = 100
};

static struct {
	uint32_t id;
	int fd;
} programs[PROGRAM_LIMIT];
static size_t program_count;
static pid_t child;

static int bpf(int command, union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

/* Holding a program keeps its figures after its owner has gone. */
static void hold(uint32_t id)
{
	union bpf_attr attributes;

	for (size_t at = 0; at < program_count; at++)
		if (programs[at].id == id)
			return;
	memset(&attributes, 0, sizeof(attributes));
	attributes.prog_id = id;
	programs[program_count].id = id;
	programs[program_count].fd = bpf(BPF_PROG_GET_FD_BY_ID, &attributes);
	program_count += programs[program_count].fd >= 0 && program_count + 1 < PROGRAM_LIMIT;
}

static void hold_programs_of(pid_t pid)
{
	char path[320];

	snprintf(path, sizeof(path), "/proc/%d/fdinfo", pid);
	DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		CLEANUP(buffer_done) struct buffer info = { 0 };

		snprintf(path, sizeof(path), "/proc/%d/fdinfo/%s", pid, entry->d_name);
		const char *id = read_file(path, 1 << 16, &info) ?
					 NULL :
					 strstr(buffer_string(&info), "prog_id:");

		if (id)
			hold((uint32_t)strtoul(id + strlen("prog_id:"), NULL, 10));
	}
	if (directory)
		closedir(directory);
}

/* Tracers are the first few of the family; what they trace comes after. */
static void search_family(void)
{
	pid_t family[PROCESS_LIMIT] = { child };

	for (size_t at = 0, count = 1; at < count; at++) {
		CLEANUP(buffer_done) struct buffer children = { 0 };
		char path[64];

		hold_programs_of(family[at]);
		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", family[at], family[at]);
		if (read_file(path, 1 << 16, &children) < 0)
			continue;
		char *next = (char *)buffer_string(&children);

		while (count < PROCESS_LIMIT && (family[count] = (pid_t)strtol(next, &next, 10)))
			count++;
	}
}

static void write_measurements(const char *path)
{
	CLEANUP(buffer_done) struct buffer each_path = { 0 };
	uint64_t total_ns = 0;

	buffer_printf(&each_path, "%s.each", path);
	CLEANUP_FCLOSE FILE *each = fopen(buffer_string(&each_path), "w");
	CLEANUP_FCLOSE FILE *total = fopen(path, "w");

	for (size_t at = 0; each && at < program_count; at++) {
		struct bpf_prog_info info;
		union bpf_attr attributes;

		memset(&info, 0, sizeof(info));
		memset(&attributes, 0, sizeof(attributes));
		attributes.info.bpf_fd = (uint32_t)programs[at].fd;
		attributes.info.info_len = sizeof(info);
		attributes.info.info = (uintptr_t)&info;
		if (bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes) < 0)
			continue;
		total_ns += info.run_time_ns;
		fprintf(each, "%-16s %10llu runs %14llu ns %8u instructions verified\n", info.name,
			info.run_cnt, info.run_time_ns, info.verified_insns);
	}
	if (total)
		fprintf(total, "%lu\n", total_ns);
}

int main(int argc, char **argv)
{
	union bpf_attr attributes;
	int status = 0;

	memset(&attributes, 0, sizeof(attributes));
	if (argc < 3 || bpf(BPF_ENABLE_STATS, &attributes) < 0) {
		fputs("usage, as root: with-bpf-stats FILE COMMAND...\n", stderr);
		return 2;
	}
	child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	for (int search = 0; !waitpid(child, &status, search < SEARCHES ? WNOHANG : 0); search++) {
		usleep(50000);
		search_family();
	}
	write_measurements(argv[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
