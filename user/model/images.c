/* What each process runs. */
#include "model/internal.h"

#include "base/utf8.h"

struct image *keep_image(const struct image *image)
{
	struct image *shared = (struct image *)image;

	if (shared)
		shared->references++;
	return shared;
}

static void release_args(struct model *model, struct text *args)
{
	if (args && args->references == 1)
		ingest_of(model)->args_bytes =
			saturating_sub(ingest_of(model)->args_bytes, args->length);
	text_release(&model->texts, args);
}

void release_image(struct model *model, struct image *image)
{
	while (image && !--image->references) {
		struct image *previous = image->previous;

		text_release(&model->texts, image->name);
		text_release(&model->texts, image->exe);
		text_release(&model->texts, image->cwd);
		release_args(model, image->args);
		arena_give(&ingest_of(model)->image_memory, image, sizeof(*image));
		image = previous;
	}
}

/* Consecutive execs mostly share a directory and often a program, which spares the hashing. */
static bool set_text(struct model *model, struct text **text, struct bytes bytes,
		     struct text *likely)
{
	if (!bytes.length)
		return true;
	*text = likely && bytes_equal(text_bytes(likely), bytes) ?
			text_keep(likely) :
			text_intern(&model->texts, bytes);
	return *text;
}

/* As much as a report can show, to the end of a character. */
static size_t truncated_args_length(const struct image_event *event)
{
	enum {
		SHOWN_BYTES = 124,
		LONGEST_CHARACTER_BYTES = 4
	};
	const struct bytes args = event->args;
	const size_t least_bytes =
		args.length - args_after_program(event->name, args).length + SHOWN_BYTES;
	size_t kept_bytes = least_bytes;

	while (kept_bytes < MIN(args.length, least_bytes + LONGEST_CHARACTER_BYTES) &&
	       utf8_is_continuation(args.data[kept_bytes]))
		kept_bytes++;
	return kept_bytes;
}

/* Returns what to keep. Data is NULL if memory ran out. */
static struct bytes truncate_args(struct model *model, struct image *image,
				  const struct image_event *event)
{
	struct buffer *text = &ingest_of(model)->truncated_args;
	const size_t kept_bytes = truncated_args_length(event);

	if (kept_bytes >= event->args.length)
		return event->args;
	text->length = 0;
	model->options.args_truncation.write_note(event->name, event->args, text);
	image->flags |= IMAGE_ARGS_TRUNCATED;
	image->note_bytes = (uint16_t)text->length;
	buffer_add(text, event->args.data, kept_bytes);
	return text->failed ? (struct bytes){ 0 } : buffer_bytes(text);
}

/*
 * Most lists never come again, so looking each up among all the others would only miss the cache.
 * One is held for sharing once its hash has come twice.
 */
static struct text *share_args(struct model *model, struct bytes args, uint64_t hash)
{
	struct recent_args *recent = &ingest_of(model)->recent_args[hash % RECENT_ARGS_SLOTS];
	const bool is_repeat = recent->hash == hash;

	if (is_repeat && bytes_equal(text_bytes(recent->text), args))
		return text_keep(recent->text);
	struct text *text = text_copy(&model->texts, args);

	release_args(model, recent->text);
	*recent = (struct recent_args){ hash, is_repeat ? text_keep(text) : NULL };
	ingest_of(model)->args_bytes += args.length;
	return text;
}

static bool set_args(struct model *model, struct image *image, const struct image_event *event)
{
	const struct args_truncation *args_truncation = &model->options.args_truncation;
	struct bytes args = event->args;

	if (!args.length || !keeps(model, MODEL_KEEP_ARGS))
		return true;
	image->args_hash = hash_bytes(args);
	if (!args_truncation->write_note) {
		image->args = text_intern(&model->texts, args);
		return image->args;
	}
	if (ingest_of(model)->args_bytes >= args_truncation->after_bytes)
		args = truncate_args(model, image, event);
	if (args.data)
		image->args = share_args(model, args, image->args_hash);
	return image->args;
}

static struct image *new_image(struct model *model, const struct image_event *event,
			       const struct image *like, uint64_t start_ns)
{
	static const struct image none;
	struct image *image = arena_alloc(&ingest_of(model)->image_memory, sizeof(*image));

	if (!image)
		return NULL;
	like = like ?: &none;
	image->references = 1;
	image->flags = (uint16_t)event->flags;
	image->start_ns = start_ns;
	if (set_text(model, &image->name, event->name, like->name) &&
	    set_text(model, &image->exe, event->exe, like->exe) &&
	    set_text(model, &image->cwd, event->cwd, like->cwd) && set_args(model, image, event))
		return image;
	release_image(model, image);
	return NULL;
}

static void push_image(struct model *model, struct process *process, struct image *image)
{
	if (process->flags & PROCESS_OWN_IMAGE) {
		image->previous = process->image;
		if (image->previous && !keeps(model, MODEL_KEEP_IMAGES))
			release_image(model, MOVE_POINTER(image->previous->previous));
	} else {
		release_image(model, process->detail->first_image);
		process->detail->first_image = process->image;
	}
	process->image = image;
	process->flags |= PROCESS_OWN_IMAGE;
}

