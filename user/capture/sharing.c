/*
 * A family is the processes that descend by fork from one exec. Only they can share anonymous
 * pages. The one that made the exec is charged all that it maps, and the forks divide the rest of
 * the family's memory. A fork that ends then takes away about what it really frees.
 */
#include "capture/sharing.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/vector.h"
#include "capture/smaps.h"

#define LEAST_MEMBER_BYTES (UINT64_C(1) << 20)
/* A round is read only if this much memory may be shared, and then whenever some has changed. */
#define LEAST_SHARED_BYTES (UINT64_C(8) << 20)
#define CHANGE_PERCENT 3
/* A few page faults can replace many pages if those are huge, so any activity is read this often.
 */
#define REFRESH_NS (10 * NS_PER_S)
/* Rounds may use this share of one CPU, and may run this far ahead of it. */
#define BUDGET_PERCENT 1
#define MOST_DEBT_NS (500 * NS_PER_MS)
/* Reading takes up to about this long. A round that would take longer than the limit is left out.
 */
#define READ_NS_PER_PAGE 60
#define LONGEST_ROUND_NS (5 * NS_PER_S)
/* A round that takes longer than this is collected at a later sweep. */
#define WAIT_NS (100 * NS_PER_MS)

struct member {
	struct process_info info;
	struct memory_event memory; /* its latest sample */
	uint64_t leader_faults;
	uint64_t changed_pages; /* how many may have changed since the latest round */
	uint64_t read_pages;	/* what that round charged to it */
	bool has_run;		/* since the latest round */
	bool has_ended;		/* it stays until the next sweep, as a change to its family */
};

struct reading {
	struct member member;
	struct smaps smaps;
	bool is_valid;
};

struct sharing_round {
	VECTOR(struct reading) readings; /* sorted by family */
	uint64_t cpu_ns;
};

