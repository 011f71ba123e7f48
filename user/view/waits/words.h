/* Describes waits in words and as JSON. What these append can hold arbitrary bytes. */
#pragma once

#include "analysis/wait_chains.h"
#include "encode/json.h"

/* Appends the peer as "NAME (PID)", or nothing if the wait has none. */
void describe_peer(struct buffer *out, const struct model *model, const struct wait *wait);

/* Appends a few words for a cell, such as "pipe cat (120)" or "file_lock /tmp/x, flock (99)". */
void describe_wait_briefly(struct buffer *out, const struct model *model, const struct wait *wait);

/* Appends a clause such as "flock (12) waits for the lock on /tmp/x, held by make (9)". */
void describe_chain_link(struct buffer *out, const struct model *model,
			 const struct wait_chains *chains, size_t at);

/*
 * Appends the first chain as "make (1) waits for sh (2), which waits ...". It leaves out links from
 * the second on, until `link_limit` are left. It is in the past tense unless `is_now`.
 */
void describe_chain(struct buffer *out, const struct model *model, const struct wait_chains *chains,
		    size_t link_limit, bool is_now);

/* Writes "reason", "action", "object", "peer" and "peer_name". They are null without a wait. */
void json_wait_members(struct json *json, const struct model *model, const struct wait *wait);

/* Writes the chain that begins at that index, as an array. */
void json_chain(struct json *json, const char *key, const struct model *model,
		const struct wait_chains *chains, size_t first);

/* Returns the peer's name. Its data is NULL if that is not known. */
struct bytes peer_name(const struct model *model, const struct wait *wait);
