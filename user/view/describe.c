#include "view/describe.h"

#include <ctype.h>

#include "analysis/build/args_summary.h"
#include "base/utf8.h"

/* Returns whether a shell would accept the word without quotes. */
static bool is_plain_word(struct bytes word)
{
	static const bool is_special[UINT8_MAX + 1] = {
		['"'] = true, ['\''] = true, ['\\'] = true, ['$'] = true, ['`'] = true,
		['|'] = true, ['&'] = true,  [';'] = true,  ['<'] = true, ['>'] = true,
		['('] = true, [')'] = true,  ['*'] = true,  ['?'] = true, ['['] = true,
		[']'] = true, ['{'] = true,  ['}'] = true,  ['#'] = true, ['~'] = true,
		['!'] = true,
	};

	for (size_t at = 0; at < word.length; at++)
		if ((uint8_t)word.data[at] <= ' ' || is_special[(uint8_t)word.data[at]])
			return false;
	return word.length;
}

/* Appends the word, in single quotes if a shell would need them. */
static void add_word(struct buffer *out, struct bytes word)
{
	if (is_plain_word(word)) {
		buffer_add_bytes(out, word);
		return;
	}
	buffer_add_char(out, '\'');
	for (size_t at = 0; at < word.length; at++)
		buffer_add(out, word.data[at] == '\'' ? "'\\''" : &word.data[at],
			   word.data[at] == '\'' ? 4 : 1);
	buffer_add_char(out, '\'');
}

static void mark_missing_args(struct buffer *out, const struct image *image)
{
	if (image && (image->flags & (IMAGE_ARGS_CUT | IMAGE_ARGS_TRUNCATED)))
		buffer_add_string(out, " ...");
}

/* Appends each word of a NUL-separated list after a space. */
static void add_words(struct buffer *out, struct bytes words, bool has_base_names)
{
	for (struct bytes word; bytes_split(&words, '\0', &word);) {
		const bool is_shortened = has_base_names && is_plain_word(word) &&
					  word.data[0] != '-' && bytes_base_name(word).length;

		buffer_add_char(out, ' ');
		add_word(out, is_shortened ? bytes_base_name(word) : word);
	}
}

/* Appends what follows the program's name in a brief command. */
static void add_brief_args(struct buffer *out, const struct image *image)
{
	if (image && image->args)
		add_words(out, args_after_program(image_name(image), image_args(image)), false);
	mark_missing_args(out, image);
}

void describe_command(struct buffer *out, const struct image *image, bool is_brief)
{
	if (is_brief || !image || !image->args) {
		buffer_add_bytes(out, image_name(image));
		add_brief_args(out, image);
		return;
	}
	struct bytes words = image_args(image);
	struct bytes program;

	if (bytes_split(&words, '\0', &program))
		add_word(out, program);
	add_words(out, words, false);
	mark_missing_args(out, image);
}

void describe_name(struct buffer *out, const struct process *process)
{
	const struct bytes title = text_bytes(process_title(process));

	buffer_add_bytes(out, process_name(process));
	if (!title.length || bytes_equal(title, process_name(process)))
		return;
	buffer_add_string(out, " {");
	buffer_add_bytes(out, title);
	buffer_add_char(out, '}');
}

struct bytes program_label(const struct process *process)
{
	const struct bytes script = script_of_image(process->image).name;

	return script.data ? script : process_name(process);
}

void describe_label(struct buffer *out, const struct steps *steps, const struct process *process)
{
	const struct bytes target = step_label(steps, step_of(steps, process));

	buffer_add_bytes(out, program_label(process));
	if (target.length)
		buffer_add_char(out, ' ');
	buffer_add_bytes(out, target);
}

void describe_arguments(struct buffer *out, const struct image *image, bool has_base_names)
{
	if (!image)
		return;
	const struct script script = script_of_image(image);

	add_words(out,
		  script.name.data ? script.args :
				     args_after_program(image_name(image), image_args(image)),
		  has_base_names);
	mark_missing_args(out, image);
}

/* Replaces each line break after `start`, with its backslash and the blanks around it, by a space.
 */
