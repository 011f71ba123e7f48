/* This file keeps track of the program that each process runs; see struct image. */
#include "model/internal.h"

#include "base/utf8.h"

static void release_args(struct model *model, struct text *args)
{
	if (args && args->references == 1)
		ingest_of(model)->args_bytes =
			saturating_sub(ingest_of(model)->args_bytes, args->length);
	text_release(&model->texts, args);
}

void free_image(struct model *model, struct image *image)
{
	do {
		struct image *previous = image->previous;

		text_release(&model->texts, image->name);
		text_release(&model->texts, image->exe);
		text_release(&model->texts, image->cwd);
		release_args(model, image->args);
		arena_give(&ingest_of(model)->image_memory, image, sizeof(*image));
		image = previous;
	} while (image && !--image->references);
}

/*
 * Interns the bytes, unless they are empty, and returns false if memory ran out. Most execs repeat
 * a recent program and directory, so a cache saves hashing those.
 */
static inline __attribute__((always_inline)) bool set_text(struct model *model, struct text **text,
							   struct bytes bytes)
{
	if (!bytes.length)
		return true;
	const uint8_t *data = (const uint8_t *)bytes.data;
	const size_t slot =
		bytes.length * 37 + data[bytes.length / 2] * (size_t)5 + data[bytes.length - 1];
	struct text **recent = &ingest_of(model)->recent_texts[slot % RECENT_TEXT_SLOTS];

	if (!(*recent && names_equal(text_bytes(*recent), bytes)) &&
	    !replace_text(model, recent, bytes))
		return false;
	(*recent)->references++;
	*text = *recent;
	return true;
}

void forget_recent_texts(struct model *model)
{
	for (size_t slot = 0; slot < RECENT_TEXT_SLOTS; slot++)
		text_release(&model->texts, MOVE_POINTER(ingest_of(model)->recent_texts[slot]));
}

/*
 * Returns how many bytes of the arguments to keep: as many as a report can show, up to the end of a
 * UTF-8 character.
 */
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

/*
 * Returns a note followed by the beginning of the arguments, or all of them if they are short. The
 * data is NULL if memory ran out.
 */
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
 * Returns a text for the arguments, shared with earlier images if the list is a frequent one. Most
 * lists never repeat, so interning each would only cause cache misses. Instead, a small table holds
 * a list for sharing once its hash has been seen twice.
 */
static struct text *share_args(struct model *model, struct bytes args, uint64_t hash)
{
	struct recent_args *recent = &ingest_of(model)->recent_args[hash % RECENT_ARGS_SLOTS];
	const bool is_repeat = recent->hash == hash;

	if (is_repeat && bytes_equal(text_bytes(recent->text), args))
		return text_ref(recent->text);
	struct text *text = text_copy(&model->texts, args);

	release_args(model, recent->text);
	*recent = (struct recent_args){ hash, is_repeat ? text_ref(text) : NULL };
	ingest_of(model)->args_bytes += args.length;
	return text;
}

/* Returns the flags that say how a process, which has just called exec, may later be merged. */
static uint32_t merging_flags(struct model *model, const struct process *process, struct text *name)
{
	const struct model_merging *rules = &model->options.merging;
	struct image *outer = process->parent ? process->parent->image : NULL;
	struct known_name *known =
		&ingest_of(model)->known_names[(uintptr_t)name % KNOWN_NAME_SLOTS];

	if (!ingest_of(model)->marks_inner || !outer || process->execs != 1 ||
	    process->index < ingest_of(model)->first_pending)
		return 0;
	if (known->name != name) {
		text_release(&model->texts, known->name);
		*known = (struct known_name){ text_ref(name), rules->role_of(text_bytes(name)) };
	}
	if (known->role == MERGE_ROLE_SHELL)
		return PROCESS_ARGS_COPIED;
	if (known->role != MERGE_ROLE_INNER || !(process->parent->flags & PROCESS_OWN_IMAGE))
		return 0;
	if (!(outer->flags & IMAGE_IS_OUTER) && rules->is_outer_image(outer))
		outer->flags |= IMAGE_IS_OUTER;
	return outer->flags & IMAGE_IS_OUTER ? PROCESS_INNER | PROCESS_ARGS_COPIED : 0U;
}

