#include "capture/capture.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "capture/cgroup_paths.h"
#include "capture/container_follower.h"
#include "capture/contention.h"
#include "capture/cpu_meter.h"
#include "capture/host.h"
#include "capture/loss_meter.h"
#include "capture/object.h"
#include "capture/programs.h"
#include "capture/sample_schedule.h"
#include "capture/sharing.h"
#include "capture/start_event.h"
#include "capture/translate.h"
#include "capture/tuning.h"
#include "capture/user_namer.h"
#include "capture/wait_sampler.h"
#include "container/files.h"
#include "container/namer.h"

/*
 * How often the ring is drained. Waking up costs more than reading a few records, so it is seldom.
 */
#define DRAIN_NS (250 * NS_PER_MS)
/* A recorder that is killed must lose no more than this. */
#define LONGEST_DRAIN_NS NS_PER_S
#define PROMPT_DRAIN_NS (25 * NS_PER_MS)
/*
 * Dead threads keep their slots until they are finalized, so a sweep runs this often while any
 * wait.
 */
#define FINALIZE_NS NS_PER_S
/* Tearing down a large address space takes a while, but a hung exit must not hang ptally. */
#define DYING_TIMEOUT_NS (3 * NS_PER_S)
#define NAMES_TIMEOUT_NS (500 * NS_PER_MS)

enum {
	PASS_LIMIT = 4096,
	ADOPTION_PASS_LIMIT = 32,
};

struct capture {
	struct capture_options options;
	struct programs *programs;
	volatile struct wire_control *control;
	struct translator translator;
	struct container_namer *namer;
	struct container_follower follower;
	struct user_namer users;
	struct sharing sharing;
	struct wait_sampler wait_sampler;
	struct cpu_meter *cpu_meter; /* NULL if the scope is the whole host */
	struct sample_schedule schedule;
	struct event_sink sink;
	int poll_fd;
	int timer_fd;
	uint64_t clock_offset_ns;
	uint64_t swept_ns;
	uint32_t epoch;
	uint32_t awaited_root;
	/*
	 * These three are counted since the last sweep, to tell how many processes await
	 * finalizing.
	 */
	uint64_t exits;
	uint64_t earlier_exits;
	uint64_t closes;
	struct loss_meter loss;
};

uint64_t capture_now_ns(const struct capture *capture)
{
	return clock_ns(CLOCK_BOOTTIME) + capture->clock_offset_ns;
}

static int emit(struct capture *capture, struct event event)
{
	event.time_ns = event.time_ns ?: capture_now_ns(capture);
	return capture->sink.handle(capture->sink.context, &event);
}

/*
 * Sends a translated event to the sink. On the way it asks for the names of new users and
 * containers, and sends EVENT_ROOT once the command has been found.
 */
static int pass_on(void *context, const struct event *event)
{
	struct capture *capture = context;
	int result = 0;

	if (event_is_about_process(event->kind))
		result = user_namer_notice(&capture->users, event->info.uid, event->time_ns);
	if (result == 0 && event_is_about_process(event->kind) &&
	    event->info.euid != event->info.uid)
		result = user_namer_notice(&capture->users, event->info.euid, event->time_ns);
	if (result == 0 && event_is_about_process(event->kind))
		result = sharing_notice(&capture->sharing, event);
	if (result == 0 && event->kind == EVENT_SWEEP)
		result = sharing_measure(&capture->sharing, capture->sink, event->time_ns);
	if (result == 0)
		result = send_redacted(capture->options.redactor, capture->sink, event);
	cpu_meter_notice(capture->cpu_meter, event);
	if (event->kind == EVENT_CGROUP)
		container_namer_add_cgroup(capture->namer, event->cgroup.path);
	capture->exits += event->kind == EVENT_EXIT;
	capture->schedule.exits += event->kind == EVENT_EXIT;
	capture->closes += event->kind == EVENT_UNREPORTED || (event->kind == EVENT_THREAD_USAGE &&
							       (event->usage.flags & USAGE_CLOSES));
	if (result < 0 || !capture->awaited_root || event->kind != EVENT_PROCESS ||
	    event->info.id.pid != capture->awaited_root)
		return result;
	capture->awaited_root = 0;
	/* Without the task iterator, nothing else says what the command is until it calls exec. */
	if (!programs_object(capture->programs)->seeds_at_start)
		result = emit(capture,
			      (struct event){ EVENT_IMAGE, event->time_ns, event->info,
					      .image = { IMAGE_PREEXISTING, bytes_of("ptally") } });
	return result < 0 ?
		       result :
		       emit(capture, (struct event){ .kind = EVENT_ROOT, .root = event->info.id });
}

