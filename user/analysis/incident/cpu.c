/*
 * Finds the selection's spike of CPU, and who took the CPU from it. Both work on rounds, each of
 * which is the time between two sweeps.
 */
#include "analysis/incident/internal.h"

enum {
	MILLI = 1000,
	/* A peak is a spike if it is at least twice the median, and this much above it. */
	LEAST_SPIKE_MILLICPUS = 100,
};

static bool has_key(const void *item, const void *key)
{
	const struct program_account *program = item;
	const struct program_account *wanted = key;

	return program->place == wanted->place && program->name == wanted->name;
}

static struct program_account *get_program(struct incident *incident, struct text *place,
					   const struct image *image)
{
	struct text *name = image ? image->name : NULL;
	const struct program_account key = { place, name };
	const uint64_t hash = hash_pair((uintptr_t)place, (uintptr_t)name);
	struct program_account *program =
		hash_set_find(&incident->programs_by_name, hash, has_key, &key);

	if (program)
		return program;
	program = arena_alloc(&incident->memory, sizeof(*program));
	if (!program || vector_push(&incident->programs, program) < 0 ||
	    hash_set_add(&incident->programs_by_name, hash, program) < 0)
		return NULL;
	*program = (struct program_account){ text_ref(place), text_ref(name),
					     .is_runtime = image_is_runtime(image) };
	return program;
}

static void add_to(uint64_t *sum, uint64_t more)
{
	*sum = saturating_add(*sum, more);
}

int incident_add_charge(struct incident *incident, const struct charge *charge)
{
	const uint64_t cpu_ns = charge->cost.value[COUNTER_CPU_NS];
	const uint64_t runqueue_ns = charge->cost.value[COUNTER_RUNQUEUE_NS];
	struct program_account *program =
		get_program(incident, cgroup_place(charge->cgroup), charge->image);

	if (!program || (!program->is_in_round && vector_push(&incident->in_round, program) < 0))
		return -ENOMEM;
	program->is_in_round = true;
	add_to(&program->round_cpu_ns, cpu_ns);
	if (charge->cgroup->is_unselected)
		return 0;
	program->selected = program->selected ?: get_place_account(incident, charge->cgroup);
	if (!program->selected)
		return -ENOMEM;
	add_to(&program->selected->cpu_ns, cpu_ns);
	add_to(&program->selected->round_cpu_ns, cpu_ns);
	add_to(&program->selected->runqueue_ns, runqueue_ns);
	add_to(&program->selected->round_runqueue_ns, runqueue_ns);
	return 0;
}

int incident_add_contention(struct incident *incident, const struct model *model,
			    const struct contention_event *contention)
{
	const struct process *victim = model_find(model, contention->victim);
	const struct process *culprit = model_find(model, contention->culprit);
	struct text *place = culprit ? cgroup_place(culprit->cgroup) : NULL;

	if (!victim || victim->cgroup->is_unselected || contention->throttled_tid ||
	    place == cgroup_place(victim->cgroup))
		return 0;
	struct place_account *account = get_place_account(incident, victim->cgroup);
	struct program_account *program =
		get_program(incident, place, culprit ? culprit->image : NULL);

	if (!account || !program)
		return -ENOMEM;
	add_to(&account->taken_ns, contention->waited_ns);
	add_to(&program->taken_ns, contention->waited_ns);
	return 0;
}

/* Returns how much more than `cpu_ns` the place's limit lets it use in that time. */
static uint64_t room_below_limit_ns(const struct place_account *account, uint64_t length_ns,
				    uint64_t cpu_ns)
{
	const struct cgroup_figures *figures = &account->measured.figures;

	if (!has_figure(figures, FIGURE_LIMIT_MILLICPUS))
		return UINT64_MAX;
	return saturating_sub(scale(length_ns, figures->value[FIGURE_LIMIT_MILLICPUS], MILLI),
			      cpu_ns);
}

