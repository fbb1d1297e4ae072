/* The network policy, as a function. Nothing here opens a socket. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <string.h>

#include "base/scoped.h"
#include "policy/layout/name_files.h"
#include "policy/net/judge.h"
#include "policy/net/presets.h"

/* `words` are rules to allow; with `!` in front, to deny; with `=`, values of --add-host. */
static enum net_verdict judge(const char *words, const char *name, const char *address, int port)
{
	scoped_free char *copy = text_copy(words);
	struct net_settings settings = {0};
	scoped_net_rules rules = {0};
	struct problem problem = {0};
	struct net_name canonical;
	struct in6_addr parsed;

	for (char *rest = *copy ? copy : NULL; rest;) {
		const char *word = strsep(&rest, " ");

		if (*word == '!' || *word == '=')
			text_list_add(*word == '!' ? &settings.deny : &settings.hosts,
				      text_copy(word + 1));
		else
			text_list_add(&settings.allow, text_copy(word));
	}
	assert_int_equal(net_rules_parse(&rules, &settings, &problem), 0);
	assert_true(!name || net_name_parse(name, strlen(name), &canonical));
	assert_true(!address || net_address_parse(address, &parsed));

	const struct net_destination destination = {name ? &canonical : NULL,
						    address ? &parsed : NULL, (uint16_t)port};
	const enum net_verdict verdict = port ? net_judge(&rules, destination).verdict
					      : net_judge_lookup(&rules, &canonical).verdict;

	text_list_free(&settings.allow);
	text_list_free(&settings.deny);
	text_list_free(&settings.hosts);
	return verdict;
}