static int collect_names(struct capture *capture, uint64_t timeout_ns)
{
	const int result = user_namer_collect(&capture->users, timeout_ns, capture_now_ns(capture));

	if (result < 0)
		return result;
	if (timeout_ns)
		container_namer_flush(capture->namer, timeout_ns);
	return container_namer_collect(capture->namer, capture->sink, capture_now_ns(capture));
}

static int drain(struct capture *capture)
{
	const int result =
		programs_drain(capture->programs, translate_record, &capture->translator);

	return result < 0 ? result : send_all_reads(&capture->translator.files);
}

static int kernel_failed(struct failure *failure, int error, const char *action)
{
	if (check_kernel_features(failure) == -ENOSYS)
		return -ENOSYS;
	return fail(failure, error, "cannot %s: %s; 'ptally doctor' checks this host", action,
		    strerror(-error));
}

/*
 * Finds the offset between ptally's clock and the kernel's, which is not zero in a time namespace.
 * The kernel's clock is read between two readings of ours, and the closest of four tries is kept.
 */
static int learn_context(struct capture *capture, struct failure *failure)
{
	uint64_t narrowest_ns = UINT64_MAX;

	for (uint32_t attempt = 0; attempt < 4; attempt++) {
		const uint64_t before_ns = clock_ns(CLOCK_BOOTTIME);
		const int result = programs_learn_context(capture->programs);
		const uint64_t span_ns = clock_ns(CLOCK_BOOTTIME) - before_ns;
		const uint64_t offset_ns = capture->control->now_ns - before_ns;

		if (result < 0)
			return kernel_failed(failure, result, "run a BPF program");
		if (span_ns < narrowest_ns)
			capture->clock_offset_ns = offset_ns <= span_ns ? 0 : offset_ns;
		narrowest_ns = MIN(narrowest_ns, span_ns);
	}
	return 0;
}

static int check_pid(uint32_t pid, struct failure *failure)
{
	CLEANUP_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd >= 0 || (errno != ESRCH && errno != EINVAL && errno != ENOENT))
		return 0;
	return fail(failure, -ESRCH,
		    "no process has pid %u; give a process's id, not a thread's, as this pid "
		    "namespace numbers it",
		    pid);
}

static int open_timer(struct capture *capture)
{
	struct epoll_event on_timer = { .events = EPOLLIN };
	/* This is edge-triggered. Otherwise it would be ready whenever any record is waiting. */
	struct epoll_event on_filling = { .events = EPOLLIN | EPOLLET };

	capture->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	capture->timer_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	capture->namer = container_namer_new(host_root());
	if (capture->poll_fd < 0 || capture->timer_fd < 0 || !capture->namer ||
	    epoll_ctl(capture->poll_fd, EPOLL_CTL_ADD, container_namer_fd(capture->namer),
		      &on_timer) < 0 ||
	    epoll_ctl(capture->poll_fd, EPOLL_CTL_ADD, capture->timer_fd, &on_timer) < 0 ||
	    epoll_ctl(capture->poll_fd, EPOLL_CTL_ADD, programs_ring_fd(capture->programs),
		      &on_filling) < 0)
		return -errno;
	return 0;
}

static int load_for_scope(struct capture *capture, struct failure *failure)
{
	const struct scope *scope = &capture->options.scope;
	struct wire_cgroup_key cgroups[SCOPE_LIMIT];
	struct failure finding;
	int result = check_kernel(failure);

	if (result < 0)
		return result;
	result = check_privileges(&finding);
	if (result < 0)
		return fail(failure, result, "%s", finding.text);
	for (uint32_t at = 0; result == 0 && at < scope->pid_count; at++)
		result = check_pid(scope->pids[at], failure);
	for (uint32_t at = 0; result == 0 && at < scope->cgroup_count; at++)
		result = resolve_cgroup(scope->cgroups[at], &cgroups[at], failure);
	if (result == 0)
		result = programs_load(&capture->options, &capture->programs, failure);
	for (uint8_t at = 0; result == 0 && at < scope->cgroup_count; at++) {
		result = programs_watch_cgroup(capture->programs, cgroups[at], at);
		result = result == -EEXIST ? 0 : result;
	}
	return result;
}

int capture_open(const struct capture_options *options, struct capture **ret_capture,
		 struct failure *failure)
{
	CLEANUP(capture_freep) struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return -ENOMEM;
	capture->poll_fd = capture->timer_fd = -1;
	capture->options = *options;
	capture->translator.sink = (struct event_sink){ .handle = pass_on, .context = capture };
	capture->translator.files.sink = capture->translator.sink;
	capture->translator.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	choose_sizes(&capture->options);
	int result = load_for_scope(capture, failure);

