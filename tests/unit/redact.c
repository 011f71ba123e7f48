/* What --redact hides, and what it must leave. In these cases a "|" separates arguments. */
#include <errno.h>

#include "event/redact.h"
#include "support/suite.h"

#define TOKEN "0123456789abcdefABCDEF0123456789"

static void assert_redacts(const char *pattern, const char *given, const char *expected)
{
	CLEANUP(redactor_done) struct redactor redactor;
	const size_t length = strlen(given) + 1;
	CLEANUP_FREE char *args = malloc(length);
	struct failure failure;
	char shown[512] = "";

	ck_assert_int_eq(redactor_init(&redactor, pattern, &failure), 0);
	for (size_t at = 0; at < length; at++)
		args[at] = (char)(given[at] == '|' ? '\0' : given[at]);
	const struct bytes result = redact_args(&redactor, (struct bytes){ args, length });

	for (size_t at = 0; at + 1 < result.length; at++)
		shown[at] = (char)(result.data[at] ?: '|');
	ck_assert_str_eq(shown, expected);
	ck_assert_int_eq(result.data[result.length - 1], '\0');
}

START_TEST(secrets_are_hidden)
{
	static const char *const cases[][2] = {
		{ "app|--password=a b;c|x", "app|--password=***|x" },
		{ "app|--db-password|a b|x", "app|--db-password|***|x" },
		{ "app|-token|abc", "app|-token|***" },
		{ "env|AWS_SECRET_ACCESS_KEY=a/b+c|aws", "env|AWS_SECRET_ACCESS_KEY=***|aws" },
		{ "env|PGPASSWORD=a|MYSQL_PWD=b|DB_PASS=c",
		  "env|PGPASSWORD=***|MYSQL_PWD=***|DB_PASS=***" },
		{ "java|-Ddb.password=a|-DapiKey=b", "java|-Ddb.password=***|-DapiKey=***" },
		{ "docker|run|--env=API_TOKEN=a|img", "docker|run|--env=API_TOKEN=***|img" },
		{ "sh|-c|TOKEN=abc make all", "sh|-c|TOKEN=*** make all" },
		{ "sh|-ec|app --secret 'a b' && ls", "sh|-ec|app --secret '***' && ls" },
		{ "psql|postgres://me:p@ss@db/shop", "psql|postgres://me:***@db/shop" },
		{ "redis-cli|-u|redis://:abc@db", "redis-cli|-u|redis://:***@db" },
		{ "psql|host=db password=abc user=me", "psql|host=db password=*** user=me" },
		{ "git|clone|https://abc@example.org/a", "git|clone|https://***@example.org/a" },
		{ "curl|https://example.org/?a=1&access_token=abc&b=2",
		  "curl|https://example.org/?a=1&access_token=***&b=2" },
		{ "curl|-H|Authorization: Bearer abc|x", "curl|-H|Authorization: ***|x" },
		{ "sh|-c|curl -H 'X-Api-Key: abc' x", "sh|-c|curl -H 'X-Api-Key: ***' x" },
		{ "curl|-d|{\"user\":\"me\",\"password\":\"a\\\"b\"}",
		  "curl|-d|{\"user\":\"me\",\"password\":\"***\"}" },
		{ "sh|-c|curl -d \"{\\\"token\\\": \\\"abc\\\"}\"",
		  "sh|-c|curl -d \"{\\\"token\\\": \\\"***\\\"}\"" },
		{ "curl|-u|me:abc|x", "curl|-u|me:***|x" },
		{ "curl|-u|abc:|-U|me:d|-b|s=e", "curl|-u|***:|-U|me:***|-b|***" },
		{ "sh|-c|curl -u abc: -u 'abc:' -u me:'d' x",
		  "sh|-c|curl -u ***: -u '***:' -u me:'***' x" },
		{ "sh|-c|curl -u 'me:'abc", "sh|-c|curl -u 'me:'***" },
		{ "curl|--oauth2-bearer|abc|ya29.a0AfH6SMBx7abcdefgh",
		  "curl|--oauth2-bearer|***|ya29.***" },
		{ "/usr/bin/mysql|-uroot|-pabc|shop", "/usr/bin/mysql|-uroot|-p***|shop" },
		{ "sshpass|-p|abc|ssh|host", "sshpass|-p|***|ssh|host" },
		{ "docker|login|-p|abc", "docker|login|-p|***" },
		{ "docker|--env=DB_PASSWORD=a&b c;d", "docker|--env=DB_PASSWORD=***" },
		{ "curl|-H|X-Api-Key:a|-H|Authorization:token b",
		  "curl|-H|X-Api-Key:***|-H|Authorization:***" },
		{ "curl|-fsSLu|me:abc|x", "curl|-fsSLu|me:***|x" },
		{ "x|{\"password\" : \"a\"}|password = b",
		  "x|{\"password\" : \"***\"}|password = ***" },
		{ "x|/?user[password]=a&b=1", "x|/?user[password]=***&b=1" },
		{ "x|Uid=sa;PWD=a;Port=1", "x|Uid=sa;PWD=***;Port=1" },
		{ "sh|-c|x --token \\\n abc y", "sh|-c|x --token \\\n *** y" },
		{ "psql|postgres://me:a/b@db/shop", "psql|postgres://me:***@db/shop" },
		{ "env|PASSWORD2=a|DB_PASSWORD_PROD=b", "env|PASSWORD2=***|DB_PASSWORD_PROD=***" },
		{ "gh|ghp_" TOKEN, "gh|ghp_***" },
		{ "app|eyJhbGciOiJIUzI1NiJ9.e30.abc-d_e", "app|eyJ***" },
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++)
		assert_redacts("", cases[at][0], cases[at][1]);
}
END_TEST

