#include "event/redact.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/paths.h"

#define HIDDEN "***"
/* These end a word in a shell's script. The NUL that ends an argument always does. */
#define WORD_ENDS " \t\n\"'`;&|<>()"

enum {
	NAME_TAIL_BYTES = 16,
	MOST_GROUPS = 31,
	LEAST_TOKEN_BYTES = 16 /* after its prefix */
};

/* A name holds a secret if it ends in one of these, whatever its case and separators. */
static const char *const secret_endings[] = {
	"password",	 "passwd",	  "passphrase", "secret",     "token",	     "apikey",
	"accesskey",	 "secretkey",	  "privatekey", "accountkey", "masterkey",   "credential",
	"credentials",	 "authorization", "cookie",	"signature",  "requirepass", "masterauth",
	"storepass",	 "keypass",	  "passin",	"passout",    "dbpass",	     "sshpass",
	"secretkeybase", "encryptionkey", "signingkey", "bearer",
};

/* These are also the ends of harmless words, such as "bypass", so each must be a word by itself. */
static const char *const secret_words[] = { "pass", "pwd", "pw", "auth", "sig" };

static const char *const token_prefixes[] = {
	"ghp_",	 "gho_",  "ghs_",    "ghu_",  "ghr_",	  "github_pat_", "glpat-", "xoxb-",
	"xoxp-", "AKIA",  "ASIA",    "AIza",  "sk_live_", "hvs.",	 "npm_",   "pypi-",
	"eyJ",	 "ya29.", "GOCSPX-", "glrt-", "xapp-",	  "whsec_",
};

/* Options whose names do not tell. Each counts after its program has been named. */
static const struct secret_option {
	const char *program;
	const char *option;
	enum {
		VALUE_ATTACHED,	 /* as in -pSECRET; the option alone asks for the password */
		VALUE_ANYWHERE,	 /* attached, or in the next word */
		VALUE_AFTER_USER /* likewise, and of the form USER:SECRET */
	} form;
} secret_options[] = {
	{ "mysql", "-p", VALUE_ATTACHED },	  { "mysqldump", "-p", VALUE_ATTACHED },
	{ "mysqladmin", "-p", VALUE_ATTACHED },	  { "mariadb", "-p", VALUE_ATTACHED },
	{ "mariadb-dump", "-p", VALUE_ATTACHED }, { "mongosh", "-p", VALUE_ANYWHERE },
	{ "sshpass", "-p", VALUE_ANYWHERE },	  { "login", "-p", VALUE_ANYWHERE },
	{ "redis-cli", "-a", VALUE_ANYWHERE },	  { "ldapsearch", "-w", VALUE_ANYWHERE },
	{ "curl", "-u", VALUE_AFTER_USER },	  { "curl", "--user", VALUE_AFTER_USER },
	{ "curl", "-U", VALUE_AFTER_USER },	  { "curl", "--proxy-user", VALUE_AFTER_USER },
	{ "curl", "-b", VALUE_ANYWHERE },
};

/* One pass over a list. All that comes before `copied` has been added to `out`, or hidden. */
struct scan {
	struct bytes text;
	struct buffer *out;
	size_t copied;
	size_t argument;  /* where the present argument begins */
	size_t list_sign; /* where that argument has its first character that separates values */
	bool is_script;	  /* that argument follows -c, so it may hold many words */
	struct bytes program; /* the latest word that has a row in secret_options */
};

static char char_at(const struct scan *scan, size_t at)
{
	return at < scan->text.length ? scan->text.data[at] : '\0';
}

/* Returns where the first of those characters is, or else the argument's end. */
static size_t find_any(const struct scan *scan, size_t at, const char *characters)
{
	while (!strchr(characters, char_at(scan, at)))
		at++;
	return at;
}

static size_t skip_any(const struct scan *scan, size_t at, const char *characters)
{
	while (char_at(scan, at) && strchr(characters, char_at(scan, at)))
		at++;
	return at;
}

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '-' ||
	       character == '.';
}