	if (result < 0)
		return result;
	capture->control = programs_control(capture->programs);
	result = learn_context(capture, failure);
	if (result == 0)
		result = open_timer(capture);
	if (result == 0)
		*ret_capture = MOVE_POINTER(capture);
	return result;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	closep(&capture->poll_fd);
	closep(&capture->timer_fd);
	wait_sampler_done(&capture->wait_sampler);
	programs_free(capture->programs);
	container_namer_free(capture->namer);
	container_follower_done(&capture->follower);
	user_namer_done(&capture->users);
	sharing_done(&capture->sharing);
	cpu_meter_free(capture->cpu_meter);
	container_meter_free(capture->translator.meter);
	translator_done(&capture->translator);
	free(capture);
}

/*
 * Runs the task iterator, to track tasks that are already running: those of one process, or all if
 * `pid` is 0. It is repeated while it finds new tasks or fills the ring.
 */
static int seed(struct capture *capture, uint32_t pid, struct failure *failure)
{
	volatile struct wire_control *control = capture->control;
	uint32_t adopting_passes = 0;

	for (uint32_t pass = 0; pass < PASS_LIMIT; pass++) {
		control->seed_adopted = control->seed_unfinished = 0;
		int result = programs_seed(capture->programs, pid);

		if (result < 0)
			return kernel_failed(failure, result, "list the running tasks");
		result = drain(capture);
		if (result < 0)
			return result;
		if (!control->seed_unfinished &&
		    (pid || !control->seed_adopted || ++adopting_passes == ADOPTION_PASS_LIMIT))
			break;
	}
	return 0;
}

/* Runs the sweep, with wire_sweep_flags. If the ring fills, drains it and runs the sweep again. */
static int sweep(struct capture *capture, uint32_t flags, struct failure *failure)
{
	const volatile struct wire_sweep_stats *sweep_stats = &capture->control->sweep_stats;

	capture->epoch += flags & WIRE_SWEEP_SAMPLE ? 1 : 0;
	for (uint32_t pass = 0; pass < PASS_LIMIT; pass++) {
		int result = programs_sweep(capture->programs, capture->epoch, flags);

		if (result < 0)
			return kernel_failed(failure, result, "sweep the BPF maps");
		capture->loss.needs_repair |= sweep_stats->needs_exec_info;
		capture->translator.sweep_stats = (struct sweep_event){
			sweep_stats->living_threads, sweep_stats->threads, sweep_stats->processes,
			capture->options.slows_down ? capture->schedule.interval_ns : 0
		};
		result = drain(capture);
		if (result < 0)
			return result;
		if (!sweep_stats->unfinished)
			break;
	}
	capture->exits = capture->earlier_exits = capture->closes = 0;
	capture->swept_ns = capture_now_ns(capture);
	return 0;
}

/* Reports new drops. After one, also sends the records that were held back, and the lost totals. */
static int collect_loss(struct capture *capture, struct failure *failure)
{
	struct loss_meter *loss = &capture->loss;
	int result = loss_meter_read(loss, capture->programs, capture->users.slow_lookups,
				     capture_now_ns(capture));

	if (result < 0)
		return kernel_failed(failure, result, "read a BPF map");
	if (result > 0)
		result = emit(capture, (struct event){ .kind = EVENT_DROPS, .drops = loss->drops });
	if (result == 0 && loss->reads_due)
		result = sweep(capture, WIRE_SWEEP_PROCESSES, failure);
	return result < 0 ? result :
			    loss_meter_send_totals(loss, capture->programs, capture->sink,
						   capture_now_ns(capture));
}

/* Passes on the names that have been found, the records in the ring, and the counts of drops. */
static int collect_all(struct capture *capture, struct failure *failure)
{
	int result = collect_names(capture, 0);

	if (result == 0)
		result = drain(capture);
	if (result == 0 && capture->options.has_states)
		result = send_contention(programs_object(capture->programs), capture->sink,
					 capture_now_ns(capture));
	return result < 0 ? result : collect_loss(capture, failure);
}

/*
 * Runs the task iterator again after a drop, to find the tasks and images that were missed. This
 * waits while the task tables are nearly full, since it would only fail again.
 */
static int repair(struct capture *capture, struct failure *failure)
{
	if (!capture->loss.needs_repair ||
	    capture->translator.sweep_stats.threads > capture->options.max_tasks / 8 * 7)
		return 0;
	capture->loss.needs_repair = false;
	return seed(capture, 0, failure);
}

