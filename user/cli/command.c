#include "cli/command.h"

#include <stdarg.h>
#include <strings.h>

#include "base/clock.h"
#include "base/instant.h"
#include "model/metric.h"

/* A position among a command's options is the group's index times this, plus the option's index. */
enum {
	GROUP_STRIDE = 256
};

int usage_error(const struct command *command, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	log_message("%s; see 'ptally %s --help'", message, command->name);
	return EXIT_USAGE;
}

int report_failure(const struct failure *failure, int error)
{
	log_message("%s", failure_text(failure, error));
	return EXIT_FAILED;
}

int finish_command(int result, const struct failure *failure)
{
	if (result < 0)
		return report_failure(failure, result);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	if (errno == EPIPE) {
		/* A reader such as `head` has left, which is no failure, now or on a later call. */
		clearerr(stdout);
		return EXIT_SUCCESS;
	}
	log_message("cannot write to standard output: %s", strerror(errno));
	return EXIT_FAILED;
}

/* If two groups of a command have an option of the same name, the first one takes it. */
static bool is_in_earlier_group(const struct command *command, const struct option_group *group,
				const struct option_spec *spec)
{
	for (const struct option_group *earlier = command->groups; earlier < group; earlier++)
		for (const struct option_spec *other = earlier->specs; other && other->name;
		     other++)
			if (!strcmp(other->name, spec->name))
				return true;
	return false;
}

const struct option_spec *command_next_option(const struct command *command, size_t *position,
					      size_t *ret_offset)
{
	while (*position / GROUP_STRIDE < OPTION_GROUP_LIMIT) {
		const struct option_group *group = &command->groups[*position / GROUP_STRIDE];
		const struct option_spec *spec =
			group->specs ? &group->specs[*position % GROUP_STRIDE] : NULL;

		if (spec && spec->name) {
			++*position;
			if (is_in_earlier_group(command, group, spec))
				continue;
			*ret_offset = group->offset + spec->offset;
			return spec;
		}
		*position += GROUP_STRIDE - *position % GROUP_STRIDE;
	}
	return NULL;
}

void option_list_choices(const struct option_spec *spec, const char *separator, struct buffer *out)
{
	const char *before = "";

	for (size_t at = 0;
	     spec->type == OPTION_METRIC ? at < METRIC_COUNT : spec->choices && spec->choices[at];
	     at++) {
		const char *choice =
			spec->type == OPTION_METRIC ? metrics[at].name : spec->choices[at];

		if (*choice) {
			buffer_printf(out, "%s%s", before, choice);
			before = separator;
		}
	}
	for (uint32_t reason = WAIT_NONE + 1;
	     spec->allows_wait_reason && reason < WAIT_REASON_COUNT; reason++)
		if (reason != WAIT_CPU && metric_find(wait_reason_name(reason)) < 0)
			buffer_printf(out, "%s%s", separator, wait_reason_name(reason));
}

/* Returns the index of the choice or metric with this name, or a negative errno. */
static int find_choice(const struct option_spec *spec, const char *text)
{
	if (spec->type == OPTION_METRIC)
		return spec->allows_wait_reason ? metric_or_wait_find(text) : metric_find(text);
	for (int at = 0; *text && spec->choices[at]; at++)
		if (!strcasecmp(spec->choices[at], text))
			return at;
	return -EINVAL;
}

/* An earlier text is never replaced, since it may say which secrets to hide. */
static int store_optional_text(const char **field, const char *text)
{
	const bool has_text = *field && **field;

	if (has_text && text && *text)
		return -EEXIST;
	*field = has_text ? *field : text ?: "";
	return 0;
}

/* Parses an option's value and stores it in `field`. Returns 0 or a negative errno. */
static int store_value(const struct option_spec *spec, const char *text, void *field)
{
	struct text_list *list = field;
	int result = 0;

	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = true;
		break;
	case OPTION_TEXT:
	case OPTION_PATH:
		*(const char **)field = text;
		break;
	case OPTION_FLAG_OR_TEXT:
		return store_optional_text(field, text);
	case OPTION_TEXTS:
		if (list->count == TEXT_LIST_LIMIT)
			return -E2BIG;
		list->items[list->count++] = text;
		break;
	case OPTION_COUNT:
		return parse_count(text, field);
	case OPTION_DURATION:
		result = parse_duration(text, field);
		if (result == 0 && !*(uint64_t *)field && !spec->allows_zero)
			return -EINVAL;
		break;
	case OPTION_SIZE:
		return parse_size(text, field);
	case OPTION_INSTANT:
		return parse_instant(text, clock_ns(CLOCK_REALTIME), field);
	case OPTION_CHOICE:
	case OPTION_METRIC:
		result = *(int32_t *)field = find_choice(spec, text);
		break;
	}
	return MIN(result, 0);
}

/* Explains why store_value() refused a value, and returns EXIT_USAGE. */
static int reject_value(const struct command *command, const struct option_spec *spec,
			const char *text, int error)
{
	static const char *const wanted[] = {
		[OPTION_COUNT] = "a whole number",
		[OPTION_DURATION] = "a time above zero, such as 250ms, 1.5s, 5m, 2h or 7d",
		[OPTION_SIZE] = "a size, such as 64K, 8M or 1G",
		[OPTION_INSTANT] = "a time such as 90s from the start, -5m from the end, 03:12, "
				   "'2030-01-31 03:12' or 2030-01-31T03:12:00+02:00",
		[OPTION_CHOICE] = "one of ",
		[OPTION_METRIC] = "one of ",
	};
	CLEANUP(buffer_done) struct buffer choices = { 0 };

	if (error == -E2BIG)
		return usage_error(command, "--%s can be given %d times at most", spec->name,
				   TEXT_LIST_LIMIT);
	if (error == -EEXIST)
		return usage_error(command, "--%s takes only one pattern; join them with |",
				   spec->name);
	if (error == -ERANGE)
		return usage_error(command, "--%s: '%s' is out of range", spec->name, text);
	if (error == -ENOTUNIQ)
		return usage_error(command,
				   "--%s: the time zone in '%s' is neither UTC nor the local one; "
				   "give its offset instead, such as +05:30",
				   spec->name, text);
	option_list_choices(spec, ", ", &choices);
	return usage_error(command, "--%s takes %s%s, not '%s'", spec->name, wanted[spec->type],
			   buffer_string(&choices), text);
}

