/*
 * Predicts how a recorded build would run with another number of jobs or CPUs. It schedules the
 * steps of the graph as a build tool would: whenever a job slot is free, the first step that is
 * ready starts. docs/prediction.md says what this leaves out.
 */
#pragma once

#include "analysis/graph/graph.h"

/* No number of jobs or CPUs is larger than this, which stands for "as many as can be used". */
#define MOST_JOBS (UINT32_C(1) << 20)

enum job_order {
	ORDER_RECORDED,
	ORDER_LONGEST_CHAIN, /* first the step with the most time from its start to the build's end
			      */
	ORDER_COUNT,
};

/* What the simulator knows of one node of the graph. */
struct task {
	double lead_ns; /* the runner's time to start it, in which that runner starts no other job
			 */
	double own_ns;
	double cpu_ns;
	double priority[ORDER_COUNT]; /* the lowest starts first */
	uint64_t bytes;		      /* a runner holds these from its start to its end */
	uint32_t first_successor;     /* the next task's is the end of this one's */
	uint32_t predecessors;
	uint32_t runner;
	uint32_t longest_on_chain; /* the longest step on the longest chain that it begins */
	enum node_kind kind;
	/* For the last share of its time, it can use that many more job slots; see workers.c. */
	float workers_share;
	uint16_t workers;
	bool is_job;	   /* its runner has to start it */
	bool leads_on_cpu; /* its runner computes during `lead_ns`, and does not sleep */
};

struct successor {
	uint32_t task;
	float left_share; /* it can start when this share of its predecessor is left */
};

struct task_runner {
	uint32_t pool; /* NO_INDEX if its jobs need no slots */
	uint32_t slots;
	bool takes_jobs_option; /* it has the scenario's number of slots, and not `slots` */
};

struct task_times {
	double ready_ns;
	double start_ns;
	double end_ns;
};

struct simulator {
	const struct graph *graph;
	uint32_t count;	    /* of tasks; they have the indexes of the graph's nodes */
	struct task *tasks; /* and one more */
	/*
	 * Those of one task are sorted, the earliest first. After simulator_sort_successors(),
	 * each order has its own copy, in which those that become ready together mostly come in
	 * that order. That spares the queues their heaps.
	 */
	struct successor *successors[ORDER_COUNT];
	struct task_runner *runners;
	uint64_t recorded_wall_ns;
	uint32_t main_pool;	/* the runner whose -j the user chose, or NO_INDEX */
	uint32_t recorded_jobs; /* the slots of that runner, or 0 */
	bool has_fixed_pools;	/* a tool below it keeps a -j of its own */
	/* The latest simulation leaves these. */
	struct task_times *times;
	uint32_t *started; /* the tasks, in the order in which they began */
	struct schedule *schedule;
};

struct scenario {
	uint32_t jobs;
	double cpus;
	enum job_order order;
	uint32_t drift_seed; /* unless this is 0, each step takes up to a quarter more or less */
};

struct outcome {
	uint64_t wall_ns;
	uint64_t memory_bytes; /* if each step holds its peak for as long as it runs */
	double peak_ns;	       /* when that was */
	uint32_t most_steps;   /* that ran at once */
	bool lacked_jobs;      /* a job waited for one of the scenario's slots */
	bool lacked_cpus;
};

/*
 * Unless `unordered` is NO_INDEX, the order edges from that node are left out. Returns 0 or
 * -ENOMEM; either way the simulator needs simulator_done().
 */
int simulator_init(struct simulator *simulator, const struct graph *graph, uint32_t unordered);
void simulator_done(struct simulator *simulator);

/* Without this, every outcome has no memory. Returns 0 or -ENOMEM. */
int simulator_add_memory(struct simulator *simulator);

/*
 * Makes each process so many times faster, and so its share of its step. `factors` has one for each
 * process, by index. Returns 0 or -ENOMEM.
 */
int simulator_speed_up(struct simulator *simulator, const double *factors);

/* Prepares ORDER_LONGEST_CHAIN, from the steps' times as they are now. It needs an earlier
 * simulation. */
void simulator_rank_chains(struct simulator *simulator);

/*
 * Makes simulations in ORDER_LONGEST_CHAIN faster, after simulator_rank_chains(). It changes no
 * outcome, and does its work only once.
 */
void simulator_sort_successors(struct simulator *simulator);

struct outcome simulate(struct simulator *simulator, struct scenario scenario);

/* Returns the recorded number of jobs and CPUs. */
struct scenario recorded_scenario(const struct simulator *simulator);

/* This is a part of simulator_init(). It finds the tasks that use spare job slots. */
void simulator_find_workers(struct simulator *simulator);

/* These two make and free the private state of simulate(). The first returns NULL without memory.
 */
struct schedule *schedule_new(struct simulator *simulator);
void schedule_free(struct schedule *schedule);
