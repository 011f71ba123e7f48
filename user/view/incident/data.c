/* This file writes the incident report as JSON. */
#include "view/incident/incident.h"
#include "view/json_model.h"

enum {
	LISTED_PROGRAMS = 20
};

size_t list_spike_programs(const struct incident *incident,
			   const struct program_account **ret_programs, size_t limit)
{
	size_t count = 0;

	VECTOR_FOR_EACH(program, &incident->programs) {
		const uint64_t cpu_ns = (*program)->spike_cpu_ns;

		if (!cpu_ns || (count == limit && cpu_ns <= ret_programs[limit - 1]->spike_cpu_ns))
			continue;
		size_t at = count < limit ? count++ : limit - 1;

		for (; at && ret_programs[at - 1]->spike_cpu_ns < cpu_ns; at--)
			ret_programs[at] = ret_programs[at - 1];
		ret_programs[at] = *program;
	}
	return count;
}

static void json_time(struct json *json, const char *key, const struct model *model,
		      uint64_t time_ns)
{
	json_text(json, key, format_rfc3339(model_unix_ns(model, time_ns)).text);
}

static void json_status(struct json *json, struct exit_info exit_info)
{
	const struct process ended = ended_with(exit_info);
	const int32_t code = process_exit_code(&ended);
	const int32_t signal_number = process_signal(&ended);

	json_u64_or_none(json, "exit_code", (uint64_t)code, code >= 0);
	json_u64_or_none(json, "signal", (uint64_t)signal_number, signal_number >= 0);
	json_bool(json, "oom_killed", exit_info.flags & EXIT_OOM);
}

static void json_figures(struct json *json, const char *key, const struct place_figures *measured)
{
	static const char *const keys[FIGURE_COUNT] = {
		"cpu_ns",
		"throttled_ns",
		"periods",
		"throttled_periods",
		"cpu_pressure_ns",
		"memory_pressure_ns",
		"io_pressure_ns",
		"cpu_limit_millicpus",
		"peak_working_set_bytes",
		"memory_limit_bytes",
		"peak_shmem_bytes",
	};

	json_begin_object(json, key);
	json_u64(json, "measured_ns", measured->measured_ns);
	json_bool(json, "estimate", measured->is_estimate);
	json_bool(json, "partial", measured->is_partial);
	for (enum cgroup_figure figure = 0; figure < FIGURE_COUNT; figure++)
		json_u64_or_none(json, keys[figure], measured->figures.value[figure],
				 has_figure(&measured->figures, figure));
	json_end_object(json);
}

