#include "cli/live.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "capture/container_scope.h"

_Static_assert((int)TEXT_LIST_LIMIT <= (int)SCOPE_LIMIT, "a scope holds all that can be given");

const struct option_spec scope_specs[] = {
	{ "all", 0, OPTION_FLAG, offsetof(struct scope_options, is_all),
	  .help = "every process that this pid namespace can see" },
	{ "pid", 0, OPTION_TEXTS, offsetof(struct scope_options, pids), "PID",
	  .help = "this process and its descendants; repeats" },
	{ "cgroup", 0, OPTION_TEXTS, offsetof(struct scope_options, cgroups), "PATH",
	  .help = "this cgroup and those below it; repeats" },
	{ "container", 0, OPTION_TEXTS, offsetof(struct scope_options, containers), "NAME_OR_ID",
	  .help = "this container; the beginning of an id will do; repeats" },
	{ 0 },
};

const struct option_spec tuning_specs[] = {
	{ "states", 0, OPTION_FLAG, offsetof(struct tuning_options, has_states),
	  .help = "also record each thread's scheduler states, at a cost per context switch" },
	{ "files", 0, OPTION_FLAG, offsetof(struct tuning_options, has_files),
	  .help = "also record the files that each process reads and writes, at a cost per system call" },
	{ "network", 0, OPTION_FLAG, offsetof(struct tuning_options, has_network),
	  .help = "also count bytes sent and received, at a cost per socket call" },
	{ "interval", 0, OPTION_DURATION, offsetof(struct tuning_options, interval_ns), "TIME",
	  .help = "how often to sample the living (run: 250ms, later 1s to 4s; serve without --store: 5s; else 1s)" },
	{ "no-args", 0, OPTION_FLAG, offsetof(struct tuning_options, omits_args),
	  .help = "do not read arguments, which can hold secrets" },
	REDACT_OPTION(offsetof(struct tuning_options, redact)),
	{ "buffer-size", 0, OPTION_SIZE, offsetof(struct tuning_options, ring_bytes), "SIZE",
	  .help = "the kernel's ring buffer, from 64K to 1G (4M; more with --files or over 16 CPUs)" },
	{ "max-tasks", 0, OPTION_COUNT, offsetof(struct tuning_options, max_tasks), "N",
	  .help = "threads tracked at once (16384, or twice the host's if that is more)" },
	{ 0 },
};

bool scope_is_given(const struct scope_options *scope)
{
	return scope->is_all || scope->pids.count || scope->cgroups.count ||
	       scope->containers.count;
}

void move_containers_to_filter(struct scope_options *scope, struct input_options *input)
{
	input->places[PLACE_CONTAINER] = scope->containers;
	scope->containers.count = 0;
}

int apply_pids(const struct command *command, const struct text_list *pids, struct scope *scope)
{
	for (size_t at = 0; at < pids->count; at++) {
		uint64_t pid;

		if (parse_count(pids->items[at], &pid) < 0 || !pid || pid > INT32_MAX)
			return usage_error(command, "'%s' is not a pid", pids->items[at]);
		scope->pids[scope->pid_count++] = (uint32_t)pid;
	}
	return 0;
}

int apply_scope(const struct command *command, const struct scope_options *given,
		struct scope *scope, struct failure *failure)
{
	static struct text_pool container_paths;

	if (given->is_all && (given->pids.count || given->cgroups.count || given->containers.count))
		return usage_error(
			command, "--all already includes every other scope; give one or the other");
	scope->is_all = given->is_all;
	for (size_t at = 0; at < given->cgroups.count; at++)
		scope->cgroups[scope->cgroup_count++] = given->cgroups.items[at];
	for (size_t at = 0; at < given->containers.count; at++) {
		const int result = scope_add_container(scope, given->containers.items[at],
						       &container_paths, failure);

		if (result < 0)
			return result;
	}
	return apply_pids(command, &given->pids, scope);
}

int apply_redaction(const struct command *command, const char *pattern,
		    struct redactor **ret_redactor)
{
	static struct redactor redactor;
	struct failure failure;

	*ret_redactor = pattern ? &redactor : NULL;
	if (pattern && redactor_init(&redactor, pattern, &failure) < 0)
		return usage_error(command, "%s", failure.text);
	return 0;
}

