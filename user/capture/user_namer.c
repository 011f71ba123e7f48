#include "capture/user_namer.h"

#include <pwd.h>

#include "base/clock.h"
#include "base/macros.h"

/* The capture waits this long for a name, and in all for at most a twentieth of its time. */
#define WAIT_NS (100 * NS_PER_MS)
#define WAIT_SHARE 20
#define SLOW_NS NS_PER_S

struct user_lookup {
	uint32_t uid;
	uint64_t start_ns;
	bool is_counted_slow;
	struct passwd account;
	struct passwd *found;
	char strings[16384];
};

static void *look_up(void *context)
{
	struct user_lookup *lookup = context;

	(void)getpwuid_r(lookup->uid, &lookup->account, lookup->strings, sizeof(lookup->strings),
			 &lookup->found);
	return NULL;
}

/* If no thread can be started, the uid goes on waiting until the next call. */
static int start_next_lookup(struct user_namer *namer)
{
	if (namer->lookup || !namer->waiting_uids.count)
		return 0;
	CLEANUP_FREE struct user_lookup *lookup = calloc(1, sizeof(*lookup));

	if (!lookup)
		return -ENOMEM;
	lookup->uid = namer->waiting_uids.items[namer->waiting_uids.count - 1];
	lookup->start_ns = clock_ns(CLOCK_MONOTONIC);
	if (background_start(&namer->background, look_up, lookup) < 0)
		return 0;
	namer->waiting_uids.count--;
	namer->lookup = MOVE_POINTER(lookup);
	return 0;
}

static int send_name(struct user_namer *namer, uint64_t time_ns)
{
	CLEANUP_FREE struct user_lookup *lookup = MOVE_POINTER(namer->lookup);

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

	for (;;) {
		int result = start_next_lookup(namer);

		if (result < 0 || !namer->lookup)
			return result;
		if (!background_finish(&namer->background,
				       saturating_sub(give_up_ns, clock_ns(CLOCK_MONOTONIC))))
			break;
		result = send_name(namer, time_ns);
		if (result < 0)
			return result;
	}
	if (!namer->lookup->is_counted_slow &&
	    clock_ns(CLOCK_MONOTONIC) - namer->lookup->start_ns > SLOW_NS) {
		namer->lookup->is_counted_slow = true;
		namer->slow_lookups++;
	}
	return 0;
}

/* Each wait is paid for with WAIT_SHARE times as much time in which there is less waiting. */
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
	const uint64_t hash = hash_pair(uid, 0);

	if (hash_set_find(&namer->seen_uids, hash, is_same_item, item))
		return 0;
	if (hash_set_add(&namer->seen_uids, hash, item) < 0 ||
	    vector_push(&namer->waiting_uids, uid) < 0)
		return -ENOMEM;
	return collect_within_budget(namer, time_ns);
}

void user_namer_done(struct user_namer *namer)
{
	if (!background_abandon(&namer->background))
		free(namer->lookup);
	hash_set_done(&namer->seen_uids);
	vector_done(&namer->waiting_uids);
}