static uint64_t page_bytes(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

static bool has_id(const void *member, const void *id)
{
	return process_id_equal(((const struct member *)member)->info.id,
				*(const struct process_id *)id);
}

static uint64_t hash_of(struct process_id id)
{
	return hash_pair(id.pid, id.start_ns);
}

static struct member *find_member(const struct sharing *sharing, struct process_id id)
{
	return hash_set_find(&sharing->members, hash_of(id), has_id, &id);
}

static uint64_t pages_of(const struct memory_event *memory)
{
	return memory->anon_pages + memory->shmem_pages;
}

static int note_sample(struct sharing *sharing, struct member *member, const struct event *event)
{
	const uint64_t pages = pages_of(&event->memory);

	if (!member &&
	    (pages * page_bytes() < LEAST_MEMBER_BYTES || (event->memory.flags & MEMORY_IS_LAST)))
		return 0;
	if (!member) {
		member = calloc(1, sizeof(*member));
		if (!member ||
		    hash_set_add(&sharing->members, hash_of(event->info.id), member) < 0) {
			free(member);
			return -ENOMEM;
		}
	}
	const uint64_t earlier_pages = pages_of(&member->memory);

	member->changed_pages += MAX(pages, earlier_pages) - MIN(pages, earlier_pages);
	member->info = event->info;
	member->memory = event->memory;
	member->has_run = true;
	member->has_ended = false;
	return 0;
}

int sharing_notice(struct sharing *sharing, const struct event *event)
{
	if (event->kind != EVENT_MEMORY && !sharing->members.count)
		return 0;
	struct member *member = find_member(sharing, event->info.id);

	if (event->kind == EVENT_MEMORY)
		return note_sample(sharing, member, event);
	if (!member)
		return 0;
	if (event->kind == EVENT_EXIT || event->info.execs != member->info.execs ||
	    (event->info.flags & INFO_OUTSIDE) ||
	    (event->kind == EVENT_UNREPORTED && (event->unreported.flags & UNREPORTED_CLOSES))) {
		member->has_ended = true;
	} else if (event->kind == EVENT_THREAD_USAGE && event->usage.tid == event->info.id.pid) {
		/* A write to a shared page copies it, which shows only as a fault. */
		const uint64_t faults = event->usage.counters.value[COUNTER_MINOR_FAULTS];

		member->changed_pages += saturating_sub(faults, member->leader_faults);
		member->leader_faults = faults;
	}
	return 0;
}

static bool is_fork(const struct member *member)
{
	return member->memory.inherited_pages;
}

static int by_family(const void *left, const void *right)
{
	const struct member *a = &((const struct reading *)left)->member;
	const struct member *b = &((const struct reading *)right)->member;

	return COMPARE(a->memory.family, b->memory.family) ?:
							     COMPARE(a->info.id.pid, b->info.id.pid);
}

/* Returns the index after the last reading of the family that begins at `first`. */
static size_t family_end(const struct sharing_round *round, size_t first)
{
	const struct reading *readings = round->readings.items;
	size_t end = first + 1;

	while (end < round->readings.count &&
	       readings[end].member.memory.family == readings[first].member.memory.family)
		end++;
	return end;
}

/* Lists the members that have a fork in their family, or a shared mapping. */
static int list_sharers(const struct sharing *sharing, struct sharing_round *round)
{
	size_t position = 0;
	size_t kept = 0;

	for (const struct member *member; (member = hash_set_next(&sharing->members, &position));)
		if (vector_push(&round->readings, (struct reading){ *member }) < 0)
			return -ENOMEM;
	vector_sort(&round->readings, by_family);
	struct reading *readings = round->readings.items;

	for (size_t first = 0, end; first < round->readings.count; first = end) {
		bool has_fork = false;

		end = family_end(round, first);
		for (size_t at = first; at < end; at++)
			has_fork |= is_fork(&readings[at].member);
		for (size_t at = first; at < end; at++)
			if (has_fork || readings[at].member.memory.shmem_pages * page_bytes() >=
						LEAST_MEMBER_BYTES)
				readings[kept++] = readings[at];
	}
	round->readings.count = kept;
	return 0;
}

static bool is_due(const struct sharing *sharing, const struct sharing_round *round,
		   uint64_t now_ns)
{
	uint64_t shared_pages = 0;
	uint64_t changed_pages = 0;
	uint64_t read_pages = 0;
	uint64_t pages = 0;
	bool has_run = false;

	VECTOR_FOR_EACH(reading, &round->readings) {
		const struct member *member = &reading->member;

		changed_pages +=
			member->has_ended ? pages_of(&member->memory) : member->changed_pages;
		if (member->has_ended)
			continue;
		shared_pages += member->memory.shmem_pages +
				MIN(member->memory.inherited_pages, member->memory.anon_pages);
		read_pages += member->read_pages;
		pages += pages_of(&member->memory) + member->memory.file_pages;
		has_run |= member->has_run;
	}
	if (shared_pages * page_bytes() < LEAST_SHARED_BYTES ||
	    pages * READ_NS_PER_PAGE > LONGEST_ROUND_NS)
		return false;
	return changed_pages * 100 > read_pages * CHANGE_PERCENT ||
	       (has_run && now_ns - sharing->read_ns >= REFRESH_NS);
}

/*
 * Runs on the reader's thread. When a process ends or calls exec, the shares of the others grow. So
 * a reading counts only if the process still has its pages after the last one has been read, and
 * the sum of the shares is then never too large.
 */
static void *read_round(void *context)
{
	struct sharing_round *round = context;

	VECTOR_FOR_EACH(reading, &round->readings)
		reading->is_valid = !reading->member.has_ended &&
				    smaps_read(reading->member.info.id.pid, &reading->smaps);
	/* A share of a mapping shrinks while others touch it, so the lower of two readings counts.
	 */
	VECTOR_FOR_EACH(reading, &round->readings) {
		typeof(reading->smaps) again;

		if (reading->is_valid && reading->smaps.shmem_share_bytes &&
		    round->readings.count > 1 && smaps_read(reading->member.info.id.pid, &again))
			reading->smaps.shmem_share_bytes =
				MIN(reading->smaps.shmem_share_bytes, again.shmem_share_bytes);
	}
	VECTOR_FOR_EACH(reading, &round->readings)
		reading->is_valid =
			reading->is_valid && smaps_args_address(reading->member.info.id.pid) ==
						     reading->member.memory.family;
	round->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

static void sharing_round_free(struct sharing_round *round)
{
	if (round)
		vector_done(&round->readings);
	free(round);
}
DEFINE_CLEANUP(sharing_round)

static int start_round_if_due(struct sharing *sharing, uint64_t now_ns)
{
	CLEANUP(sharing_round_freep) struct sharing_round *round = calloc(1, sizeof(*round));

	if (!round || list_sharers(sharing, round) < 0)
		return -ENOMEM;
	/* Without a round the footprint's range is only wider, so a failure here is no error. */
	if (!is_due(sharing, round, now_ns) || !smaps_are_available() ||
	    background_start(&sharing->reader, read_round, round) < 0)
		return 0;
	sharing->read_ns = now_ns;
	VECTOR_FOR_EACH(reading, &round->readings) {
		struct member *member = find_member(sharing, reading->member.info.id);

		member->changed_pages = 0;
		member->has_run = false;
	}
	sharing->round = MOVE_POINTER(round);
	return 0;
}

static uint64_t private_anon_bytes(const struct smaps *smaps)
{
	return MIN(smaps->private_bytes, smaps->anon_share_bytes);
}

/* The sums over one family's valid readings. */
struct family {
	uint64_t forks_bytes;	/* what the family holds beyond the process that made the exec */
	uint64_t private_bytes; /* of the forks */
	uint64_t share_bytes;	/* the forks' shares of the pages that are not private */
};

static struct family sum_family(const struct reading *readings, size_t count)
{
	struct family family = { 0 };
	uint64_t total_bytes = 0;
	uint64_t first_bytes = 0;

	for (const struct reading *reading = readings; reading < readings + count; reading++) {
		const struct smaps *smaps = &reading->smaps;

		if (!reading->is_valid)
			continue;
		total_bytes += smaps->anon_share_bytes;
		if (!is_fork(&reading->member)) {
			first_bytes += smaps->anon_bytes;
			continue;
		}
		family.private_bytes += private_anon_bytes(smaps);
		family.share_bytes += smaps->anon_share_bytes - private_anon_bytes(smaps);
	}
	family.forks_bytes = saturating_sub(total_bytes, first_bytes);
	return family;
}

/* A fork is charged its private pages, and its part of those that only forks share. */
static uint64_t charged_anon_bytes(const struct reading *reading, const struct family *family)
{
	const uint64_t private_bytes = private_anon_bytes(&reading->smaps);

	if (!is_fork(&reading->member))
		return reading->smaps.anon_bytes;
	if (family->forks_bytes <= family->private_bytes)
		return scale(family->forks_bytes, private_bytes, family->private_bytes);
	return private_bytes + scale(family->forks_bytes - family->private_bytes,
				     reading->smaps.anon_share_bytes - private_bytes,
				     family->share_bytes);
}

static int send_reading(struct sharing *sharing, const struct reading *reading,
			const struct family *family, struct event_sink sink, uint64_t now_ns)
{
	struct member *member = find_member(sharing, reading->member.info.id);

	if (!reading->is_valid || !member || member->has_ended ||
	    member->info.execs != reading->member.info.execs)
		return 0;
	struct event event = { EVENT_MEMORY, now_ns, member->info, .memory = member->memory };
	struct memory_event *memory = &event.memory;
	const uint64_t anon_pages = reading->smaps.anon_bytes / page_bytes();
	const uint64_t charged_pages = charged_anon_bytes(reading, family) / page_bytes();

	memory->flags = MEMORY_IS_READING;
	/* A reading that comes late must not replace a newer sample. */
	if (!member->has_run)
		memory->anon_pages = anon_pages;
	memory->inherited_pages = saturating_sub(anon_pages, charged_pages);
	memory->shmem_share_pages = reading->smaps.shmem_share_bytes / page_bytes();
	if (!member->has_run)
		memory->shmem_pages = MAX(memory->shmem_pages, memory->shmem_share_pages);
	member->read_pages = charged_pages + memory->shmem_share_pages;
	return sink.handle(sink.context, &event);
}

static int send_round(struct sharing *sharing, struct event_sink sink, uint64_t now_ns)
{
	CLEANUP(sharing_round_freep) struct sharing_round *round = MOVE_POINTER(sharing->round);
	const struct reading *readings = round->readings.items;
	int result = 0;

	sharing->debt_ns += round->cpu_ns;
	for (size_t first = 0, end; first < round->readings.count; first = end) {
		end = family_end(round, first);
		const struct family family = sum_family(readings + first, end - first);

		for (size_t at = first; result == 0 && at < end; at++)
			result = send_reading(sharing, &readings[at], &family, sink, now_ns);
	}
	return result;
}

static int forget_ended(struct sharing *sharing)
{
	VECTOR(struct member *) ended = { 0 };
	size_t position = 0;
	int result = 0;

	for (struct member *member; (member = hash_set_next(&sharing->members, &position));)
		if (member->has_ended && result == 0)
			result = vector_push(&ended, member);
	VECTOR_FOR_EACH(member, &ended) {
		hash_set_remove(&sharing->members, hash_of((*member)->info.id), *member);
		free(*member);
	}
	vector_done(&ended);
	return result;
}

int sharing_measure(struct sharing *sharing, struct event_sink sink, uint64_t now_ns)
{
	const uint64_t earned_ns = scale(now_ns - sharing->checked_ns, BUDGET_PERCENT, 100);
	int result = 0;

	sharing->checked_ns = now_ns;
	sharing->debt_ns = saturating_sub(sharing->debt_ns, earned_ns);
	if (background_finish(&sharing->reader, 0))
		result = send_round(sharing, sink, now_ns);
	if (result == 0 && !sharing->round && sharing->members.count &&
	    sharing->debt_ns < MOST_DEBT_NS) {
		result = start_round_if_due(sharing, now_ns);
		if (background_finish(&sharing->reader, WAIT_NS))
			result = send_round(sharing, sink, now_ns);
	}
	return result < 0 ? result : forget_ended(sharing);
}

void sharing_done(struct sharing *sharing)
{
	size_t position = 0;

	if (!background_abandon(&sharing->reader))
		sharing_round_free(sharing->round);
	for (struct member *member; (member = hash_set_next(&sharing->members, &position));)
		free(member);
	hash_set_done(&sharing->members);
}