static bool continues_with(const struct scan *scan, size_t at, const char *text)
{
	return scan->text.length - at >= strlen(text) &&
	       !strncasecmp(scan->text.data + at, text, strlen(text));
}

/* Replaces the range, unless it is empty, and returns its end. */
static size_t hide(struct scan *scan, size_t from, size_t to)
{
	if (from >= to)
		return from;
	buffer_add(scan->out, scan->text.data + scan->copied, from - scan->copied);
	buffer_add_string(scan->out, HIDDEN);
	return scan->copied = to;
}

/* Hides a value that ends at one of `ends` or, if it is quoted, at its closing quote. */
static size_t hide_value(struct scan *scan, size_t at, const char *ends)
{
	const size_t opening = at + (char_at(scan, at) == '\\');
	const char quote = char_at(scan, opening);
	size_t end = opening + 1;

	if (!*ends || (quote != '"' && quote != '\''))
		return hide(scan, at, find_any(scan, at, ends));
	while (char_at(scan, end) && char_at(scan, end) != quote)
		end += opening == at && char_at(scan, end) == '\\' && char_at(scan, end + 1) ? 2 :
											       1;
	return hide(scan, opening + 1, end - (opening != at && char_at(scan, end - 1) == '\\'));
}

static bool is_secret_name(struct bytes name)
{
	char letters[NAME_TAIL_BYTES];
	size_t count = 0;
	size_t word_bytes = 0;

	/* This collects the last letters backwards, and notes how many of them the last word has.
	 */
	while (name.length && isdigit((unsigned char)name.data[name.length - 1]))
		name.length--;
	for (size_t at = name.length; at-- > 0 && count < sizeof(letters);) {
		if (isalnum((unsigned char)name.data[at]))
			letters[sizeof(letters) - ++count] =
				(char)tolower((unsigned char)name.data[at]);
		else if (!word_bytes)
			word_bytes = count;
	}
	const struct bytes tail = { letters + sizeof(letters) - count, count };

	for (size_t at = 0; at < ARRAY_SIZE(secret_endings); at++)
		if (bytes_end_with(tail, bytes_of(secret_endings[at])))
			return true;
	for (size_t at = 0; at < ARRAY_SIZE(secret_words); at++)
		if (bytes_is(bytes_after(tail, word_bytes ? count - word_bytes : 0),
			     secret_words[at]))
			return true;
	return bytes_contain(name, "PASSWORD_") && !bytes_end_with(tail, bytes_of("file"));
}

/* Returns whether the word is an option whose value is the next word. */
static bool takes_next_word(struct bytes word)
{
	static const char *const switches[] = {
		"--no-",   "--ask-",	"--show-",    "--use-",
		"--with-", "--enable-", "--disable-", "--without-"
	};

	for (size_t at = 0; at < ARRAY_SIZE(switches); at++)
		if (bytes_start_with(word, bytes_of(switches[at])))
			return false;
	/* A compiler's -DNAME, -lNAME and the like have their value attached. */
	return word.length > 1 && *word.data == '-' && !strchr("DUILWfl", word.data[1]);
}

/* Returns where the word after an option begins, and sets the characters at which it ends. */
static size_t find_next_word(const struct scan *scan, size_t end, const char **ret_ends)
{
	*ret_ends = char_at(scan, end) ? WORD_ENDS : "";
	return char_at(scan, end) ? skip_any(scan, end, " \t\\\n") :
				    MIN(end + 1, scan->text.length);
}

/* Returns whether the name is in a script, a query or another list, where its value ends early. */
static bool is_in_list(const struct scan *scan, size_t start)
{
	return scan->is_script || scan->list_sign < start;
}

