#include "view/json_model.h"

#include "event/drops.h"

void json_id(struct json *json, const char *key, struct process_id id)
{
	json_text(json, key, id.pid ? format_process_id(id).text : NULL);
}

void json_process(struct json *json, const char *key, const struct process *process)
{
	json_id(json, key, process ? process->id : (struct process_id){ 0 });
}

void json_measurement(struct json *json, const char *key, struct measurement measurement,
		      enum unit unit)
{
	if (!measurement_has_value(measurement))
		json_none(json, key);
	else if (unit == UNIT_MILLIPERCENT)
		json_double(json, key, (double)measurement.value / 1000);
	else
		json_u64(json, key, measurement.value);
}

void json_sum(struct json *json, const char *key, const struct sum *sum, enum unit unit)
{
	const struct measurement total = sum_measurement(sum);

	json_begin_object(json, key);
	json_measurement(json, "value", total, unit);
	json_text(json, "state", measurement_state_name(total.state));
	json_u64(json, "contributors", sum->contributors);
	json_u64(json, "members", sum->members);
	json_bool(json, "partial", total.is_lower_bound);
	if (total.is_estimate)
		json_bool(json, "estimate", true);
	if (total.age_ns)
		json_u64(json, "age_ns", total.age_ns);
	if (total.reason)
		json_text(json, "reason", total.reason);
	json_end_object(json);
}

void json_totals(struct json *json, const struct sum totals[COUNTER_COUNT])
{
	json_begin_object(json, "totals");
	for (enum metric metric = 0; metric < METRIC_FIRST_STATE; metric++)
		json_sum(json, metrics[metric].key, &totals[metric], metrics[metric].unit);
	json_end_object(json);
	if (!totals[METRIC_FIRST_STATE].contributors) {
		json_none(json, "state_ns");
		return;
	}
	json_begin_object(json, "state_ns");
	for (enum metric metric = METRIC_FIRST_STATE; metric_is_summable(metric); metric++)
		json_sum(json, metrics[metric].name, &totals[metric], UNIT_NS);
	json_end_object(json);
}

void json_loss_members(struct json *json, const struct loss *loss)
{
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
		json_u64(json, drop_infos[reason].key, loss->drops[reason]);
	json_u64(json, "skipped_bytes", loss->skipped_bytes);
	json_u64(json, "argument_lists", loss->argument_lists);
	json_u64(json, "processes", loss->lost.processes);
	json_u64(json, "execs", loss->lost.execs);
	for (enum metric metric = 0; metric_is_summable(metric); metric++)
		json_u64(json, metrics[metric].key, loss->lost.counters.value[metric]);
}

void json_loss(struct json *json, const struct loss *loss)
{
	json_begin_object(json, "loss");
	json_loss_members(json, loss);
	json_end_object(json);
}