static void decides_by_the_table(void **state)
{
	(void)state;
	static const struct {
		const char *rules, *name, *address;
		int port; /* 0 for a look-up */
		enum net_verdict verdict;
	} cases[] = {
		{"", "a.test", NULL, 443, NET_UNLISTED},
		{"", "a.test", NULL, 0, NET_UNLISTED},
		{"", NULL, "192.0.2.1", 443, NET_UNLISTED},
		{"a.test", "a.test", NULL, 80, NET_ALLOWED},
		{"A.Test.", "a.TEST.", "192.0.2.1", 443, NET_ALLOWED},
		{"a.test", "a.test", NULL, 22, NET_UNLISTED},
		{"a.test:22", "a.test", NULL, 443, NET_UNLISTED},
		{"a.test:22", "a.test", NULL, 0, NET_ALLOWED},
		{"a.test:*", "a.test", NULL, 65535, NET_ALLOWED},
		{"a.test:10-20", "a.test", NULL, 20, NET_ALLOWED},
		{"a.test:10-20", "a.test", NULL, 21, NET_UNLISTED},
		{"a.test", NULL, "192.0.2.1", 443, NET_UNLISTED},
		{"a.test", "b.a.test", NULL, 0, NET_UNLISTED},
		{"a.test", "aa.test", NULL, 0, NET_UNLISTED},
		{"a.test", "a.test.b.test", NULL, 0, NET_UNLISTED},
		{"*.a.test", "c.b.a.test", NULL, 443, NET_ALLOWED},
		{"*.a.test", "a.test", NULL, 443, NET_UNLISTED},
		{"*.a.test", "ba.test", NULL, 443, NET_UNLISTED},
		{"*.a.test !b.a.test", "b.a.test", NULL, 443, NET_DENIED},
		{"*.a.test !b.a.test", "b.a.test", NULL, 0, NET_DENIED},
		{"a.test !a.test:443", "a.test", NULL, 0, NET_ALLOWED},
		{"a.test !a.test:443 !a.test:1-100", "a.test", NULL, 0, NET_DENIED},
		{"a.test:22 !*.test", "a.test", NULL, 22, NET_DENIED},
		{"a.test !192.0.2.0/24", "a.test", "192.0.2.1", 443, NET_DENIED},
		{"a.test !192.0.2.0/24", "a.test", "64:ff9b::c000:201", 443, NET_DENIED},
		{"192.0.2.0/25:22", NULL, "::ffff:192.0.2.127", 22, NET_ALLOWED},
		{"192.0.2.0/25:22", NULL, "192.0.2.128", 22, NET_UNLISTED},
		{"192.0.2.1", NULL, "192.0.2.1", 22, NET_UNLISTED},
		{"0.0.0.0/0", "a.test", NULL, 0, NET_UNLISTED},
		{"0.0.0.0/0", NULL, "192.0.2.1", 443, NET_ALLOWED},
		{"::/0", NULL, "192.0.2.1", 443, NET_UNLISTED},
		{"2001:db8::1", NULL, "2001:db8:0::1", 443, NET_ALLOWED},
		{"[2001:db8::1]:22", NULL, "2001:db8::1", 22, NET_ALLOWED},
		{"2001:db8::/32:22", NULL, "2001:db8::1", 22, NET_ALLOWED},
		{"[2001:db8::]/32:22", NULL, "2001:db9::1", 22, NET_UNLISTED},
		{"localhost:5432", NULL, "127.0.0.1", 5432, NET_ALLOWED},
		{"localhost:5432", NULL, "::1", 5432, NET_ALLOWED},
		{"localhost:5432", NULL, "127.0.0.1", 5433, NET_UNLISTED},
		{"localhost:5432", NULL, "127.0.0.2", 5432, NET_UNLISTED},
		{"a.test 10.0.0.0/8", "a.test", "10.1.2.3", 443, NET_ALLOWED},
		{"a.test 10.0.0.0/7", "a.test", "10.1.2.3", 443, NET_SPECIAL},
		{"a.test 10.1.2.3:80", "a.test", "10.1.2.3", 443, NET_SPECIAL},
		{"a.test =a.test:10.1.2.3", "a.test", "10.1.2.3", 443, NET_ALLOWED},
		{"a.test =a.test:[::1]", "a.test", "::1", 443, NET_ALLOWED},
		{"*.test =a.test:10.1.2.3", "b.test", "10.1.2.3", 443, NET_SPECIAL},
		{"=a.test:10.1.2.3", "a.test", "10.1.2.3", 443, NET_UNLISTED},
		{"a.test =a.test:10.1.2.3", NULL, "10.1.2.3", 443, NET_UNLISTED},
		{"a.test =a.test:10.1.2.3 !10.0.0.0/8", "a.test", "10.1.2.3", 443, NET_DENIED},
		{"@npm", "registry.npmjs.org", NULL, 443, NET_ALLOWED},
		{"@npm", "pypi.org", NULL, 443, NET_UNLISTED},
		{"@github", "github.com", NULL, 22, NET_ALLOWED},
		{"*.org !@pypi", "pypi.org", NULL, 443, NET_DENIED},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		if (judge(cases[i].rules, cases[i].name, cases[i].address, cases[i].port) !=
		    cases[i].verdict)
			fail_msg("case %zu, with '%s'", i, cases[i].rules);
}

static void special_addresses_need_a_rule_of_their_own(void **state)
{
	(void)state;
	static const char *const special[] = {
		"0.0.0.0",
		"0.1.2.3",
		"127.0.0.1",
		"127.255.255.254",
		"10.0.0.1",
		"172.16.0.1",
		"172.31.255.255",
		"192.168.1.1",
		"100.64.0.1",
		"100.100.100.200",
		"169.254.169.254",
		"168.63.129.16",
		"192.0.0.192",
		"198.19.0.1",
		"224.0.0.1",
		"255.255.255.255",
		"::",
		"::1",
		"0:0:0:0:0:0:0:1",
		"::ffff:127.0.0.1",
		"::ffff:a9fe:a9fe",
		"::127.0.0.1",
		"::ffff:0:10.0.0.1",
		"64:ff9b::10.0.0.1",
		"64:ff9b:1::1",
		"2002:7f00:1::",
		"2002:a9fe:a9fe::1",
		"2001:0:1::1",
		"fc00::1",
		"fd00:ec2::254",
		"fe80::1",
		"fec0::1",
		"ff02::1",
	};
	static const char *const ordinary[] = {
		"9.255.255.255",      "11.0.0.0",	 "172.15.255.255",
		"172.32.0.0",	      "100.128.0.0",	 "::ffff:192.0.2.1",
		"64:ff9b::192.0.2.1", "2002:c000:201::", "2001:db8::1",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(special); i++) {
		scoped_free char *own = text_format("a.test %s", special[i]);

		assert_int_equal(judge("a.test", "a.test", special[i], 80), NET_SPECIAL);
		assert_int_equal(judge("a.test 0.0.0.0/0 ::/0", "a.test", special[i], 80),
				 NET_SPECIAL);
		assert_int_equal(judge("0.0.0.0/0 ::/0", NULL, special[i], 80), NET_UNLISTED);
		assert_int_equal(judge(own, "a.test", special[i], 80), NET_ALLOWED);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(ordinary); i++)
		assert_int_equal(judge("a.test", "a.test", ordinary[i], 80), NET_ALLOWED);
}

static void names_are_canonical_or_refused(void **state)
{
	(void)state;
	static const char *const wrong[] = {
		"",	      ".",     "a..",	     ".a",	   "a..b",
		"a b",	      "a\\.b", "a/b",	     "a@b",	   "b\303\274cher.test",
		"2130706433", "127.1", "0x7f000001", "0177.0.0.1", "1.0X1",
		"*.a.test",
	};
	char longest[256];
	struct net_name name;

	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
		assert_false(net_name_parse(wrong[i], strlen(wrong[i]), &name));
	assert_false(net_name_parse("evil\0.a.test", 12, &name));
	assert_true(net_name_parse("_X-1.0xg.", 9, &name));
	assert_string_equal(name.text, "_x-1.0xg");
	memset(longest, 'a', sizeof(longest));
	assert_false(net_name_parse(longest, 64, &name));
	longest[63] = longest[127] = longest[191] = '.';
	assert_true(net_name_parse(longest, 253, &name));
	assert_false(net_name_parse(longest, 254, &name));
}

static void a_malformed_rule_is_quoted(void **state)
{
	(void)state;
	static const char *const wrong[] = {
		"*",
		"*.",
		"a.*.test",
		"*a.test",
		"a.test:",
		"a.test:0",
		"a.test:65536",
		"a.test:080",
		"a.test:http",
		"a.test:20-10",
		"a.test:1:2",
		":80",
		"https://a.test",
		"a.test/path",
		"a.test,b.test",
		"127.1",
		"010.0.0.1",
		"10.0.0.1/8",
		"10.0.0.0/33",
		"10.0.0.0/",
		"::1/129",
		"[::1",
		"[",
		"[]",
		"[192.0.2.1]",
		"fe80::1%eth0",
		"@",
		"@rubygems",
		"@npm:443",
		"*.localhost",
		"a.localhost:80",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
		char *items[] = {(char *)wrong[i], NULL};
		scoped_free char *start = text_format("--deny-net '%s' ", wrong[i]);
		scoped_net_rules rules = {0};
		struct problem problem = {0};

		assert_int_equal(net_rules_parse(&rules, &(struct net_settings){.deny = {items, 1}},
						 &problem),
				 -EINVAL);
		assert_true(text_starts(problem.text, start));
	}
}

static void every_preset_parses_and_is_offered(void **state)
{
	(void)state;
	scoped_net_rules rules = {0};
	const char *choices = net_rule_list_add(&rules.allow, "@", NET_WEB_PORTS);

	for (const struct net_preset *preset = net_presets; preset->name; preset++) {
		assert_non_null(strstr(choices, preset->name));
		assert_null(preset->rules[ARRAY_LENGTH(preset->rules) - 1]);
		for (const char *const *rule = preset->rules; *rule; rule++)
			assert_null(net_rule_list_add(&rules.allow, *rule, NET_WEB_PORTS));
	}
}

static void expect_remedy(const struct net_name *name, const struct in6_addr *address, int port,
			  const char *expected)
{
	scoped_free char *rule =
		net_rule_allowing((struct net_destination){name, address, (uint16_t)port});

	assert_string_equal(rule, expected);
}

static void the_remedy_is_a_preset_if_one_covers_it(void **state)
{
	(void)state;
	const struct in6_addr address = {.s6_addr = {0x20, 0x01, 0x0d, 0xb8}};

	expect_remedy(&(struct net_name){"pypi.org"}, NULL, 0, "@pypi");
	expect_remedy(&(struct net_name){"pypi.org"}, NULL, 22, "pypi.org:22");
	expect_remedy(&(struct net_name){"a.test"}, NULL, 0, "a.test");
	expect_remedy(NULL, &address, 22, "[2001:db8::]:22");
	expect_remedy(NULL, &in6addr_loopback, 22, "localhost:22");
}

static void only_the_hosts_line_of_nsswitch_changes(void **state)
{
	(void)state;
	scoped_free char *changed = name_files_nsswitch_conf(
		"# hosts: x\n hosts:\tresolve [!UNAVAIL=return] dns\nrpc: db");

	assert_string_equal(changed, "# hosts: x\nhosts: files dns\nrpc: db\n");
	assert_null(name_files_nsswitch_conf("passwd: files\nhosts:    files dns\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decides_by_the_table),
		cmocka_unit_test(special_addresses_need_a_rule_of_their_own),
		cmocka_unit_test(names_are_canonical_or_refused),
		cmocka_unit_test(a_malformed_rule_is_quoted),
		cmocka_unit_test(every_preset_parses_and_is_offered),
		cmocka_unit_test(the_remedy_is_a_preset_if_one_covers_it),
		cmocka_unit_test(only_the_hosts_line_of_nsswitch_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