/* An HTTP header can do without the space after its colon, but "image:tag" is no header. */
static bool looks_like_header(const struct scan *scan, size_t start)
{
	return isupper((unsigned char)char_at(scan, start)) || continues_with(scan, start, "x-") ||
	       continues_with(scan, start, "authorization:");
}

/* Hides the value in NAME=VALUE, NAME: VALUE, "NAME": "VALUE" or --NAME VALUE. */
static size_t hide_named_value(struct scan *scan, size_t start, size_t end)
{
	const struct bytes name = { scan->text.data + start, end - start };
	const size_t closed = skip_any(scan, end, "\\\"']");
	const size_t sign = *name.data == '-' ? closed : skip_any(scan, closed, " ");
	const size_t value =
		skip_any(scan, sign + 1, sign > closed || char_at(scan, sign) == ':' ? " " : "");
	const bool is_quoted = closed > end && char_at(scan, end) != ']';
	const char *ends = is_in_list(scan, start) || is_quoted ? WORD_ENDS : "";

	if (char_at(scan, sign) == '=') {
		const bool is_directory =
			bytes_is(name, "PWD") && strchr("/$", char_at(scan, value));

		return is_directory || continues_with(scan, value, "true") ||
				       continues_with(scan, value, "false") ?
			       end :
			       hide_value(scan, value, ends);
	}
	if (char_at(scan, sign) == ':' &&
	    (is_quoted || value > sign + 1 || looks_like_header(scan, start)))
		return hide_value(scan, value, is_quoted ? ",}" : *ends ? "\"'\n" : "");
	if (!takes_next_word(name) || !strchr(" \t", char_at(scan, end)))
		return end;
	const size_t next = find_next_word(scan, end, &ends);

	return char_at(scan, next) == '-' ? end : hide_value(scan, next, ends);
}

/* Hides the password in SCHEME://USER:PASSWORD@HOST. In HTTP, a user alone is often a token. */
static size_t hide_url_password(struct scan *scan, struct bytes scheme, size_t user)
{
	const size_t colon = find_any(scan, user, ":/@[ \t\n\"'");
	const bool has_password = char_at(scan, colon) == ':';
	size_t end = find_any(scan, user, "/ \t\n\"'");

	/* A password may have a slash in it, so it is told from a port by more than digits. */
	if (has_password && skip_any(scan, colon + 1, "0123456789") < end &&
	    !memchr(scan->text.data + user, '@', end - user))
		end = find_any(scan, end, "@: \t\n\"'") + 1;
	const char *at_sign =
		memrchr(scan->text.data + user, '@', MIN(end, scan->text.length) - user);
	const size_t host = at_sign ? (size_t)(at_sign - scan->text.data) : user;
	const size_t last_colon = has_password ? colon : find_any(scan, user, ":/ ");

	if (last_colon < host)
		return hide(scan, last_colon + 1, host);
	return bytes_contain(scheme, "http") ? hide(scan, user, host) : user;
}

static size_t hide_option_value(struct scan *scan, const struct secret_option *option, size_t at)
{
	const char *ends = scan->is_script ? WORD_ENDS : "";

	if (strchr(" \t", char_at(scan, at))) {
		if (option->form == VALUE_ATTACHED)
			return at;
		at = find_next_word(scan, at, &ends);
	}
	if (option->form != VALUE_AFTER_USER)
		return hide_value(scan, at, ends);
	const size_t colon = find_any(scan, at, ": ");

	if (char_at(scan, colon) != ':')
		return at;
	const size_t after = colon + 1;
	const size_t user = skip_any(scan, at, "\"'");
	const bool closes_quote = user > at && char_at(scan, after) == char_at(scan, at);

	/* If the word ends after the colon, as in "KEY:", the part before it is the secret. */
	if (strchr(*ends ? " \t\n;&|)" : "", char_at(scan, after + closes_quote)))
		return hide(scan, user, colon);
	return hide_value(scan, after, ends);
}

/* Returns the length of the option if the word begins with it, or ends a group such as -su with it.
 */