static void join_lines(struct buffer *out, size_t start)
{
	size_t kept = start;

	for (size_t at = start; at < out->length; at++) {
		if (out->data[at] != '\n') {
			out->data[kept++] = out->data[at];
			continue;
		}
		kept -= kept > start && out->data[kept - 1] == '\\';
		while (kept > start && isblank((uint8_t)out->data[kept - 1]))
			kept--;
		while (at + 1 < out->length && isblank((uint8_t)out->data[at + 1]))
			at++;
		out->data[kept++] = ' ';
	}
	out->length = kept;
}

void describe_step(struct buffer *out, const struct steps *steps, const struct process *process,
		   size_t limit_bytes)
{
	const struct step *step = step_of(steps, process);
	struct bytes label = step_label(steps, step);
	size_t end = saturating_add(out->length, limit_bytes);
	const bool is_own_target = label.length && step->is_named_by_files &&
				   bytes_equal(bytes_base_name(label), program_label(process));

	if (!is_own_target)
		buffer_add_bytes(out, program_label(process));
	if (!label.length) {
		const size_t name_end = out->length;

		describe_arguments(out, process->image, false);
		if (out->length > end) {
			out->length = name_end;
			describe_arguments(out, process->image, true);
		}
		join_lines(out, name_end);
		end = MAX(end, name_end);
		if (out->length <= end)
			return;
		while (end && utf8_is_continuation(out->data[end]))
			end--;
		out->length = end;
		buffer_add_string(out, "...");
		return;
	}
	/* A long target loses its beginning, because the end of a path identifies it best. */
	buffer_add_string(out, is_own_target ? "" : " ");
	buffer_add_string(out, label.length > limit_bytes ? "..." : "");
	while (label.length > limit_bytes || (label.length && utf8_is_continuation(*label.data)))
		label = (struct bytes){ label.data + 1, label.length - 1 };
	buffer_add_bytes(out, label);
}

void describe_command_and_target(struct buffer *out, const struct steps *steps,
				 const struct process *process)
{
	struct bytes label = step_label(steps, step_of(steps, process));

	if (!label.length && !bytes_equal(program_label(process), process_name(process)))
		label = program_label(process);
	buffer_add_bytes(out, process_name(process));
	if (label.length) {
		buffer_add_string(out, " [");
		buffer_add_bytes(out, label);
		buffer_add_char(out, ']');
	}
	add_brief_args(out, process->image);
}

struct label describe_status(const struct process *process)
{
	const int32_t signal_number = process_signal(process);
	const char *signal_name = signal_number > 0 ? sigabbrev_np(signal_number) : NULL;
	struct label label;

	if (!(process->flags & PROCESS_EXITED))
		return process->flags & PROCESS_LEFT ? (struct label){ "left scope" } :
						       (struct label){ "running" };
	if (process->exit_info.flags & EXIT_NO_STATUS)
		return (struct label){ "ended" };
	if (process->exit_info.flags & EXIT_OOM)
		return (struct label){ "OOM-killed" };
	if (signal_name)
		(void)snprintf(label.text, sizeof(label.text), "SIG%s", signal_name);
	else if (signal_number >= 0)
		(void)snprintf(label.text, sizeof(label.text), "signal %d", signal_number);
	else
		(void)snprintf(label.text, sizeof(label.text), "exit %d",
			       process_exit_code(process));
	return label;
}

struct label describe_user(const struct model *model, uint32_t uid)
{
	const struct bytes name = model_user_name(model, uid);
	struct label label;

	if (name.length)
		(void)snprintf(label.text, sizeof(label.text), "%s", name.data);
	else
		(void)snprintf(label.text, sizeof(label.text), "%u", uid);
	return label;
}

struct bytes describe_place(const struct cgroup *cgroup, const char *fallback)
{
	struct bytes place = text_bytes(cgroup_place(cgroup));

	if (!cgroup->container)
		place.length -=
			saturating_sub(text_bytes(cgroup->container_id).length, SHORT_ID_BYTES);
	return place.length ? place : bytes_of(fallback);
}

struct bytes describe_host(const struct model *model)
{
	return model->capture.host ? text_bytes(model->capture.host) : bytes_of("an unknown host");
}

struct label describe_instant(const struct model *model, uint64_t time_ns)
{
	return model_is_of_job(model) || !model->has_start ?
		       format_duration(saturating_sub(time_ns, model->first_ns)) :
		       format_wall_time(model_unix_ns(model, time_ns));
}