/* Puts a better description of the same image in the place of the present one. */
static void replace_image(struct model *model, struct process *process, struct image *image)
{
	struct image *old = process->image;

	if (old && (process->flags & PROCESS_OWN_IMAGE)) {
		image->previous = keep_image(old->previous);
		image->start_ns = old->start_ns;
	}
	VECTOR_FOR_EACH(segment, &process->detail->segments)
		if (segment->image == old)
			segment->image = image;
	process->image = image;
	release_image(model, old);
}

/*
 * A script that begins "#!/usr/bin/env python3" takes two execs to start, and more if python3 is a
 * shim such as pyenv's. The later ones are named after the interpreter. They keep the script's name
 * here, so that it is the same as with "#!/usr/bin/python3". So does a script that executes an
 * interpreter on itself, as configure does. `before` is the image that is being replaced, or NULL.
 */
static void keep_script_name(struct image_event *event, const struct image *before)
{
	const uint32_t before_flags = before ? before->flags : 0;
	const bool was_seeking = before_flags & IMAGE_SEEKS_INTERPRETER;

	if (script_is_run_by_env(event->name, event->exe, event->args))
		event->flags |= IMAGE_SEEKS_INTERPRETER | IMAGE_HAS_SCRIPT_NAME;
	else if (script_is_named(event->name, event->args))
		event->flags |= IMAGE_HAS_SCRIPT_NAME;
	if (!(before_flags & IMAGE_HAS_SCRIPT_NAME))
		return;
	const struct bytes name = text_bytes(before->name);
	const struct bytes runs = script_find(event->name, event->exe, event->args).name;

	if (!bytes_equal(runs, name)) {
		/* Without arguments, the exec that follows env's is taken to be the interpreter. */
		if (!was_seeking || (event->args.length && !args_name_file(event->args, name)))
			return;
		if (runs.data)
			event->flags |= IMAGE_SEEKS_INTERPRETER;
	}
	event->name = name;
	event->flags |= IMAGE_HAS_SCRIPT_NAME;
}

static int install_image(struct model *model, struct process *process,
			 const struct image_event *description, uint64_t time_ns, bool is_exec)
{
	struct process_detail *detail = process->detail;
	const bool is_new = is_exec || detail->described_execs < detail->seen_execs;

	detail->described_execs = detail->seen_execs;
	if (time_ns > model->until_ns && process->image)
		return 0;
	const bool has_own_image = process->flags & (PROCESS_OWN_IMAGE | PROCESS_PREEXISTING);
	struct image_event named = *description;

	/* A recording could claim any flag. */
	named.flags &= ~(uint32_t)IMAGE_DERIVED_FLAGS;
	keep_script_name(&named, is_new && has_own_image ? process->image : NULL);
	struct image *image =
		new_image(model, &named, process->image, is_new ? time_ns : process->id.start_ns);

	if (!image)
		return -ENOMEM;
	if (is_new)
		text_release(&model->texts, MOVE_POINTER(detail->title));
	if (is_new && !is_baseline(model))
		push_image(model, process, image);
	else
		replace_image(model, process, image);
	/* Until now its samples showed its parent's pages. */
	if (is_exec && !image->previous && !(process->flags & PROCESS_PREEXISTING))
		detail->window_rss_bytes = 0;
	return notify_about(model, is_exec ? CHANGE_EXECUTED : CHANGE_DESCRIBED, process, time_ns);
}

static bool is_described(const struct process *process)
{
	return process->image && process->detail->described_execs >= process->detail->seen_execs;
}

int apply_image(struct model *model, struct process *process, const struct event *event)
{
	const bool is_exec = !(event->image.flags & IMAGE_PREEXISTING);

	/* A description that was read while the process called exec is already out of date. */
	if (!is_exec && (event->info.execs < process->detail->seen_execs ||
			 (is_described(process) && !(process->image->flags & IMAGE_GUESSED))))
		return 0;
	if ((event->image.flags & IMAGE_ARGS_LOST) && (model->capture.flags & CAPTURE_ARGS) &&
	    is_in_window(model, event->time_ns))
		model->loss.argument_lists++;
	return install_image(model, process, &event->image, event->time_ns, is_exec);
}

/* Where the exec was lost, or there never was one, the thread's short name is the best there is. */
int guess_image(struct model *model, struct process *process, const struct event *event)
{
	const struct bytes name = event->usage.name;

	if (!(event->usage.flags & USAGE_VALID) || !name.length)
		return 0;
	/* Kernel threads rename themselves. */
	if (is_described(process) &&
	    (!(process->flags & PROCESS_KERNEL) || bytes_equal(process_name(process), name)))
		return 0;
	const struct image_event guess = { .flags = IMAGE_GUESSED, .name = name };

	return install_image(model, process, &guess, event->time_ns, false);
}

int apply_title(struct model *model, struct process *process, const struct event *event)
{
	struct process_detail *detail = process->detail;

	if (event->time_ns > model->until_ns || (process->flags & PROCESS_KERNEL))
		return 0;
	text_release(&model->texts, MOVE_POINTER(detail->title));
	return set_text(model, &detail->title, event->title, NULL) ? 0 : -ENOMEM;
}