static size_t match_option(const struct secret_option *option, struct bytes word)
{
	const struct bytes name = bytes_of(option->option);

	if (option->option[1] == '-')
		return bytes_equal(word, name) ? name.length : 0;
	if (bytes_start_with(word, name))
		return name.length;
	const bool is_group = word.length > 2 && word.data[0] == '-' && word.data[1] != '-';

	return is_group && option->form == VALUE_AFTER_USER &&
			       word.data[word.length - 1] == name.data[1] ?
		       word.length :
		       0;
}

/* Applies secret_options to a word. Returns where to go on, or 0 if no row applies. */
static size_t apply_secret_options(struct scan *scan, struct bytes word, size_t start)
{
	for (size_t at = 0; at < ARRAY_SIZE(secret_options); at++) {
		const struct secret_option *option = &secret_options[at];
		const size_t option_bytes =
			bytes_is(scan->program, option->program) ? match_option(option, word) : 0;

		if (option_bytes)
			return hide_option_value(scan, option, start + option_bytes);
		if (bytes_is(word, option->program) && char_at(scan, start + word.length) != '/')
			scan->program = word;
	}
	return 0;
}

static size_t token_prefix_bytes(struct bytes word)
{
	for (size_t at = 0; word.length > LEAST_TOKEN_BYTES && at < ARRAY_SIZE(token_prefixes);
	     at++) {
		const struct bytes prefix = bytes_of(token_prefixes[at]);

		if (!bytes_start_with(word, prefix) ||
		    word.length < prefix.length + LEAST_TOKEN_BYTES)
			continue;
		/* A name such as npm_config_cache_directory has no run of letters and digits this
		 * long. */
		size_t run_bytes = 0;

		for (size_t next = prefix.length; next < word.length; next++) {
			run_bytes = isalnum((unsigned char)word.data[next]) ? run_bytes + 1 : 0;
			if (run_bytes == LEAST_TOKEN_BYTES - 4)
				return prefix.length;
		}
	}
	return 0;
}

/* Applies every rule to the word in that range, and returns where to go on. */
static size_t scan_word(struct scan *scan, size_t start, size_t end)
{
	const struct bytes word = { scan->text.data + start, end - start };
	const char next = char_at(scan, end);
	const size_t after_option = apply_secret_options(scan, word, start);
	const size_t prefix_bytes = token_prefix_bytes(word);

	if (after_option)
		return after_option;
	if (prefix_bytes)
		return hide(scan, start + prefix_bytes, end);
	if (next == ':' && continues_with(scan, end, "://"))
		return hide_url_password(scan, word, end + strlen("://"));
	if ((*word.data == '-' || (next && strchr("=:\\\"'] ", next))) && is_secret_name(word))
		return hide_named_value(scan, start, end);
	return end;
}

/* A shell's script follows -c, or a group of letters such as -ec. */
static bool is_script_option(struct bytes argument)
{
	return argument.length >= 2 && argument.length <= 6 && argument.data[0] == '-' &&
	       argument.data[1] != '-' && argument.data[argument.length - 1] == 'c';
}

static void apply_rules(struct bytes args, struct buffer *out)
{
	struct scan scan = { args, out };

	scan.list_sign = find_any(&scan, 0, " ?&;");
	for (size_t at = 0; at < args.length;) {
		size_t end = at;

		if (at && !args.data[at - 1]) {
			scan.is_script = is_script_option((struct bytes){ args.data + scan.argument,
									  at - 1 - scan.argument });
			scan.argument = at;
			scan.list_sign = find_any(&scan, at, " ?&;");
		}
		if (scan.is_script && args.data[at] && strchr(";&|", args.data[at]))
			scan.program = (struct bytes){ 0 };
		while (is_name_character(char_at(&scan, end)))
			end++;
		at = end > at ? scan_word(&scan, at, end) : at + 1;
	}
	buffer_add(out, args.data + scan.copied, args.length - scan.copied);
}

