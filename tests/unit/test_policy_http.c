#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/scoped.h"
#include "policy/net/http_path.h"
#include "policy/net/http_rules.h"
#include "policy/net/secrets.h"

#define LIST(...)                                                                \
	{                                                                        \
		(char *[]){__VA_ARGS__}, ARRAY_LENGTH(((char *[]){__VA_ARGS__})) \
	}

static void test_targets_are_resolved(void **state)
{
	static const char *const cases[][2] = {
		{"/", "/"},
		{"/a/", "/a/"},
		{"//a///b", "/a/b"},
		{"/a/./b/.", "/a/b/"},
		{"/a/b/..", "/a/"},
		{"/../../a", "/a"},
		{"/a/%2e%2E/b", "/b"},
		{"/%41%7e%20%2f", "/A~%20%2f"},
		{"/a?b", "/a?b"},
		{"/a/..?/../%zz", "/?/../%zz"},
		{"/.../..a/.b", "/.../..a/.b"},
		{"/100%25", "/100%25"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		scoped_free char *target = text_copy(cases[i][0]);

		assert_null(http_path_resolve(target));
		assert_string_equal(target, cases[i][1]);
	}
}

static void test_ambiguous_targets_are_refused(void **state)
{
	static const char *const cases[] = {
		"",	     "*",	   "http://a/",	 "/a b",     "/a#b",	 "/\xc3\xa4",
		"/a\\b",     "/%5c",	   "/%00",	 "/%0a",     "/%",	 "/%4",
		"/%u002e",   "/%252e",	   "/%25%32%65", "/a/..;/b", "/a/..%3b", "/a%2f..",
		"/a/..%2Fb", "/a/..%20/b", "/%c0%ae",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		scoped_free char *target = text_copy(cases[i]);

		if (!http_path_resolve(target))
			fail_msg("%s was taken", cases[i]);
	}
}

static void test_globs(void **state)
{
	static const struct {
		const char *glob;
		const char *target;
		bool matches;
	} cases[] = {
		{"/a", "/a?any", true},
		{"/a", "/ab", false},
		{"/a", "/A", false},
		{"/a/*", "/a/", true},
		{"/a/*", "/a/b/c", true},
		{"/a/*", "/a", false},
		{"/*/c", "/a/c", true},
		{"/*/c", "/a/b/c", false},
		{"/**/c", "/a/b/c", true},
		{"/*/c", "/a%2Fb/c", false},
		{"/a/*", "/a%2Fb", false},
		{"/a/*", "/a/b%2Fc", true},
		{"/@a%2F*", "/%40a%2fb", true},
		{"/%2A", "/*", true},
		{"/%2A", "/a", false},
		{"/*/c", "/a?/c", false},
		{"/a?s=x", "/a?s=x", true},
		{"/a?s=x", "/a", false},
		{"/a?s=x", "/a?s=x&s=y", false},
		{"/a?s=x", "/a?s%3Dx", false},
		{"/a?s=*&t=1", "/a?s=x&u=2&t=1", false},
		{"/a?", "/a?b", false},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		if (http_path_matches(cases[i].glob, cases[i].target) != cases[i].matches)
			fail_msg("%s against %s", cases[i].glob, cases[i].target);
}

static void test_rules_open_and_govern_their_hosts(void **state)
{
	const struct net_settings settings = {
		.http = LIST("get,POST a.test/v1/*", "* localhost:8080/"),
		.secrets = LIST("KEY@a.test", "KEY@localhost:8080")};
	const struct net_name a = {"a.test"}, b = {"b.test"};
	const struct in6_addr *local = &in6addr_loopback;
	scoped_net_rules rules = {0};

	(void)state;
	assert_int_equal(net_rules_parse(&rules, &settings, &(struct problem){0}), 0);
	assert_int_equal(net_judge(&rules, (struct net_destination){&a, NULL, 80}).verdict,
			 NET_ALLOWED);
	assert_true(http_rules_govern(&rules, (struct net_destination){&a, NULL, 22}));
	assert_false(http_rules_govern(&rules, (struct net_destination){&b, NULL, 443}));
	assert_true(http_rules_govern(&rules, (struct net_destination){&b, local, 8080}));
	assert_false(http_rules_govern(&rules, (struct net_destination){NULL, local, 5432}));
	assert_true(
		http_rules_allow(&rules, (struct net_destination){&a, NULL, 443}, "GET", "/v1/"));
	assert_false(
		http_rules_allow(&rules, (struct net_destination){&a, NULL, 443}, "PUT", "/v1/"));
	assert_false(
		http_rules_allow(&rules, (struct net_destination){&a, NULL, 22}, "GET", "/v1/"));
	assert_int_equal(rules.secret_count, 1);
	assert_true(secrets_go_to(&rules, (struct net_destination){NULL, local, 8080}));
	assert_false(secrets_go_to(&rules, (struct net_destination){&b, local, 8080}));
}

static void test_bad_values_are_refused(void **state)
{
	const struct net_settings cases[] = {
		{.http = LIST("")},
		{.http = LIST("GET")},
		{.http = LIST("GET a.test")},
		{.http = LIST("GET, a.test/")},
		{.http = LIST("GET https://a.test/")},
		{.http = LIST("GET @npm/")},
		{.http = LIST("GET /a")},
		{.http = LIST("GET a.test/a b")},
		{.allow = LIST("*.test"), .secrets = LIST("KEY@*.test")},
		{.allow = LIST("a.test"), .secrets = LIST("KEY@a.test:8443")},
		{.allow = LIST("a.test"), .secrets = LIST("1KEY@a.test")},
		{.allow = LIST("a.test"), .secrets = LIST("KEY@a.test body:key")},
		{.allow = LIST("a.test"), .secrets = LIST("KEY@a.test header:")},
		{.allow = LIST("a.test"), .secrets = LIST("KEY@a.test query:a&b")},
		{.allow = LIST("a.test"), .secrets = LIST("KEY@ query:a")},
		{.secrets = LIST("KEY")},
		{.secret_commands = LIST("KEY=true")},
		{.allow = LIST("a.test"),
		 .secrets = LIST("KEY@a.test"),
		 .secret_commands = LIST("KEY=")},
		{.allow = LIST("a.test"),
		 .secrets = LIST("KEY@a.test"),
		 .secret_commands = LIST("KEY=a", "KEY=b")},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		scoped_net_rules rules = {0};

		if (net_rules_parse(&rules, &cases[i], &(struct problem){0}) == 0)
			fail_msg("case %zu was taken", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_targets_are_resolved),
		cmocka_unit_test(test_ambiguous_targets_are_refused),
		cmocka_unit_test(test_globs),
		cmocka_unit_test(test_rules_open_and_govern_their_hosts),
		cmocka_unit_test(test_bad_values_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
