/* What the workloads share. They wait on pipes and CPU clocks, never for a length of time. */
#ifndef TESTS_WORKLOADS_WORKLOAD_H
#define TESTS_WORKLOADS_WORKLOAD_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1024L * 1024)

/* Unlike any status that a workload ends with on purpose. */
#define BROKEN 98

/* The result of a call that returns a negative number and sets errno when it fails. */
#define must(call)                                                                                 \
	({                                                                                         \
		typeof(call) must_result = (call);                                                 \
                                                                                                   \
		if (must_result < 0)                                                               \
			err(BROKEN, "%s", #call);                                                  \
		must_result;                                                                       \
	})

static inline void need_arguments(int argc, int count, const char *usage)
{
	if (argc <= count)
		errx(BROKEN, "expected %s", usage);
}

static inline int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static inline long long thread_cpu_ns(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Spends at least that much CPU, nearly all of it in user mode. */
static inline void burn_ms(int ms)
{
	long long end_ns = ms ? thread_cpu_ns() + ms * 1000000LL : 0;

	while (ms && thread_cpu_ns() < end_ns)
		for (volatile int spin = 0; spin < 20000; spin++)
			continue;
}

static inline char *touch_memory(long bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(BROKEN, "mmap");
	return memory;
}

static inline pid_t clone_with(struct clone_args arguments)
{
	/* The kernel refuses a signal with CLONE_PARENT, and copies the caller's. */
	if (!(arguments.flags & CLONE_PARENT))
		arguments.exit_signal = SIGCHLD;
	return (pid_t)must(syscall(SYS_clone3, &arguments, sizeof(arguments)));
}

/* The child is charged to that cgroup from its first instruction. */
static inline pid_t fork_into_cgroup(const char *directory)
{
	int fd = must(open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	pid_t pid = clone_with((struct clone_args){ .flags = CLONE_INTO_CGROUP, .cgroup = fd });

	close(fd);
	return pid;
}

static inline _Noreturn void become(char *const *argv)
{
	execvp(argv[0], argv);
	warn("%s", argv[0]);
	_exit(BROKEN);
}

/* Returns the status as a shell gives it. */
static inline int reap(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0));
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, body, argument);
	if (errno)
		err(BROKEN, "pthread_create");
	return thread;
}

static inline void await_end_of_file(int fd)
{
	char byte;

	while (must(read(fd, &byte, 1)) > 0)
		continue;
}

/* The text lasts until the next call. */
static inline const char *read_proc(pid_t pid, const char *name)
{
	static char text[4096];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/%s", pid, name);
	fd = must(open(text, O_RDONLY | O_CLOEXEC));
	text[must(read(fd, text, sizeof(text) - 1))] = '\0';
	close(fd);
	return text;
}

/* The kernel shows a task's system call only once it has left the CPU and its counters stand. */
static inline void await_off_cpu(pid_t pid)
{
	while (strncmp(read_proc(pid, "syscall"), "running", strlen("running")) == 0)
		usleep(1000);
}

static inline void await_zombie(pid_t child)
{
	siginfo_t info;

	must(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	await_off_cpu(child);
}

#endif