/* Hides each match in each argument or, if it has groups, what each of those matched. */
static void apply_pattern(const regex_t *pattern, struct buffer *args, struct buffer *out)
{
	struct scan scan = { { buffer_string(args), args->failed ? 0 : args->length }, out };
	regmatch_t matches[1 + MOST_GROUPS];

	for (size_t at = 0; at < scan.text.length;) {
		const char *text = scan.text.data + at;

		if (regexec(pattern, text, ARRAY_SIZE(matches), matches,
			    at && text[-1] ? REG_NOTBOL : 0)) {
			at += strlen(text) + 1;
			continue;
		}
		bool has_group = false;

		for (const regmatch_t *group = matches + 1; group <= matches + pattern->re_nsub;
		     group++) {
			has_group |= group->rm_so >= 0;
			/* A group can lie inside one that is hidden already. */
			if (group->rm_so >= 0 && at + (size_t)group->rm_so >= scan.copied)
				hide(&scan, at + (size_t)group->rm_so, at + (size_t)group->rm_eo);
		}
		if (!has_group)
			hide(&scan, at + (size_t)matches[0].rm_so, at + (size_t)matches[0].rm_eo);
		at += (size_t)MAX(matches[0].rm_eo, 1);
	}
	buffer_add(out, scan.text.data + scan.copied, scan.text.length - scan.copied);
}

int redactor_init(struct redactor *ret_redactor, const char *pattern, struct failure *failure)
{
	char reason[128];

	*ret_redactor = (struct redactor){ 0 };
	if (strstr(pattern, "\\d"))
		return fail(
			failure, -EINVAL,
			"--redact takes an extended regular expression, which has no \\d; use [0-9]");
	const int error = *pattern ? regcomp(&ret_redactor->pattern, pattern, REG_EXTENDED) : 0;

	ret_redactor->has_pattern = *pattern && !error;
	if (!error && ret_redactor->pattern.re_nsub > MOST_GROUPS)
		return fail(failure, -EINVAL, "--redact takes a pattern with at most %d groups",
			    MOST_GROUPS);
	if (!error)
		return 0;
	(void)regerror(error, &ret_redactor->pattern, reason, sizeof(reason));
	return fail(failure, -EINVAL,
		    "--redact takes an extended regular expression, not '%s' (%s)", pattern,
		    reason);
}

void redactor_done(struct redactor *redactor)
{
	if (redactor->has_pattern)
		regfree(&redactor->pattern);
	buffer_done(&redactor->by_rules);
	buffer_done(&redactor->by_pattern);
}

struct bytes redact_args(struct redactor *redactor, struct bytes args)
{
	struct buffer *result = redactor->has_pattern ? &redactor->by_pattern : &redactor->by_rules;

	redactor->by_rules.length = redactor->by_pattern.length = 0;
	apply_rules(args, &redactor->by_rules);
	if (redactor->has_pattern)
		apply_pattern(&redactor->pattern, &redactor->by_rules, result);
	const char *text = buffer_string(result);

	return result->failed || redactor->by_rules.failed ? (struct bytes){ 0 } :
							     (struct bytes){ text, result->length };
}

int send_redacted(struct redactor *redactor, struct event_sink sink, const struct event *event)
{
	if (!redactor || event->kind != EVENT_IMAGE || !event->image.args.length)
		return sink.handle(sink.context, event);
	struct event redacted = *event;
	struct bytes *args = &redacted.image.args;

	*args = redact_args(redactor, *args);
	/* Hiding a short secret makes the list longer, and a recording's lists have a limit. */
	if (args->length > ARGS_LIMIT_BYTES) {
		args->length = ARGS_LIMIT_BYTES;
		redacted.image.flags |= IMAGE_ARGS_CUT;
	}
	return args->data ? sink.handle(sink.context, &redacted) : -ENOMEM;
}
