#include "view/waits/words.h"

#include "view/describe.h"
#include "view/json_model.h"

struct bytes peer_name(const struct model *model, const struct wait *wait)
{
	const struct process *peer = wait->peer.pid ? model_find(model, wait->peer) : NULL;

	return peer ? program_label(peer) : text_bytes(wait->peer_name);
}

void describe_peer(struct buffer *out, const struct model *model, const struct wait *wait)
{
	const struct bytes name = peer_name(model, wait);

	if (!wait->peer.pid)
		return;
	buffer_add_bytes(out, name.length ? name : bytes_of("pid"));
	buffer_printf(out, name.length ? " (%u)" : " %u", wait->peer.pid);
}

static bool has_other_peer(const struct wait *wait)
{
	return wait->peer.pid && !process_id_equal(wait->peer, wait->process);
}

void describe_wait_briefly(struct buffer *out, const struct model *model, const struct wait *wait)
{
	/* The inode of a pipe or the address of a futex says little in a narrow column. */
	const bool shows_object = wait->object && wait->reason != WAIT_FUTEX &&
				  !(has_other_peer(wait) && strstr(wait->object->data, ":["));

	buffer_add_string(out, wait_reason_name(wait->reason));
	if (shows_object) {
		buffer_add_char(out, ' ');
		buffer_add_bytes(out, text_bytes(wait->object));
	}
	if (has_other_peer(wait)) {
		buffer_add_string(out, shows_object ? ", " : " ");
		describe_peer(out, model, wait);
	}
}

/* Returns the words between "waits" and the object. */
static const char *words_before_object(const struct wait *wait)
{
	static const char *const by_action[ACTION_COUNT] = {
		[ACTION_READ] = "to read from ",     [ACTION_WRITE] = "to write to ",
		[ACTION_OPEN] = "to open ",	     [ACTION_ACCEPT] = "for a connection on ",
		[ACTION_CONNECT] = "to connect to ",
	};

	if (wait->reason == WAIT_FILE_LOCK)
		return "for the lock on ";
	if (wait->reason == WAIT_FUTEX)
		return "on the futex at ";
	if (wait->reason == WAIT_DISK)
		return "for the disk, on ";
	if (wait->reason == WAIT_POLL)
		return "in poll on ";
	if (wait->reason == WAIT_PIPE && wait->action == ACTION_OPEN)
		return "for a process to open the other end of the FIFO ";
	return by_action[wait->action] ?: "on ";
}

/* Returns the words that follow "waits" if there is no object. */
static const char *words_without_object(const struct wait *wait)
{
	static const char *const by_reason[WAIT_REASON_COUNT] = {
		[WAIT_CHILD] = "for a child",	     [WAIT_PIPE] = "on a pipe",
		[WAIT_SOCKET] = "on a socket",	     [WAIT_FILE_LOCK] = "for a file lock",
		[WAIT_FUTEX] = "on a futex",	     [WAIT_DISK] = "for the disk",
		[WAIT_TIMER] = "on a timer",	     [WAIT_POLL] = "in poll",
		[WAIT_TERMINAL] = "on its terminal",
	};

	return by_reason[wait->reason] ?:
		       (wait->action == ACTION_SIGNAL ? "for a signal" : "in the kernel");
}

static const char *words_before_peer(const struct wait *wait)
{
	if (wait->reason == WAIT_FILE_LOCK)
		return ", held by ";
	if (wait->action == ACTION_OPEN || wait->action == ACTION_ACCEPT || !wait->object ||
	    wait->reason == WAIT_FUTEX)
		return ", until woken by ";
	return ", whose other end is ";
}

static void describe_cause(struct buffer *out, const struct model *model, const struct wait *wait)
{
	if (wait->reason == WAIT_CHILD && wait->peer.pid) {
		buffer_add_string(out, "for ");
		describe_peer(out, model, wait);
		return;
	}
	buffer_add_string(out,
			  wait->object ? words_before_object(wait) : words_without_object(wait));
	buffer_add_bytes(out, text_bytes(wait->object));
	if (!wait->peer.pid ||
	    ((wait->reason == WAIT_FUTEX || wait->reason == WAIT_POLL) && !has_other_peer(wait)))
		return;
	buffer_add_string(out, words_before_peer(wait));
	if (has_other_peer(wait))
		describe_peer(out, model, wait);
	else
		buffer_add_string(out, "the same process");
	if (!model_find(model, wait->peer))
		buffer_add_string(out, ", outside the capture");
}

