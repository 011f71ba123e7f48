#include "capture/user_namer.h"

#include <pwd.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/macros.h"

/* The capture waits this long for a name, and in all for at most a twentieth of its time. */
#define WAIT_NS (100 * NS_PER_MS)
#define WAIT_SHARE 20
#define SLOW_NS NS_PER_S

struct user_lookup {
	struct background background;
	uint32_t uid;
	uint64_t start_ns;
	bool is_counted_slow;
	struct passwd account;
	struct passwd *found;
	char strings[16384];
};

/* A name service that fails, and does not just lack the user, is asked again for about a minute. */
static void *look_up(void *context)
{
	struct user_lookup *lookup = context;

	for (uint32_t pause_s = 1; pause_s < 64; pause_s *= 2) {
		const int error = getpwuid_r(lookup->uid, &lookup->account, lookup->strings,
					     sizeof(lookup->strings), &lookup->found);

		if (!error || error == ENOENT || error == ESRCH)
			break;
		(void)sleep(pause_s);
	}
	return NULL;
}

/* If no thread can be started, the uid goes on waiting until the next call. */
static int start_lookup(struct user_namer *namer, struct user_lookup **ret_lookup)
{
	CLEANUP_FREE struct user_lookup *lookup = calloc(1, sizeof(*lookup));

	if (!lookup)
		return -ENOMEM;
	lookup->uid = *vector_last(&namer->waiting_uids);
	lookup->start_ns = clock_ns(CLOCK_MONOTONIC);
	if (background_start(&lookup->background, look_up, lookup) < 0)
		return 0;
	namer->waiting_uids.count--;
	*ret_lookup = MOVE_POINTER(lookup);
	return 0;
}

/* Sends the name if the look-up ends by `give_up_ns`. */
static int finish_lookup(struct user_namer *namer, struct user_lookup **running,
			 uint64_t give_up_ns, uint64_t time_ns)
{
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	const bool is_slow = now_ns - (*running)->start_ns > SLOW_NS;

	if (!background_finish(&(*running)->background, saturating_sub(give_up_ns, now_ns))) {
		namer->slow_lookups += is_slow && !(*running)->is_counted_slow;
		(*running)->is_counted_slow = is_slow;
		return 0;
	}
	CLEANUP_FREE struct user_lookup *lookup = MOVE_POINTER(*running);

	if (!lookup->found)
		return 0;
	const struct event event = { .kind = EVENT_USER,
				     .time_ns = time_ns,
				     .user = { lookup->uid, bytes_of(lookup->found->pw_name) } };

	return namer->sink.handle(namer->sink.context, &event);
}

int user_namer_collect(struct user_namer *namer, uint64_t timeout_ns, uint64_t time_ns)
{
	const uint64_t give_up_ns = clock_ns(CLOCK_MONOTONIC) + timeout_ns;
	int result = 0;

	/* No look-up is waited for once it is older than the timeout, or a hung one would use it
	 * up. */
	for (size_t at = 0; result == 0 && at < USER_LOOKUPS;) {
		struct user_lookup **lookup = &namer->lookups[at];

		if (!*lookup && namer->waiting_uids.count)
			result = start_lookup(namer, lookup);
		const bool was_running = *lookup;

		if (was_running)
			result = finish_lookup(namer, lookup,
					       MIN(give_up_ns, (*lookup)->start_ns + timeout_ns),
					       time_ns);
		at += *lookup || !was_running;
	}
	return result;
}

/* Waits for names, but less after each recent wait, so that waiting takes 1/WAIT_SHARE at most. */
static int collect_within_budget(struct user_namer *namer, uint64_t time_ns)
{
	const uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
	const uint64_t owed_ns = saturating_sub(namer->waited_until_ns, before_ns);
	const int result =
		user_namer_collect(namer, saturating_sub(WAIT_NS, owed_ns / WAIT_SHARE), time_ns);

	namer->waited_until_ns =
		before_ns + owed_ns + (clock_ns(CLOCK_MONOTONIC) - before_ns) * WAIT_SHARE;
	return result;
}

static bool is_same_item(const void *item, const void *wanted)
{
	return item == wanted;
}

int user_namer_notice(struct user_namer *namer, uint32_t uid, uint64_t time_ns)
{
	/* The set holds pointers that are not NULL, so each uid is stored as itself plus one. */
	void *const item = (void *)((uintptr_t)uid + 1); /* NOLINT(performance-no-int-to-ptr) */

	if (item == namer->last_seen)
		return 0;
	const uint64_t hash = hash_pair(uid, 0);

	namer->last_seen = hash_set_find(&namer->seen_uids, hash, is_same_item, item);
	if (namer->last_seen)
		return 0;
	if (hash_set_add(&namer->seen_uids, hash, item) < 0 ||
	    vector_push(&namer->waiting_uids, uid) < 0)
		return -ENOMEM;
	return collect_within_budget(namer, time_ns);
}

void user_namer_done(struct user_namer *namer)
{
	for (size_t at = 0; at < USER_LOOKUPS; at++)
		if (namer->lookups[at] && !background_abandon(&namer->lookups[at]->background))
			free(namer->lookups[at]);
	hash_set_done(&namer->seen_uids);
	vector_done(&namer->waiting_uids);
}