struct parser {
	const struct command *command;
	char **next; /* The next word to parse. */
	void *values;
};

/* Finds an option by its letter or, if `letter` is zero, by its long name. */
static const struct option_spec *find_option(const struct command *command, struct bytes name,
					     char letter, size_t *ret_offset)
{
	size_t position = 0;
	const struct option_spec *spec;

	while ((spec = command_next_option(command, &position, ret_offset)))
		if (letter ? spec->letter == letter : bytes_is(name, spec->name))
			break;
	return spec;
}

/*
 * Tells whether the word after an option is another option, which means that the value was
 * forgotten. Other words that begin with a minus are values, as in "--since -5m", or "--program
 * -bash" for a login shell.
 */
static bool looks_like_option(const struct command *command, const struct option_spec *spec,
			      const char *word)
{
	size_t offset;

	if (word[0] != '-' || !word[1])
		return false;
	if (word[1] == '-') {
		const struct bytes name = { word + 2, strcspn(word + 2, "=") };

		return !word[2] || spec->type == OPTION_PATH || bytes_is(name, "help") ||
		       find_option(command, name, '\0', &offset);
	}
	for (const char *letter = word + 1; *letter; letter++)
		if (*letter != 'h' && !find_option(command, bytes_of(""), *letter, &offset))
			return false;
	return true;
}

/* Stores one option. If it needs a value and `value` is NULL, the next word is the value. */
static int parse_option(struct parser *parser, const struct option_spec *spec, size_t offset,
			bool is_long, const char *value)
{
	const struct command *command = parser->command;

	if (option_needs_value(spec) && !value) {
		const char *dashes = is_long ? "--" : "-";
		const char *name = is_long ? spec->name : (const char[]){ spec->letter, '\0' };

		value = *parser->next;
		if (!value || !strcmp(value, "--"))
			return usage_error(command, "%s%s needs a value", dashes, name);
		if (looks_like_option(command, spec, value))
			return usage_error(command,
					   "%s%s needs a value; if '%s' is one, write --%s=%s",
					   dashes, name, value, spec->name, value);
		parser->next++;
	}
	const int result = store_value(spec, value, (char *)parser->values + offset);

	return result < 0 ? reject_value(command, spec, value, result) : 0;
}

/*
 * Parses "--name" or "--name=value". Names cannot be abbreviated, so that adding an option never
 * breaks a script.
 */
static int parse_long_option(struct parser *parser, const char *word)
{
	const struct command *command = parser->command;
	const struct bytes name = { word + 2, strcspn(word + 2, "=") };
	const char *value = name.data[name.length] ? name.data + name.length + 1 : NULL;
	size_t offset = 0;
	const struct option_spec *spec = find_option(command, name, '\0', &offset);

	if (!strcmp(word, "--help"))
		return PARSE_WANTS_HELP;
	if (!spec)
		return usage_error(command, "unknown option '%s'", word);
	if (spec->type == OPTION_FLAG && value)
		return usage_error(command, "--%s takes no value", spec->name);
	return parse_option(parser, spec, offset, true, value);
}

/*
 * Parses a word of short options, such as "-qo". If a letter needs a value, the rest of the word is
 * that value.
 */
static int parse_short_options(struct parser *parser, const char *word)
{
	const struct command *command = parser->command;
	int status = 0;

	if (!strcmp(word, "-h"))
		return PARSE_WANTS_HELP;
	for (const char *letter = word + 1; status == 0 && *letter; letter++) {
		size_t offset = 0;
		const struct option_spec *spec =
			find_option(command, bytes_of(""), *letter, &offset);

		if (!spec)
			return usage_error(command, "unknown option '%s'", word);
		if (spec->type != OPTION_FLAG)
			return parse_option(parser, spec, offset, false,
					    letter[1] ? letter + 1 : NULL);
		status = parse_option(parser, spec, offset, false, NULL);
	}
	return status;
}

static bool is_option(const struct command *command, const char *word)
{
	return word[0] == '-' && word[1] &&
	       !(command->takes_negative_numbers && strchr("0123456789.", word[1]));
}

int command_parse(const struct command *command, char **words, void *values,
		  struct operands *ret_operands)
{
	struct parser parser = { command, words, values };
	struct operands operands = { .items = words, .before_dashes = SIZE_MAX };
	bool takes_options = true;

	while (*parser.next) {
		char *word = *parser.next++;

		if (takes_options && !strcmp(word, "--")) {
			operands.before_dashes = operands.count;
			takes_options = false;
		} else if (takes_options && is_option(command, word)) {
			const int status = word[1] == '-' ? parse_long_option(&parser, word) :
							    parse_short_options(&parser, word);

			if (status != 0)
				return status;
		} else {
			operands.items[operands.count++] = word;
			takes_options &= !command->stops_at_operand;
		}
	}
	operands.items[operands.count] = NULL;
	*ret_operands = operands;
	return 0;
}
