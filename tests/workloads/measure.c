/* measure COMMAND...: runs it, and prints its final counters as wait4 and /proc give them. */
#include <sys/resource.h>

#include "workload.h"

static long long field(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	if (!found)
		errx(BROKEN, "no %s in %s", key, text);
	return strtoll(found + strlen(key), NULL, 10);
}

static long long nanoseconds(struct timeval time)
{
	return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

static void print_from_proc(pid_t pid)
{
	const char *text = read_proc(pid, "schedstat");

	printf("\"cpu_ns\": %lld, \"runqueue_ns\": %lld, ", field(text, ""), field(text, " "));
	text = read_proc(pid, "io");
	printf("\"read_chars\": %lld, \"write_chars\": %lld, ", field(text, "rchar:"),
	       field(text, "wchar:"));
}

static void print_usage(const struct rusage *usage)
{
	printf("\"user_ns\": %lld, \"system_ns\": %lld, ", nanoseconds(usage->ru_utime),
	       nanoseconds(usage->ru_stime));
	printf("\"read_bytes\": %ld, \"write_bytes\": %ld, ", usage->ru_inblock * 512,
	       usage->ru_oublock * 512);
	printf("\"minor_faults\": %ld, \"major_faults\": %ld, ", usage->ru_minflt,
	       usage->ru_majflt);
	printf("\"voluntary_switches\": %ld, \"involuntary_switches\": %ld, ", usage->ru_nvcsw,
	       usage->ru_nivcsw);
	printf("\"peak_rss_bytes\": %ld", usage->ru_maxrss * 1024);
}

int main(int argc, char **argv)
{
	struct rusage usage;
	pid_t child;
	int status;

	need_arguments(argc, 1, "COMMAND...");
	child = must(fork());
	if (child == 0)
		become(argv + 1);
	await_zombie(child);
	printf("{\"pid\": %d, ", child);
	print_from_proc(child);
	must(wait4(child, &status, 0, &usage));
	print_usage(&usage);
	printf("}\n");
	return status == 0 ? 0 : BROKEN;
}
