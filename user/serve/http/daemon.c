#include "serve/http/daemon.h"

#include "capture/cgroup_paths.h"
#include "serve/exposition.h"
#include "serve/http/listener.h"
#include "serve/http/log_relay.h"
#include "serve/http/loop.h"
#include "serve/http/own_cost.h"
#include "serve/loss_log.h"

struct daemon {
	struct capture *capture;
	struct registry *registry;
	struct store *store;
	struct failure *failure;
	int error; /* the capture's first error, with which pump() ends the loop */
	bool was_missing_tasks;
	enum pid_namespace pid_namespace;
	struct loss_log loss_log;
	struct bpf_descriptors descriptors;
};

static const char missing_tasks[] =
	"the table of tasks is full, so some processes go uncounted; raise --max-tasks";

static int on_event(void *context, const struct event *event)
{
	const struct daemon *daemon = context;
	const int result = model_apply(daemon->registry->model, event);

	if (result == 0 && daemon->store)
		store_add_event(daemon->store, event);
	return result;
}

static void log_losses(struct daemon *daemon, uint64_t now_ns)
{
	CLEANUP(buffer_done) struct buffer lines = { 0 };

	loss_log_collect(&daemon->loss_log, daemon->registry->model, now_ns, &lines);
	struct bytes rest = buffer_bytes(&lines);

	for (struct bytes line; bytes_split(&rest, '\n', &line);)
		log_warning("%.*s", (int)line.length, line.data);
}

static int on_idle(void *context)
{
	struct daemon *daemon = context;

	if (registry_is_missing_tasks(daemon->registry) != daemon->was_missing_tasks) {
		daemon->was_missing_tasks = !daemon->was_missing_tasks;
		if (daemon->was_missing_tasks)
			log_warning("%s", missing_tasks);
		else
			log_message("the table of tasks has room again");
	}
	log_losses(daemon, capture_now_ns(daemon->capture));
	if (daemon->store)
		store_idle(daemon->store);
	return registry_tidy(daemon->registry, capture_now_ns(daemon->capture));
}

/* Handles the events that are waiting. Once the capture has failed, it only returns that error. */
static int pump(void *context)
{
	struct daemon *daemon = context;

	if (!daemon->error)
		daemon->error = capture_pump(daemon->capture, daemon->failure);
	/*
	 * A store resumes, or begins its next file, at a sweep. Ask for one, because the next
	 * regular one can be minutes away.
	 */
	if (!daemon->error && daemon->store &&
	    store_awaits_sweep(daemon->store, capture_now_ns(daemon->capture)))
		daemon->error = capture_sweep(daemon->capture, daemon->failure);
	return daemon->error;
}

static int write_problem(struct buffer *body, const char *problem)
{
	buffer_printf(body, "%s\n", problem);
	return STATUS_UNAVAILABLE;
}

/*
 * Answers a scrape. The sweep finalizes dead threads and reads living ones, so the values are as
 * fresh as the request. Each scrape drains the ring buffer first, so a queue of scrapes delays the
 * capture no longer than a single one does.
 */
static int write_metrics(void *context, struct buffer *body)
{
	struct daemon *daemon = context;
	struct own_measurements own = { .pid_namespace = daemon->pid_namespace };
	struct store_status store;

	if (pump(daemon) == 0)
		daemon->error = capture_sweep(daemon->capture, daemon->failure);
	if (!daemon->error)
		daemon->error = capture_read_containers(daemon->capture);
	if (!daemon->error)
		daemon->error = registry_publish(daemon->registry, capture_now_ns(daemon->capture));
	if (daemon->error)
		return write_problem(body, failure_text(daemon->failure, daemon->error));
	if (daemon->store) {
		store = store_status(daemon->store);
		own.store = &store;
	}
	own_cost_read(&daemon->descriptors, &own);
	exposition_write(body, daemon->registry, &own);
	return STATUS_OK;
}

static int write_health(void *context, struct buffer *body)
{
	struct daemon *daemon = context;

	if (pump(daemon) < 0)
		return write_problem(body, failure_text(daemon->failure, daemon->error));
	if (registry_is_missing_tasks(daemon->registry))
		return write_problem(body, missing_tasks);
	buffer_add_string(body, "ok\n");
	return STATUS_OK;
}

static int write_index(void *context, struct buffer *body)
{
	(void)context;
	buffer_add_string(body, "ptally serves /metrics and /healthz\n");
	return STATUS_OK;
}

static const struct http_page pages[] = {
	{ "/metrics", EXPOSITION_CONTENT_TYPE, write_metrics, .is_large = true },
	{ "/healthz", .write = write_health },
	{ "/", .write = write_index },
	{ 0 },
};

static int serve(struct daemon *daemon, const struct daemon_options *options, int *listener_fd)
{
	CLEANUP(buffer_done) struct buffer address = { 0 };
	const struct event_sink sink = { on_event, on_idle, daemon };
	const struct loop_options loop = { .listener_fd = listener_fd,
					   .pages = pages,
					   .capture_fd = capture_fd(daemon->capture),
					   .stop_fd = options->stop_fd,
					   .pump = pump,
					   .context = daemon };
	struct failure finding;
	int result = capture_start(daemon->capture, sink, daemon->failure);

	if (result < 0)
		return result;
	own_cost_find_descriptors(&daemon->descriptors);
	daemon->pid_namespace = check_pid_namespace(&finding);
	if (daemon->pid_namespace != PID_NAMESPACE_HOST)
		log_warning("%s", finding.text);
	else if (!sees_all_cgroups())
		log_warning(
			"the host's cgroups are not mounted here, so containers' own figures are "
			"missing; mount the host's /sys/fs/cgroup, such as at /host/sys/fs/cgroup");
	listener_describe(*listener_fd, &address);
	log_message("ready: serving http://%s/metrics%s%s", buffer_string(&address),
		    daemon->store ? " and recording to " : "", options->store.directory ?: "");
	result = loop_run(&loop);
	if (result == 0)
		result = daemon->error;
	if (result == 0)
		result = capture_finish(daemon->capture, daemon->failure);
	log_losses(daemon, UINT64_MAX);
	return result;
}

static int open_and_serve(const struct daemon_options *options, struct failure *failure)
{
	CLEANUP_CLOSE int listener_fd = listener_open(&options->address, failure);
	CLEANUP(registry_freep) struct registry *registry = registry_new(&options->registry);
	CLEANUP(capture_freep) struct capture *capture = NULL;
	CLEANUP(store_freep) struct store *store = NULL;

	if (listener_fd < 0 || !registry)
		return registry ? listener_fd : -ENOMEM;
	int result = capture_open(&options->capture, &capture, failure);

	if (result == 0 && options->store.directory)
		result = store_open(&options->store, registry->model, &store, failure);
	if (result < 0)
		return result;
	return serve(&(struct daemon){ capture, registry, store, failure }, options, &listener_fd);
}

int daemon_run(const struct daemon_options *options, struct failure *failure)
{
	int result = log_relay_start();

	if (result < 0)
		return fail(failure, result, "cannot start the thread that writes the log: %s",
			    strerror(-result));
	result = open_and_serve(options, failure);
	log_relay_stop();
	return result;
}
