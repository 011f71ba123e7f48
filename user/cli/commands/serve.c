/* `ptally serve` runs the daemon that serves Prometheus metrics and can keep a store. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "serve/http/daemon.h"

#define DEFAULT_LISTEN "127.0.0.1:9747"
#define NOT_GIVEN UINT64_MAX

enum {
	DEFAULT_MAX_GROUPS = 2000,
	GROUP_LIMIT = 100000,
	MIN_RETAIN_BYTES = 64 << 10,
};

struct serve_options {
	const char *listen;
	const char *store;
	uint64_t max_groups;
	uint64_t linger_ns;
	uint64_t retain_bytes;
	uint64_t retain_ns;
	struct scope_options scope;
	struct tuning_options tuning;
};

static int apply_store(const struct serve_options *given, struct daemon_options *options)
{
	if (!given->store) {
		if (given->retain_bytes != NOT_GIVEN || given->retain_ns || given->tuning.has_files)
			return usage_error(&serve_command, "--%s is for a store; add --store DIR",
					   given->tuning.has_files ? "files" :
					   given->retain_ns	   ? "retain-time" :
								     "retain-size");
		/* No metric tells of arguments or waits, so they need not be read. */
		options->capture.omits_waits = true;
		options->capture.has_args = false;
		return 0;
	}
	if (given->retain_bytes < MIN_RETAIN_BYTES)
		return usage_error(&serve_command, "--retain-size must be at least 64K");
	options->store = (struct store_options){
		.directory = given->store,
		.retain_bytes = given->retain_bytes == NOT_GIVEN ? 0 : given->retain_bytes,
		.retain_ns = given->retain_ns,
	};
	options->registry.keep = STORE_MODEL_KEEP;
	return 0;
}

/* Applies every option but the scope. Returns 0, or EXIT_USAGE after printing an error. */
static int apply_options(struct serve_options *given, struct daemon_options *options)
{
	if (parse_listen_address(given->listen, &options->address) < 0)
		return usage_error(&serve_command,
				   "--listen takes ADDRESS:PORT, such as " DEFAULT_LISTEN
				   " or [::1]:9747, not '%s'",
				   given->listen);
	if (!given->max_groups || given->max_groups > GROUP_LIMIT)
		return usage_error(&serve_command, "--max-groups must be from 1 to %d",
				   GROUP_LIMIT);
	options->registry = (struct registry_options){ given->max_groups, given->linger_ns };
	given->scope.is_all |= !scope_is_given(&given->scope);
	const int status = apply_tuning(&serve_command, &given->tuning, &options->capture);

	return status != 0 ? status : apply_store(given, options);
}

static int serve_main(void *values, const struct operands *operands, struct failure *failure)
{
	struct serve_options *given = values;
	struct daemon_options options = { .capture.has_incidents = true };

	if (operands->count)
		return usage_error(&serve_command, "unexpected '%s'; serve takes only options",
				   operands->items[0]);
	/* Each scrape takes its own sample, so only a store needs frequent ones in between. */
	if (!given->tuning.interval_ns)
		given->tuning.interval_ns = given->store ? HOST_INTERVAL_NS : 5 * NS_PER_S;
	int result = apply_options(given, &options);

	if (result == 0)
		result =
			apply_scope(&serve_command, &given->scope, &options.capture.scope, failure);
	if (result != 0)
		return result;
	if (!daemon_run)
		return fail(failure, -ENOSYS,
			    "this build has no 'serve', which needs libevent; install libevent-dev "
			    "(libevent-devel on Fedora) and run make again");
	CLEANUP_CLOSE int stop_fd = open_stop_signals();

	options.stop_fd = stop_fd;
	return stop_fd < 0 ? stop_fd : daemon_run(&options, failure);
}

static const struct option_spec specs[] = {
	{ "listen", 0, OPTION_TEXT, offsetof(struct serve_options, listen), "ADDRESS:PORT",
	  .help = "where to listen (" DEFAULT_LISTEN "); :PORT is every interface" },
	{ "max-groups", 0, OPTION_COUNT, offsetof(struct serve_options, max_groups), "N",
	  .help = "past this many groups, new programs merge into (other) (2000)" },
	{ "linger", 0, OPTION_DURATION, offsetof(struct serve_options, linger_ns), "TIME",
	  .help = "how long a group stays after its last process (5m)" },
	{ "store", 0, OPTION_PATH, offsetof(struct serve_options, store), "DIR",
	  .help = "also keep rotating recordings here, which every reader takes" },
	{ "retain-size", 0, OPTION_SIZE, offsetof(struct serve_options, retain_bytes), "SIZE",
	  .help = "the most that the store may hold (1G)" },
	{ "retain-time", 0, OPTION_DURATION, offsetof(struct serve_options, retain_ns), "TIME",
	  .help = "how far back the store reaches (7d)" },
	{ 0 },
};

const struct command serve_command = {
	.name = "serve",
	.summary = "serve metrics by container and program for Prometheus",
	.operands = "[SCOPE]",
	.description =
		"Serves /metrics and /healthz until SIGTERM or Ctrl-C. The counters include every "
		"process, however brief, and containers that lived between two scrapes. The scope "
		"defaults to --all. There is no TLS and no authentication. Needs root, or CAP_BPF "
		"and CAP_PERFMON.",
	.examples =
		(const char *const[]){
			"sudo ptally serve",
			"sudo ptally serve --listen :9747 --store /var/lib/ptally --retain-size 2G",
			NULL },
	.groups = { { scope_specs, offsetof(struct serve_options, scope) },
		    { specs },
		    { tuning_specs, offsetof(struct serve_options, tuning) } },
	.defaults = &(const struct serve_options){ .listen = DEFAULT_LISTEN,
						   .max_groups = DEFAULT_MAX_GROUPS,
						   .linger_ns = 300 * NS_PER_S,
						   .retain_bytes = NOT_GIVEN,
						   .tuning = TUNING_WITH_INTERVAL(0) },
	.values_bytes = sizeof(struct serve_options),
	.main = serve_main,
};
