#include "cli/input_relay.h"

enum {
	LISTED_LIMIT = 8
};

static int keep_names(void *names, const struct event *event)
{
	if (event->kind == EVENT_CGROUP || event->kind == EVENT_CONTAINER)
		return model_apply(names, event);
	const struct cgroup *cgroup =
		event->kind == EVENT_IMAGE ? model_find_cgroup(names, event->info.cgroup) : NULL;

	if (!cgroup || !is_nameless_sandbox(cgroup, event->image.name))
		return 0;
	struct event named = { EVENT_CONTAINER, event->time_ns,
			       .container = container_names_of(cgroup->in_container) };

	named.container.name = bytes_of(SANDBOX_NAME);
	return model_apply(names, &named);
}

struct event_sink names_sink(struct model *names)
{
	return (struct event_sink){ .handle = keep_names, .context = names };
}

/* Appends the first few names of that kind in alphabetical order, each of them once. */
static void list_places(const struct model *names, enum place_kind kind, struct buffer *out)
{
	struct bytes last = { 0 };

	for (size_t count = 0; count <= LISTED_LIMIT; count++) {
		struct bytes next = { 0 };
		size_t position = 0;

		for (const struct cgroup *cgroup;
		     (cgroup = hash_set_next(&names->cgroups.by_serial, &position));) {
			const struct bytes place = text_bytes(cgroup->places[kind]);

			if (bytes_compare(place, last) > 0 &&
			    (!next.data || bytes_compare(place, next) < 0))
				next = place;
		}
		if (!next.data)
			return;
		buffer_printf(out, "%s%.80s", count ? ", " : "",
			      count < LISTED_LIMIT ? next.data : "...");
		last = next;
	}
}

static bool selects_any(const struct model *names, const struct selection *selection)
{
	size_t position = 0;

	for (const struct cgroup *cgroup;
	     (cgroup = hash_set_next(&names->cgroups.by_serial, &position));)
		if (selection_matches(selection, cgroup))
			return true;
	return false;
}

int check_selection(const struct model *names, const struct selection *selection,
		    const char *input_name, struct failure *failure)
{
	CLEANUP(buffer_done) struct buffer choices = { 0 };

	for (enum place_kind kind = 0; kind < PLACE_COUNT; kind++) {
		for (size_t at = 0; at < selection->by[kind].count; at++) {
			struct selection one = { 0 };

			one.by[kind].patterns = &selection->by[kind].patterns[at];
			one.by[kind].count = 1;
			if (selects_any(names, &one))
				continue;
			list_places(names, kind, &choices);
			return fail(failure, -ENOENT,
				    "%s has no %s '%s' in the part that was read; %s%s", input_name,
				    place_names[kind], *one.by[kind].patterns,
				    choices.length ? "choose from " : "it has none at all",
				    buffer_string(&choices));
		}
	}
	if (selects_any(names, selection))
		return 0;
	return fail(failure, -ENOENT,
		    "nothing in %s matches all of these filters at once; give fewer", input_name);
}

/* Sends the last names that the cgroup's container had, if it had any. */
static int send_names(const struct input_relay *relay, const struct event *event)
{
	const struct cgroup *cgroup = model_find_cgroup(relay->names, event->cgroup.serial);
	const struct container *container = cgroup ? cgroup->in_container : NULL;

	if (!container || !container->renames)
		return 0;
	return relay->sink.handle(relay->sink.context,
				  &(struct event){ EVENT_CONTAINER, event->time_ns,
						   .container = container_names_of(container) });
}

static int relay_event(void *context, const struct event *event)
{
	const struct input_relay *relay = context;

	if (relay->names && event->kind == EVENT_CONTAINER)
		return 0;
	const int result =
		relay->names && event->kind == EVENT_CGROUP ? send_names(relay, event) : 0;

	return result < 0 ? result : send_redacted(relay->redactor, relay->sink, event);
}

static int relay_idle(void *context)
{
	const struct input_relay *relay = context;

	return relay->sink.idle ? relay->sink.idle(relay->sink.context) : 0;
}

struct event_sink input_relay_sink(struct input_relay *relay)
{
	return (struct event_sink){ relay_event, relay_idle, relay };
}

void input_relay_done(struct input_relay *relay)
{
	model_free(relay->names);
}