START_TEST(the_rest_stays)
{
	static const char *const cases[] = {
		"cc|-c|token.c|-o|secret/password.o|-Rpass=inline|-DTOKENIZER=1",
		"make|password|PWD=/src|token",
		"app|--token-file=/run/token|--password-stdin|--bypass=1|--author=me",
		"psql|--no-password|shop|--password|--host=db",
		"git|clone|ssh://git@example.org/a|https://example.org:8443/a@b",
		"docker|run|-p|80:80|img",
		"mysql|-p|shop",
		"cc|-DWITH_AUTH|a.c|-lsecret|b.o",
		"sh|-c|cd src/login && mkdir -p out; mysql -e x; find . -print; echo the token is",
		"git|log|--show-signature|HEAD|--anonymous-auth=false|my-secret:latest",
		"node|npm_config_cache_directory_of_the_user",
		"app|--token",
		"",
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++)
		assert_redacts("", cases[at], cases[at]);
}
END_TEST

START_TEST(a_pattern_hides_more)
{
	CLEANUP(redactor_done) struct redactor redactor;
	struct failure failure;

	assert_redacts("key-[0-9]+", "app|key-1,key-22|--token=a", "app|***,***|--token=***");
	assert_redacts("^--pin=(.*)", "app|--pin=12|x--pin=3", "app|--pin=***|x--pin=3");
	assert_redacts("(pin|otp)=(([0-9])+)", "app|otp=123,x", "app|***=***,x");
	assert_redacts("a=([0-9]+)|b=([0-9]+)|c", "a=1|b=2|c", "a=***|b=***|***");
	ck_assert_int_eq(redactor_init(&redactor, "pin=\\d", &failure), -EINVAL);
	assert_redacts("z*", "a|b", "a|b");
	ck_assert_int_eq(redactor_init(&redactor, "(", &failure), -EINVAL);
	ck_assert_ptr_nonnull(strstr(failure.text, "regular expression"));
}
END_TEST

TEST_SUITE(redact, secrets_are_hidden, the_rest_stays, a_pattern_hides_more);