int apply_tuning(const struct command *command, const struct tuning_options *given,
		 struct capture_options *options)
{
	struct failure failure;

	if (check_tuning(given->interval_ns, given->ring_bytes, given->max_tasks, &failure) < 0)
		return usage_error(command, "%s", failure.text);
	if (given->ring_bytes != TUNING_DEFAULT) {
		/* Round up, because the kernel accepts only a power of two. */
		for (options->ring_bytes = LEAST_RING_BYTES;
		     options->ring_bytes < given->ring_bytes;)
			options->ring_bytes *= 2;
	}
	if (given->max_tasks != TUNING_DEFAULT)
		options->max_tasks = (uint32_t)given->max_tasks;
	options->has_states = given->has_states;
	options->has_files = given->has_files;
	options->has_network = given->has_network;
	options->has_args = !given->omits_args;
	options->interval_ns = given->interval_ns;
	return apply_redaction(command, given->redact, &options->redactor);
}

/*
 * Returns the signals that stop a capture. It also ignores SIGPIPE and SIGXFSZ, so that a failed
 * write returns an error and does not kill ptally.
 */
static sigset_t prepare_stop_signals(void)
{
	struct sigaction on_hang_up;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup SIGHUP is ignored, and handling it would undo that. */
	if (sigaction(SIGHUP, NULL, &on_hang_up) == 0 && on_hang_up.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	return signals;
}

int open_stop_signals(void)
{
	const sigset_t signals = prepare_stop_signals();

	(void)sigprocmask(SIG_BLOCK, &signals, NULL);
	const int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

static int stop_event_fd = -1;
static unsigned int stop_grace_s;

/* Makes the stop descriptor readable, and sets the alarm that ends a blocked process. */
static void on_stop_signal(int signal_number)
{
	const uint64_t count = (uint64_t)signal_number;
	const int saved_errno = errno;

	if (write(stop_event_fd, &count, sizeof(count)) > 0)
		(void)alarm(stop_grace_s);
	errno = saved_errno;
}

int open_stop_event(int output_fd)
{
	enum {
		GRACE_S = 10
	};
	const struct sigaction action = { .sa_handler = on_stop_signal, .sa_flags = SA_RESTART };
	const sigset_t signals = prepare_stop_signals();
	struct stat output;

	stop_event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_event_fd < 0)
		return -errno;
	stop_grace_s = fstat(output_fd, &output) == 0 && S_ISREG(output.st_mode) ? 0 : GRACE_S;
	for (int signal_number = SIGHUP; signal_number <= SIGTERM; signal_number++)
		if (sigismember(&signals, signal_number))
			(void)sigaction(signal_number, &action, NULL);
	(void)sigprocmask(SIG_UNBLOCK, &signals, NULL);
	/* Return a copy, because the handler can still run after the caller has closed it. */
	const int fd = fcntl(stop_event_fd, F_DUPFD_CLOEXEC, 3);

	return fd < 0 ? -errno : fd;
}

int live_loop_run(const struct live_loop *loop, struct failure *failure)
{
	const uint64_t end_ns =
		loop->duration_ns ? saturating_add(clock_ns(CLOCK_BOOTTIME), loop->duration_ns) :
				    UINT64_MAX;
	int result = 0;

	while (result == 0 && !(loop->is_over && *loop->is_over)) {
		struct pollfd ready[] = { { .fd = capture_fd(loop->capture), .events = POLLIN },
					  { .fd = loop->stop_fd, .events = POLLIN },
					  { .fd = loop->output_fd } };
		const uint64_t left_ns = saturating_sub(end_ns, clock_ns(CLOCK_BOOTTIME));
		const struct timespec left = timespec_of(left_ns);

		if (ppoll(ready, ARRAY_SIZE(ready), loop->duration_ns ? &left : NULL, NULL) < 0 &&
		    errno != EINTR)
			return -errno;
		if (ready[2].revents)
			return -EPIPE;
		if (!left_ns || ready[1].revents)
			break;
		if (ready[0].revents)
			result = capture_pump(loop->capture, failure);
	}
	return result < 0 ? result : capture_finish(loop->capture, failure);
}

bool ends_scope(const struct scope *scope, const struct event *event)
{
	return event->kind == EVENT_SWEEP && !event->sweep.threads && !scope->is_all &&
	       !scope->cgroup_count;
}
