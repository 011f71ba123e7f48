/*
 * What must hold of the graph and the predictions of any build. The random builds have nested
 * runners, idle slots, and steps that read each other's files while both run.
 */
#include "analysis/simulate/forecast.h"
#include "fixture.h"

enum {
	SEEDS = 100,
	JOB_LIMIT = 40,
	FILE_COUNT = 10,
	TIME_LIMIT_MS = 1 << 15,
	/* The simulator computes with floating-point numbers. */
	ROUNDING_NS = 1000
};

struct build {
	uint64_t random;
	bool has_files;
	struct fixture_job jobs[JOB_LIMIT];
	char commands[JOB_LIMIT][32];
	char files[JOB_LIMIT][96];
	uint32_t count;
	bool is_time_taken[TIME_LIMIT_MS];
};

struct analysis {
	struct model *model;
	struct steps steps;
	struct graph graph;
	struct forecast forecast;
};

/* ck_assert() would log every success, which takes longer than the rest of the test. */
#define assert_law(seed, condition)                                                                \
	((condition) ? (void)0 : ck_abort_msg("seed %lu breaks the law %s", seed, #condition))

static uint32_t below(struct build *build, uint32_t limit)
{
	build->random = build->random * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(build->random >> 33) % limit;
}

/* No two events have the same time, so the times alone decide their order. */
static uint32_t take_time(struct build *build, uint32_t from_ms)
{
	while (build->is_time_taken[from_ms])
		from_ms++;
	build->is_time_taken[from_ms] = true;
	return from_ms;
}

/* Adds a job whose command ends with its index, and returns that index. */
static uint32_t add_job(struct build *build, uint32_t parent, const char *command, uint32_t from_ms)
{
	const uint32_t at = build->count++;

	snprintf(build->commands[at], sizeof(build->commands[at]), "%s job%u", command, at);
	build->jobs[at] =
		(struct fixture_job){ parent, build->commands[at], take_time(build, from_ms),
				      .files = build->has_files ? build->files[at] : NULL };
	return at;
}

/* Adds a step, and returns when it ends. */
static uint32_t add_step(struct build *build, uint32_t parent, uint32_t from_ms)
{
	const uint32_t at = add_job(build, parent, below(build, 2) ? "tool" : "gcc -c", from_ms);
	struct fixture_job *job = &build->jobs[at];
	uint32_t now_ms = job->start_ms;
	char *words = build->files[at];

	for (uint32_t left = below(build, 5); left > 0; left--) {
		const char use = (left == 1 ? ">>+" : "<<<>")[below(build, 3U + (left != 1))];

		now_ms = take_time(build, now_ms + below(build, 60));
		words += sprintf(words, "%cf%u@%u ", use, below(build, FILE_COUNT), now_ms);
	}
	job->end_ms = take_time(build, now_ms + below(build, 300));
	const uint32_t duration_ms = job->end_ms - job->start_ms;

	/* One step in four has several threads, and one in three waits for a CPU. */
	job->cpu_ms = below(build, (below(build, 4) ? 1 : 3) * duration_ms);
	job->wait_ms = below(build, 3) ? 0 : below(build, duration_ms);
	return job->end_ms;
}

/* Adds a runner with all that it starts, and returns when it ends. */
static uint32_t add_runner(struct build *build, uint32_t parent, uint32_t from_ms, uint32_t depth)
{
	static const struct {
		const char *command;
		uint32_t slots;
	} runners[] = { { "make -j2", 2 },  { "make -j4", 4 }, { "make", 1 },
			{ "ninja -j3", 3 }, { "make -j", 4 },  { "sh run.sh", 1 },
			{ "sh run.sh", 3 } };
	const uint32_t kind = below(build, ARRAY_SIZE(runners));
	const uint32_t at = add_job(build, parent, runners[kind].command, from_ms);
	uint32_t free_ms[4] = { 0 };
	uint32_t now_ms = build->jobs[at].start_ms;
	uint32_t end_ms = now_ms;

	for (uint32_t left = 2 + below(build, 8); left > 0 && build->count < JOB_LIMIT; left--) {
		uint32_t slot = 0;

		for (uint32_t other = 1; other < runners[kind].slots; other++)
			slot = free_ms[other] < free_ms[slot] ? other : slot;
		/* Now and then it waits for all its jobs, as it does for a prerequisite. */
		const uint32_t ready_ms = below(build, 5) ? free_ms[slot] : end_ms;

		now_ms = MAX(now_ms, ready_ms) + 1;
		free_ms[slot] = depth < 2 && !below(build, 5) ?
					add_runner(build, at + 1, now_ms, depth + 1) :
					add_step(build, at + 1, now_ms);
		end_ms = MAX(end_ms, free_ms[slot]);
	}
	return build->jobs[at].end_ms = take_time(build, end_ms);
}

static struct build *invent(uint64_t seed)
{
	static struct build build;

	build = (struct build){ .random = seed, .has_files = seed % 4 != 0 };
	add_runner(&build, 0, 0, 0);
	return &build;
}

/* Lists the jobs in a random order, with parents first. That changes their pids too. */
static void shuffle(struct build *build, struct fixture_job *ret_jobs)
{
	uint32_t new_numbers[JOB_LIMIT + 1] = { 0 };

	for (uint32_t placed = 0; placed < build->count;) {
		const uint32_t at = below(build, build->count);
		const struct fixture_job *job = &build->jobs[at];

		if (new_numbers[at + 1] || (job->parent && !new_numbers[job->parent]))
			continue;
		ret_jobs[placed] = *job;
		ret_jobs[placed].parent = new_numbers[job->parent];
		new_numbers[at + 1] = ++placed;
	}
}

static void analyse(const struct fixture_job *jobs, size_t count, struct analysis *analysis)
{
	analysis->model = fixture_model(NULL, jobs, count);
	ck_assert_int_eq(steps_build(analysis->model, &analysis->steps), 0);
	ck_assert_int_eq(
		graph_build(&analysis->steps, top_process(analysis->model), &analysis->graph), 0);
	ck_assert_int_eq(forecast_begin(&analysis->forecast, &analysis->graph, 0, false), 0);
	simulator_rank_chains(&analysis->forecast.simulator);
}

static void analysis_done(struct analysis *analysis)
{
	forecast_done(&analysis->forecast);
	graph_done(&analysis->graph);
	steps_done(&analysis->steps);
	model_free(analysis->model);
}

/* If every edge leads forward in one order of the nodes, the edges form no cycle. */
START_TEST(a_graph_has_no_cycle)
{
	size_t edges[EDGE_PART + 1] = { 0 };
	size_t races = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const struct build *build = invent(seed);
		CLEANUP(analysis_done) struct analysis analysis;
		const struct graph *graph = &analysis.graph;

		analyse(build->jobs, build->count, &analysis);
		CLEANUP_FREE size_t *ranks = calloc(graph->nodes.count, sizeof(*ranks));

		for (size_t rank = 0; rank < graph->nodes.count; rank++) {
			assert_law(seed, !ranks[graph->sorted[rank]]);
			ranks[graph->sorted[rank]] = rank + 1;
		}
		VECTOR_FOR_EACH(edge, &graph->edges) {
			assert_law(seed, ranks[edge->from] < ranks[edge->to]);
			edges[edge->kind]++;
		}
		races += graph->races.count;
	}
	/* Otherwise the builds no longer have the cases that they are for. */
	for (size_t kind = 0; kind < ARRAY_SIZE(edges); kind++)
		ck_assert_uint_gt(edges[kind], SEEDS);
	ck_assert_uint_gt(races, SEEDS);
}
END_TEST

START_TEST(the_span_is_between_the_longest_step_and_the_work)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const struct build *build = invent(seed);
		CLEANUP(analysis_done) struct analysis analysis;
		const struct graph *graph = &analysis.graph;
		uint64_t work_ns = 0;

		analyse(build->jobs, build->count, &analysis);
		VECTOR_FOR_EACH(node, &graph->nodes) {
			assert_law(seed, node->own_ns <= graph->data_span_ns);
			work_ns += node->own_ns;
		}
		assert_law(seed, work_ns > 0 && graph->work_ns == work_ns);
		assert_law(seed, graph->data_span_ns <= graph->span_ns);
		assert_law(seed, graph->span_ns <= graph->work_ns);
	}
}
END_TEST