static bool set_lasting_args(struct model *model, struct image *image,
			     const struct image_event *event)
{
	const struct args_truncation *args_truncation = &model->options.args_truncation;
	struct bytes args = event->args;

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

/* The arguments of a process that will probably be merged are only copied, which is cheapest. */
static bool set_args(struct model *model, const struct process *process, struct image *image,
		     const struct image_event *event)
{
	if (!event->args.length || !keeps(model, MODEL_KEEP_ARGS))
		return true;
	if (!(process->flags & PROCESS_ARGS_COPIED) &&
	    (model->options.merging.kind != MERGE_SIBLINGS ||
	     ingest_of(model)->args_bytes >= model->options.args_truncation.after_bytes))
		return set_lasting_args(model, image, event);
	ingest_of(model)->args_bytes += event->args.length;
	image->args = text_copy(&model->texts, event->args);
	return image->args;
}

/*
 * Hashes, shares and truncates arguments that were so far only copied. After this the process is
 * not merged into its parent.
 */
int store_copied_args(struct model *model, struct process *process)
{
	struct image *image = process->image;
	struct text *copy = MOVE_POINTER(image->args);
	const struct image_event event = { .name = image_name(image), .args = text_bytes(copy) };
	const bool is_set = !copy || set_lasting_args(model, image, &event);

	process->flags &= ~(uint32_t)(PROCESS_INNER | PROCESS_ARGS_COPIED);
	release_args(model, copy);
	return is_set ? 0 : -ENOMEM;
}

/* Returns NULL if memory ran out. */
static struct image *new_image(struct model *model, struct process *process,
			       const struct image_event *event, uint64_t start_ns)
{
	struct image *image = arena_alloc(&ingest_of(model)->image_memory, sizeof(*image));

	if (!image)
		return NULL;
	image->references = 1;
	image->flags = (uint16_t)event->flags;
	image->start_ns = start_ns;
	if (set_text(model, &image->name, event->name) &&
	    set_text(model, &image->exe, event->exe) && set_text(model, &image->cwd, event->cwd)) {
		process->flags |= merging_flags(model, process, image->name);
		if (set_args(model, process, image, event))
			return image;
	}
	release_image(model, image);
	return NULL;
}

/* Makes the image the process's latest, as an exec does. */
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
	const enum script_start start =
		args_begin_with(event->args, event->name) ?
			SCRIPT_NOT_NAMED :
			script_start_of(event->name, event->exe, event->args);

	if (start == SCRIPT_RUN_BY_ENV)
		event->flags |= IMAGE_SEEKS_INTERPRETER;
	if (start != SCRIPT_NOT_NAMED)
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

/*
 * Gives the process the described image. That is a new image if there was an exec, whether reported
 * or lost, and otherwise a better description of the present one.
 */
static int install_image(struct model *model, struct process *process,
			 const struct image_event *description, uint64_t time_ns, bool is_exec)
{
	struct process_detail *detail = process->detail;
	const bool is_new = is_exec || detail->described_execs < detail->seen_execs;

	detail->described_execs = detail->seen_execs;
	if (time_ns > model->until_ns && process->image)
		return 0;
	const bool has_own_image = process->flags & (PROCESS_OWN_IMAGE | PROCESS_PREEXISTING);
	struct image_event named;

	memcpy(&named, description, offsetof(struct image_event, usage));
	/* Clear the flags that the model derives, because a recording could set any flag. */
	named.flags &= ~(uint32_t)IMAGE_DERIVED_FLAGS;
	/* A runtime executes a copy of itself that has no path, so only arguments could name it. */
	if (!named.name.length && process->image && image_is_runtime(process->image))
		named.name = process_name(process);
	keep_script_name(&named, is_new && has_own_image ? process->image : NULL);
	if ((process->flags & PROCESS_ARGS_COPIED) && store_copied_args(model, process) < 0)
		return -ENOMEM;
	struct image *image =
		new_image(model, process, &named, is_new ? time_ns : process->id.start_ns);

	if (!image)
		return -ENOMEM;
	if (is_new)
		text_release(&model->texts, MOVE_POINTER(detail->title));
	if (is_new && !is_baseline(model))
		push_image(model, process, image);
	else
		replace_image(model, process, image);
	/*
	 * Until its first exec, the process's RSS samples showed its parent's pages, so drop them.
	 */
	if (is_exec && !image->previous && !(process->flags & PROCESS_PREEXISTING))
		detail->window_rss_bytes = 0;
	return notify_about(model, is_exec ? CHANGE_EXECUTED : CHANGE_DESCRIBED, process, time_ns);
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

/*
 * Names the image after the thread's short name if nothing better is known, because the exec was
 * lost or there never was one.
 */
int guess_image(struct model *model, struct process *process, const struct event *event)
{
	const struct bytes name = event->usage.name;

	if (!(event->usage.flags & USAGE_VALID) || !name.length ||
	    (is_described(process) && bytes_equal(process_name(process), name)))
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
	return set_text(model, &detail->title, event->title) ? 0 : -ENOMEM;
}