/*
 * Applies the limit again, to all the rounds since the previous reading together. A runtime sets
 * the limit after it has made the cgroup, so those rounds may not have known it. Also, the kernel
 * takes back in one round what a task used too much in another.
 */
void incident_apply_limit(struct place_account *account)
{
	const struct unread_rounds *unread = &account->unread;

	add_to(&account->over_limit_ns,
	       saturating_sub(unread->taken_ns,
			      room_below_limit_ns(account, unread->length_ns, unread->cpu_ns)));
	account->unread = (struct unread_rounds){ 0 };
}

/*
 * Estimates what the other places took from this one in a round. It is no more than it waited for,
 * than they used, or than its own limit would have let it use.
 */
static void estimate_taken(struct place_account *account, uint64_t all_cpu_ns, uint64_t length_ns)
{
	const uint64_t others_ns = saturating_sub(all_cpu_ns, account->round_cpu_ns);
	const uint64_t taken_ns =
		MIN(MIN(account->round_runqueue_ns, others_ns),
		    room_below_limit_ns(account, length_ns, account->round_cpu_ns));

	add_to(&account->taken_ns, taken_ns);
	add_to(&account->unread.length_ns, length_ns);
	add_to(&account->unread.cpu_ns, account->round_cpu_ns);
	add_to(&account->unread.taken_ns, taken_ns);
	account->taken_share = taken_ns ? (double)taken_ns / (double)others_ns : 0;
	account->round_cpu_ns = account->round_runqueue_ns = 0;
}

/* Divides what was taken among the programs that ran in the round, by their use of CPU. */
static void blame_programs(struct incident *incident, uint64_t length_ns)
{
	uint64_t all_cpu_ns = 0;
	double all_shares = 0;

	VECTOR_FOR_EACH(program, &incident->in_round)
		add_to(&all_cpu_ns, (*program)->round_cpu_ns);
	VECTOR_FOR_EACH(program, &incident->in_round)
		if ((*program)->selected)
			(*program)->selected->taken_share = -1;
	/* Only the places that ran are visited, and each of them once. */
	VECTOR_FOR_EACH(program, &incident->in_round) {
		struct place_account *account = (*program)->selected;

		if (!account || account->taken_share >= 0)
			continue;
		estimate_taken(account, all_cpu_ns, length_ns);
		all_shares += account->taken_share;
	}
	VECTOR_FOR_EACH(item, &incident->in_round) {
		struct program_account *program = *item;
		const double share =
			all_shares - (program->selected ? program->selected->taken_share : 0);

		add_to(&program->taken_ns,
		       (uint64_t)MIN(MAX(share, 0) * (double)program->round_cpu_ns, 1e18));
	}
}

static int close_round(struct incident *incident, const struct model *model, uint64_t time_ns)
{
	struct cpu_round round = { MAX(incident->round_from_ns, model_start_ns(model)),
				   MIN(time_ns, model->until_ns),
				   .first_use = incident->uses.count };
	const bool counts = incident->round_from_ns && round.from_ns < round.to_ns;
	int result = 0;

	if (counts && !(model->capture.flags & CAPTURE_STATES))
		blame_programs(incident, round.to_ns - round.from_ns);
	VECTOR_FOR_EACH(item, &incident->in_round) {
		const struct program_use use = { *item, (*item)->round_cpu_ns };

		if (counts && use.program->selected && !use.program->is_runtime && result == 0) {
			add_to(&round.cpu_ns, use.cpu_ns);
			result = vector_push(&incident->uses, use);
		}
		use.program->round_cpu_ns = 0;
		use.program->is_in_round = false;
	}
	incident->in_round.count = 0;
	incident->round_from_ns = incident->round_from_ns ? time_ns : 0;
	return result < 0 || !counts ? result : vector_push(&incident->rounds, round);
}