/* Samples what the threads wait for. This comes before a sweep, whose event ends the round. */
static int sample_waits(struct capture *capture, struct failure *failure)
{
	int is_unfinished = !capture->options.omits_waits;

	for (uint32_t pass = 0; is_unfinished && pass < PASS_LIMIT; pass++) {
		is_unfinished = wait_sampler_run(&capture->wait_sampler,
						 programs_object(capture->programs));
		if (is_unfinished < 0)
			return kernel_failed(failure, is_unfinished, "sample the waits");
		const int result = drain(capture);

		if (result < 0)
			return result;
	}
	return wait_sampler_find_peers(&capture->wait_sampler, &capture->translator.waits,
				       capture->sink, capture_now_ns(capture));
}

static int sample(struct capture *capture, struct failure *failure)
{
	if (capture->loss.checked_ns - capture->loss.skips_read_ns >= NS_PER_S - DRAIN_NS / 2)
		loss_meter_read_skips(&capture->loss, capture->programs);
	int result = sample_waits(capture, failure);

	if (result == 0)
		result = sweep(capture, WIRE_SWEEP_SAMPLE, failure);
	if (result == 0)
		result =
			cpu_meter_send(capture->cpu_meter, capture->sink, capture->swept_ns, false);
	if (result == 0)
		result = container_meter_send(capture->translator.meter, capture->sink,
					      capture->swept_ns, false);
	return result < 0 ? result : repair(capture, failure);
}

/* Sets the timer for the next drain or sample, and tells the sink that nothing more is waiting. */
static int arm_timer(struct capture *capture)
{
	const uint64_t drain_ns = capture->options.slows_down ?
					  MIN(capture->schedule.interval_ns, LONGEST_DRAIN_NS) :
				  capture->options.is_prompt ? PROMPT_DRAIN_NS :
							       DRAIN_NS;
	const uint64_t to_sample_ns =
		saturating_sub(MIN(capture->schedule.due_ns, cpu_meter_due_ns(capture->cpu_meter)),
			       capture_now_ns(capture));
	const struct itimerspec timer = { .it_value =
						  timespec_of(MIN(drain_ns, to_sample_ns) + 1) };

	if (timerfd_settime(capture->timer_fd, 0, &timer, NULL) < 0)
		return -errno;
	return capture->sink.idle ? capture->sink.idle(capture->sink.context) : 0;
}

static int add_running_tasks(struct capture *capture, struct failure *failure)
{
	int result = seed(capture, 0, failure);

	if (result == 0)
		result = collect_names(capture, NAMES_TIMEOUT_NS);
	return result < 0 ? result : sample(capture, failure);
}

int capture_start(struct capture *capture, struct event_sink sink, struct failure *failure)
{
	const struct scope *scope = &capture->options.scope;
	volatile struct wire_control *control = capture->control;

	capture->sink = capture->users.sink = sink;
	control->start_ns = capture->loss.checked_ns = capture_now_ns(capture);
	capture->cpu_meter = scope->is_all ? NULL : cpu_meter_new(control->start_ns);
	if (capture->options.has_incidents)
		capture->translator.meter = container_meter_new(capture->options.interval_ns);
	if ((!scope->is_all && !capture->cpu_meter) ||
	    (capture->options.has_incidents && !capture->translator.meter))
		return -ENOMEM;
	int result = send_start_event(sink, &capture->options, control->start_ns,
				      capture_now_ns(capture) - control->start_ns,
				      control->supported_counters);

	for (uint32_t at = 0; result == 0 && at < scope->pid_count; at++)
		result = programs_add_root(capture->programs, scope->pids[at], control->start_ns);
	control->phase = WIRE_PHASE_SEEDING;
	if (result == 0 && scope_has_running_tasks(scope))
		result = add_running_tasks(capture, failure);
	control->phase = WIRE_PHASE_RUNNING;
	control->awaits_command = !programs_object(capture->programs)->seeds_at_start;
	capture->swept_ns = capture_now_ns(capture);
	capture->schedule = sample_schedule_start(capture->swept_ns, capture->options.interval_ns,
						  capture->options.slows_down);
	return result < 0 ? result : arm_timer(capture);
}

int capture_add_command(struct capture *capture, uint32_t pid, struct failure *failure)
{
	capture->awaited_root = pid;
	int result = programs_add_root(capture->programs, pid, capture_now_ns(capture) + NS_PER_MS);

	if (result == 0)
		result = programs_object(capture->programs)->seeds_at_start ?
				 seed(capture, pid, failure) :
				 drain(capture);
	if (result == 0 && capture->awaited_root)
		return fail(failure, -ESRCH, "cannot track the command; raise --max-tasks");
	return result < 0 ? result : arm_timer(capture);
}