static const struct scenario scenarios[] = {
	{ 1, 1 }, { 2, 2, ORDER_LONGEST_CHAIN }, { 3, 64 },
	{ 8, 2 }, { MOST_JOBS, MOST_JOBS },	 { MOST_JOBS, MOST_JOBS, ORDER_LONGEST_CHAIN },
};

START_TEST(no_prediction_is_below_the_span)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const struct build *build = invent(seed);
		CLEANUP(analysis_done) struct analysis analysis;

		analyse(build->jobs, build->count, &analysis);
		for (size_t at = 0; at < ARRAY_SIZE(scenarios); at++) {
			const struct outcome outcome =
				simulate(&analysis.forecast.simulator, scenarios[at]);

			assert_law(seed, outcome.wall_ns + ROUNDING_NS >= analysis.graph.span_ns);
		}
	}
}
END_TEST

START_TEST(on_few_cpus_no_number_of_jobs_beats_the_best)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const struct build *build = invent(seed);
		CLEANUP(analysis_done) struct analysis analysis;
		CLEANUP(forecast_done) struct forecast forecast;

		analyse(build->jobs, build->count, &analysis);
		ck_assert_int_eq(forecast_begin(&forecast, &analysis.graph, 2, false), 0);
		forecast_find_useful_jobs(&forecast);
		for (uint32_t jobs = 1; jobs <= JOB_LIMIT; jobs++)
			assert_law(seed, simulate(&forecast.simulator, (struct scenario){ jobs, 2 })
								 .wall_ns +
							 ROUNDING_NS >=
						 forecast.best_wall_ns);
	}
}
END_TEST

