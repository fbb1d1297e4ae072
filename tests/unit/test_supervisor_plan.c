/* The plan, as the launcher writes it and the supervisor reads it. */
#include "tests/unit/vfs_test.h"

#include <stdlib.h>

#include "protocol/plan.h"

static struct sandbox_plan sample_plan(void)
{
	static char *const argv[] = {"true", NULL};

	return (struct sandbox_plan){.directory = "/work",
				     .argv = argv,
				     .terminal = HOST_FD_NONE,
				     .digests = HOST_FD_NONE,
				     .unwinder = HOST_FD_NONE,
				     .cgroup = HOST_FD_NONE};
}

static int receive(const struct wire_writer *encoded, struct sandbox_plan *out)
{
	struct host_fd file;

	assert_int_equal(host_fd_sealed("plan", 0, encoded->data, encoded->size, &file), 0);
	if (file.raw != PLAN_FD) {
		assert_int_equal(dup2(file.raw, PLAN_FD), PLAN_FD);
		host_fd_close(&file);
	}
	return plan_receive(out);
}

static void a_plan_of_another_version_is_refused(void **state)
{
	const struct sandbox_plan sent = sample_plan();
	struct sandbox_plan received;
	scoped_writer encoded = {0};

	(void)state;
	plan_encode(&sent, &encoded);
	encoded.data[sizeof(uint32_t)]++; /* the version's first digit */
	assert_int_equal(receive(&encoded, &received), -EPROTONOSUPPORT);
	free(received.bytes);
}

static void a_plan_arrives_with_its_deny_rules(void **state)
{
	static struct sandbox_plan received;
	const struct deny_rules *rules = &received.view.deny_rules;
	struct sandbox_plan sent = sample_plan();
	scoped_writer encoded = {0};

	(void)state;
	deny_rules_add(&sent.view.deny_rules, "*.pem", "/work", "*.pem");
	deny_rules_add(&sent.view.deny_rules, "keys/", "/work", "keys/");
	deny_rules_add(&sent.view.deny_rules, "nothing", "/work", "/");
	deny_rules_add(&sent.view.deny_rules, "/private", "/private", "");
	plan_encode(&sent, &encoded);
	deny_rules_free(&sent.view.deny_rules);
	assert_int_equal(receive(&encoded, &received), 0);
	assert_string_equal(received.directory, "/work");
	assert_string_equal(received.argv[0], "true");
	assert_non_null(deny_rules_match(rules, "/work/deep/A.PEM"));
	assert_non_null(deny_rules_match(rules, "/work/keys/one"));
	assert_non_null(deny_rules_match(rules, "/private/one"));
	assert_null(deny_rules_match(rules, "/work/keys"));
	assert_null(deny_rules_match(rules, "/work/main.c"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plan_of_another_version_is_refused),
		cmocka_unit_test(a_plan_arrives_with_its_deny_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