static void json_place(struct json *json, const struct model *model,
		       const struct place_account *account)
{
	json_begin_object(json, NULL);
	json_bytes(json, "place", text_bytes(account->place));
	json_u64(json, "cpu_ns", account->cpu_ns);
	json_u64(json, "runqueue_ns", account->runqueue_ns);
	json_u64(json, "taken_ns", account->taken_ns);
	json_figures(json, "cgroup", &account->measured);
	json_u64(json, "starts", account->starts);
	json_u64(json, "exit_count", account->exit_count);
	json_begin_array(json, "exits");
	VECTOR_FOR_EACH(exit, &account->exits) {
		json_begin_object(json, NULL);
		json_time(json, "time", model, exit->exit_info.end_ns);
		json_u64(json, "wall_ns", saturating_sub(exit->exit_info.end_ns, exit->start_ns));
		json_bytes(json, "name", text_bytes(exit->program));
		json_status(json, exit->exit_info);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void json_program(struct json *json, const struct program_account *program, const char *key,
			 uint64_t time_ns)
{
	json_begin_object(json, NULL);
	json_bytes(json, "name", text_bytes(program->name));
	json_bytes(json, "place", text_bytes(program->place));
	json_u64(json, key, time_ns);
	json_end_object(json);
}

static void json_spike(struct json *json, const struct model *model,
		       const struct incident *incident)
{
	const struct program_account *programs[LISTED_PROGRAMS];
	const size_t count = list_spike_programs(incident, programs, LISTED_PROGRAMS);
	const struct spike *spike = &incident->spike;

	if (!spike->to_ns) {
		json_none(json, "spike");
		return;
	}
	json_begin_object(json, "spike");
	json_time(json, "from", model, spike->from_ns);
	json_time(json, "to", model, spike->to_ns);
	json_u64(json, "cpu_ns", spike->cpu_ns);
	json_u64(json, "peak_millicpus", spike->peak_millicpus);
	json_u64(json, "usual_millicpus", spike->usual_millicpus);
	json_begin_array(json, "programs");
	for (size_t at = 0; at < count; at++)
		json_program(json, programs[at], "cpu_ns", programs[at]->spike_cpu_ns);
	json_end_array(json);
	json_end_object(json);
}

static void json_actor(struct json *json, const char *key, const struct actor *actor, bool is_known)
{
	if (!is_known) {
		json_none(json, key);
		return;
	}
	json_begin_object(json, key);
	json_id(json, "id", actor->id);
	json_bytes(json, "name", text_bytes(actor->name));
	json_bytes(json, "place", text_bytes(actor->place));
	json_bytes(json, "parent_name", text_bytes(actor->parent_name));
	json_u64_or_none(json, "rss_bytes", actor->rss_bytes, actor->rss_bytes);
	json_end_object(json);
}

static void json_kill(struct json *json, const struct model *model, const struct kill *kill)
{
	json_begin_object(json, NULL);
	json_time(json, "time", model, kill->time_ns);
	json_u64(json, "sent_signal", kill->signal_number);
	json_actor(json, "victim", &kill->victim, true);
	json_bool(json, "by_kernel", kill->flags & KILL_BY_KERNEL);
	json_actor(json, "sender", &kill->sender,
		   kill->has_sender && !(kill->flags & KILL_BY_KERNEL));
	json_status(json, kill->exit_info);
	json_end_object(json);
}

static void json_oom_kill(struct json *json, const struct model *model, const struct kill *kill)
{
	json_begin_object(json, NULL);
	json_time(json, "time", model, kill->time_ns);
	json_actor(json, "victim", &kill->victim, true);
	json_u64(json, "others_killed", kill->others_killed);
	json_begin_array(json, "other_victims");
	for (size_t at = 0; at < MIN(kill->others_killed, (uint64_t)HOLDER_LIMIT); at++)
		json_actor(json, NULL, &kill->others[at], true);
	json_end_array(json);
	json_actor(json, "trigger", &kill->sender, kill->has_sender);
	json_bytes(json, "cgroup", text_bytes(kill->full_cgroup));
	json_bytes(json, "place", text_bytes(kill->full_place));
	json_u64_or_none(json, "limit_bytes", kill->limit_bytes, kill->limit_bytes);
	json_u64_or_none(json, "shmem_bytes", kill->shmem_bytes, kill->flags & KILL_HAS_MEMORY);
	json_begin_array(json, "holders");
	for (size_t at = 0; at < HOLDER_LIMIT && kill->holders[at].rss_bytes; at++)
		json_actor(json, NULL, &kill->holders[at], true);
	json_end_array(json);
	json_end_object(json);
}

void json_incident(struct json *json, const struct model *model)
{
	const struct incident *incident = incident_of(model);

	if (!incident)
		return;
	json->pending.failed |= incident->has_failed;
	json_begin_object(json, "incident");
	json_begin_array(json, "places");
	VECTOR_FOR_EACH(account, &incident->places)
		json_place(json, model, *account);
	json_end_array(json);
	json_figures(json, "host", &incident->host);
	json_spike(json, model, incident);
	json_text(json, "taken_method", incident->is_taken_traced ? "traced" : "estimated");
	json_begin_array(json, "taken_by");
	for (size_t at = 0; at < MIN(incident->programs.count, (size_t)LISTED_PROGRAMS) &&
			    incident->programs.items[at]->taken_ns;
	     at++)
		json_program(json, incident->programs.items[at], "time_ns",
			     incident->programs.items[at]->taken_ns);
	json_end_array(json);
	json_u64(json, "kill_count", incident->kills.count);
	json_begin_array(json, "kills");
	VECTOR_FOR_EACH(kill, &incident->kills.latest)
		json_kill(json, model, kill);
	json_end_array(json);
	json_u64(json, "oom_kill_count", incident->oom_kills.count);
	json_begin_array(json, "oom_kills");
	VECTOR_FOR_EACH(kill, &incident->oom_kills.latest)
		json_oom_kill(json, model, kill);
	json_end_array(json);
	json_end_object(json);
}