static void describe_process(struct buffer *out, const struct process *process)
{
	buffer_add_bytes(out, program_label(process));
	buffer_printf(out, " (%u)", process->id.pid);
}

/* Appends what follows the process's name. `next` is the link that it waits for, or NULL. */
static void describe_wait_of_link(struct buffer *out, const struct model *model,
				  const struct chain_link *link, const struct chain_link *next,
				  bool is_now)
{
	if (!link->wait || link->wait->reason == WAIT_STOPPED) {
		buffer_printf(out, " %s %s", is_now ? "is" : "was",
			      link->wait ? "stopped" : "running");
		return;
	}
	buffer_add_string(out, is_now ? " waits " : " waited ");
	if (next && link->wait->reason == WAIT_CHILD) {
		buffer_add_string(out, "for ");
		describe_process(out, next->process);
		if (link->children > 1)
			buffer_printf(out, " or another of its %s children",
				      format_count(link->children).text);
	} else if (next && !process_id_equal(next->process->id, link->wait->peer)) {
		buffer_printf(out, "%s beside its child ", words_without_object(link->wait));
		describe_process(out, next->process);
	} else {
		describe_cause(out, model, link->wait);
	}
	if (link->is_deadlock)
		buffer_add_string(out, ": a deadlock");
}

static const struct chain_link *next_link(const struct wait_chains *chains, size_t at)
{
	const struct chain_link *next = &chains->links.items[at + 1];

	return at + 1 < chains->links.count && !next->begins_chain ? next : NULL;
}

void describe_chain_link(struct buffer *out, const struct model *model,
			 const struct wait_chains *chains, size_t at)
{
	const struct chain_link *link = &chains->links.items[at];

	describe_process(out, link->process);
	describe_wait_of_link(out, model, link, next_link(chains, at), true);
}

void describe_chain(struct buffer *out, const struct model *model, const struct wait_chains *chains,
		    size_t link_limit, bool is_now)
{
	const struct chain_link *links = chains->links.items;
	const size_t count = wait_chain_length(chains, 0);
	const size_t first = count > link_limit ? count - link_limit + 1 : 0;

	describe_process(out, links[0].process);
	if (first) {
		buffer_printf(out, " %s, through %s more, for ", is_now ? "waits" : "waited",
			      format_count(first - 1).text);
		describe_process(out, links[first].process);
	}
	for (size_t at = first; at < count; at++) {
		buffer_add_string(out, at ? ", which" : "");
		describe_wait_of_link(out, model, &links[at], next_link(chains, at), is_now);
	}
}

void json_wait_members(struct json *json, const struct model *model, const struct wait *wait)
{
	static const struct wait none;

	wait = wait ?: &none;
	json_text(json, "reason", wait_reason_name(wait->reason));
	json_text(json, "action", wait_action_name(wait->action));
	json_bytes(json, "object", text_bytes(wait->object));
	json_id(json, "peer", wait->peer);
	json_bytes(json, "peer_name", peer_name(model, wait));
}

void json_chain(struct json *json, const char *key, const struct model *model,
		const struct wait_chains *chains, size_t first)
{
	const size_t end = first + wait_chain_length(chains, first);

	json_begin_array(json, key);
	for (size_t at = first; at < end; at++) {
		const struct chain_link *link = &chains->links.items[at];

		json_begin_object(json, NULL);
		json_process(json, "id", link->process);
		json_bytes(json, "name", process_name(link->process));
		json_wait_members(json, model, link->wait);
		json_u64_or_none(json, "since_ns", link->wait ? link->wait->since_ns : 0,
				 link->wait);
		json_bool(json, "deadlock", link->is_deadlock);
		json_end_object(json);
	}
	json_end_array(json);
}