/* A scrape adds a sweep, and a very short round would have a wild rate, so it joins the next. */
int incident_end_round(struct incident *incident, const struct model *model, uint64_t time_ns)
{
	const uint64_t from_ns = MAX(incident->round_from_ns, model_start_ns(model));

	return saturating_sub(time_ns, from_ns) < model->capture.interval_ns / 4 * 3 ?
		       0 :
		       close_round(incident, model, time_ns);
}

/* The last round can be short too, so its rate is taken over at least half an interval. */
static uint64_t millicpus_of(const struct model *model, const struct cpu_round *round)
{
	return scale(round->cpu_ns, MILLI,
		     MAX(round->to_ns - round->from_ns, model->capture.interval_ns / 2));
}

static int smaller_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The spike is the rounds around the peak that are above halfway between it and the median. */
static int find_spike(struct incident *incident, const struct model *model)
{
	const struct cpu_round *rounds = incident->rounds.items;
	const size_t count = incident->rounds.count;
	CLEANUP_FREE uint64_t *rates = calloc(count + 1, sizeof(*rates));
	struct spike *spike = &incident->spike;
	size_t first = 0;

	if (!rates)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++) {
		rates[at] = millicpus_of(model, &rounds[at]);
		first = rates[at] > rates[first] ? at : first;
	}
	spike->peak_millicpus = rates[first];
	qsort(rates, count, sizeof(*rates), smaller_first);
	spike->usual_millicpus = rates[saturating_sub(count, 1) / 2];
	const uint64_t rise = spike->peak_millicpus - spike->usual_millicpus;
	const uint64_t halfway = spike->usual_millicpus + rise / 2;
	size_t end = first + 1;

	if (rise < MAX(spike->usual_millicpus, (uint64_t)LEAST_SPIKE_MILLICPUS))
		return 0;
	while (first && millicpus_of(model, &rounds[first - 1]) > halfway)
		first--;
	while (end < count && millicpus_of(model, &rounds[end]) > halfway)
		end++;
	spike->from_ns = rounds[first].from_ns;
	spike->to_ns = rounds[end - 1].to_ns;
	for (size_t at = rounds[first].first_use;
	     at < (end < count ? rounds[end].first_use : incident->uses.count); at++) {
		add_to(&incident->uses.items[at].program->spike_cpu_ns,
		       incident->uses.items[at].cpu_ns);
		add_to(&spike->cpu_ns, incident->uses.items[at].cpu_ns);
	}
	return 0;
}

/* Time in the queue includes throttled time, which is known only over several rounds. */
static void leave_out_throttling(struct incident *incident)
{
	uint64_t before_ns = 0;
	uint64_t after_ns = 0;

	VECTOR_FOR_EACH(item, &incident->places) {
		struct place_account *account = *item;
		const uint64_t throttled_ns = account->measured.figures.value[FIGURE_THROTTLED_NS];

		incident_apply_limit(account);
		add_to(&before_ns, account->taken_ns);
		account->taken_ns = MIN(saturating_sub(account->taken_ns, account->over_limit_ns),
					saturating_sub(account->runqueue_ns, throttled_ns));
		add_to(&after_ns, account->taken_ns);
	}
	VECTOR_FOR_EACH(program, &incident->programs)
		(*program)->taken_ns = scale((*program)->taken_ns, after_ns, before_ns);
}

static int most_taken_first(const void *left, const void *right)
{
	const struct program_account *a = *(struct program_account *const *)left;
	const struct program_account *b = *(struct program_account *const *)right;

	return COMPARE(b->taken_ns, a->taken_ns)				 ?:
		       bytes_compare(text_bytes(a->place), text_bytes(b->place)) ?:
		       bytes_compare(text_bytes(a->name), text_bytes(b->name));
}

int incident_finish_cpu(struct incident *incident, const struct model *model)
{
	const int result = close_round(incident, model, model->last_ns);

	incident->is_taken_traced = model->capture.flags & CAPTURE_STATES;
	if (!incident->is_taken_traced)
		leave_out_throttling(incident);
	vector_sort(&incident->programs, most_taken_first);
	return result < 0 ? result : find_spike(incident, model);
}