/* Returns the step that started at that time. */
static const struct graph_node *step_that_starts(const struct graph *graph, uint64_t start_ns)
{
	VECTOR_FOR_EACH(node, &graph->nodes)
		if (node->kind == NODE_STEP && node->start_ns == start_ns)
			return node;
	return NULL;
}

START_TEST(the_order_of_the_input_changes_nothing)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct build *build = invent(seed);
		struct fixture_job shuffled[JOB_LIMIT];
		CLEANUP(analysis_done) struct analysis a;
		CLEANUP(analysis_done) struct analysis b;

		shuffle(build, shuffled);
		analyse(build->jobs, build->count, &a);
		analyse(shuffled, build->count, &b);
		assert_law(seed, a.graph.span_ns == b.graph.span_ns);
		assert_law(seed, a.graph.work_ns == b.graph.work_ns);
		assert_law(seed, a.graph.edges.count == b.graph.edges.count);
		assert_law(seed, a.graph.races.count == b.graph.races.count);
		VECTOR_FOR_EACH(node, &a.graph.nodes) {
			const struct graph_node *twin = step_that_starts(&b.graph, node->start_ns);

			if (node->kind == NODE_STEP)
				assert_law(seed, twin && twin->earliest_ns == node->earliest_ns &&
							 twin->slack_ns == node->slack_ns);
		}
		for (size_t at = 0; at < ARRAY_SIZE(scenarios); at++) {
			const uint64_t a_ns =
				simulate(&a.forecast.simulator, scenarios[at]).wall_ns;
			const uint64_t b_ns =
				simulate(&b.forecast.simulator, scenarios[at]).wall_ns;

			assert_law(seed, MAX(a_ns, b_ns) - MIN(a_ns, b_ns) <= ROUNDING_NS);
		}
	}
}
END_TEST

TEST_SUITE(build_laws, a_graph_has_no_cycle, the_span_is_between_the_longest_step_and_the_work,
	   no_prediction_is_below_the_span, on_few_cpus_no_number_of_jobs_beats_the_best,
	   the_order_of_the_input_changes_nothing);