bool capture_is_last_resort(const struct capture *capture)
{
	return programs_are_last_resort(capture->programs);
}

int capture_fd(const struct capture *capture)
{
	return capture->poll_fd;
}

/* Returns whether dead threads call for a sweep before the next sample is due. */
static bool has_threads_to_finalize(const struct capture *capture, uint64_t now_ns)
{
	const uint64_t waiting = saturating_sub(capture->earlier_exits, capture->closes);

	if (capture->options.is_prompt && capture->control->sweep_stats.dying_threads)
		return true;
	/* A thread's exit sends no event, so even an idle scope is swept now and then. */
	return now_ns - capture->swept_ns >=
		       (waiting ? FINALIZE_NS : 10 * FINALIZE_NS) + DRAIN_NS ||
	       waiting > (capture->options.is_prompt ? 0 : capture->options.max_tasks / 8);
}

/* The tasks of a new container have used nothing elsewhere, so they count from their birth. */
static int follow_containers(struct capture *capture, struct failure *failure)
{
	int result = container_follower_check(&capture->follower, &capture->options.scope,
					      capture->programs);

	if (result <= 0)
		return result;
	capture->control->phase = WIRE_PHASE_SEEDING;
	result = seed(capture, 0, failure);
	capture->control->phase = WIRE_PHASE_RUNNING;
	return result;
}

int capture_pump(struct capture *capture, struct failure *failure)
{
	struct epoll_event ready[3];

	(void)epoll_wait(capture->poll_fd, ready, ARRAY_SIZE(ready), 0);
	capture->earlier_exits = capture->exits;
	int result = collect_all(capture, failure);

	if (result == 0)
		result = follow_containers(capture, failure);
	const uint64_t now_ns = capture_now_ns(capture);

	cpu_meter_inspect(capture->cpu_meter, now_ns);
	if (result == 0 && sample_schedule_advance(&capture->schedule, now_ns))
		result = sample(capture, failure);
	else if (result == 0 && has_threads_to_finalize(capture, now_ns))
		result = sweep(capture, 0, failure);
	return result < 0 ? result : arm_timer(capture);
}

int capture_sweep(struct capture *capture, struct failure *failure)
{
	const int result = sample(capture, failure);

	return result < 0 ? result : arm_timer(capture);
}

int capture_read_containers(struct capture *capture)
{
	return container_meter_send(capture->translator.meter, capture->sink,
				    capture_now_ns(capture), true);
}

/* Sweeps until no thread is in the middle of exiting, or the timeout passes. */
static int finalize_dying_threads(struct capture *capture, struct failure *failure)
{
	const uint64_t give_up_ns = capture_now_ns(capture) + DYING_TIMEOUT_NS;

	for (uint64_t pause_ns = 50 * NS_PER_US;; pause_ns = MIN(2 * pause_ns, 10 * NS_PER_MS)) {
		const int result = sweep(capture, 0, failure);
		const struct timespec pause = timespec_of(pause_ns);

		if (result < 0 || !capture->control->sweep_stats.dying_threads ||
		    capture_now_ns(capture) > give_up_ns)
			return result;
		(void)nanosleep(&pause, NULL);
	}
}

int capture_finish(struct capture *capture, struct failure *failure)
{
	int result = collect_all(capture, failure);

	if (result == 0)
		result = repair(capture, failure);
	capture->control->phase = WIRE_PHASE_STOPPING;
	if (result == 0)
		result = finalize_dying_threads(capture, failure);
	if (result == 0 && capture->control->sweep_stats.living_threads)
		result = sample_waits(capture, failure);
	if (result == 0)
		result = sweep(capture, WIRE_SWEEP_SAMPLE | WIRE_SWEEP_PROCESSES, failure);
	if (result == 0)
		result = cpu_meter_send(capture->cpu_meter, capture->sink, capture->swept_ns, true);
	if (result == 0)
		result = capture_read_containers(capture);
	loss_meter_read_skips(&capture->loss, capture->programs);
	programs_detach(capture->programs);
	if (result == 0)
		result = drain(capture);
	if (result == 0)
		result = collect_names(capture, NAMES_TIMEOUT_NS);
	if (result == 0)
		result = collect_loss(capture, failure);
	return result < 0 ? result : emit(capture, (struct event){ .kind = EVENT_END });
}
