/* The plan, as the launcher writes it and the supervisor reads it. */
#include "tests/unit/vfs_test.h"

#include <stdlib.h>

#include "protocol/flat.h"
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

static int receive(struct host_fd *file, struct sandbox_plan **out)
{
	const int err = flat_read(*file, sizeof(**out), (void **)out);

	host_fd_close(file);
	return err;
}

static void a_plan_of_another_version_is_refused(void **state)
{
	const struct sandbox_plan sent = sample_plan();
	struct flat other_version = flat_begin(&sent, sizeof(sent));
	struct flat other_size = flat_begin(&(char[sizeof(sent) + 8]){0}, sizeof(sent) + 8);
	struct sandbox_plan *received;
	struct host_fd file;

	(void)state;
	other_version.bytes.data[0]++;
	assert_int_equal(flat_seal(&other_version, "plan", &file), 0);
	assert_int_equal(receive(&file, &received), -EPROTONOSUPPORT);
	assert_int_equal(flat_seal(&other_size, "plan", &file), 0);
	assert_int_equal(receive(&file, &received), -EPROTONOSUPPORT);
}

static void a_plan_arrives_with_its_deny_rules(void **state)
{
	static struct sandbox_plan *received;
	struct sandbox_plan sent = sample_plan();
	struct host_fd file;

	(void)state;
	deny_rules_add(&sent.view.deny_rules, "*.pem", "/work", "*.pem");
	deny_rules_add(&sent.view.deny_rules, "keys/", "/work", "keys/");
	deny_rules_add(&sent.view.deny_rules, "nothing", "/work", "/");
	deny_rules_add(&sent.view.deny_rules, "/private", "/private", "");
	assert_int_equal(plan_seal(&sent, &file), 0);
	deny_rules_free(&sent.view.deny_rules);
	assert_int_equal(receive(&file, &received), 0);

	const struct deny_rules *rules = &received->view.deny_rules;

	assert_null(received->envp[0]);
	assert_null(received->view.image);
	assert_string_equal(received->directory, "/work");
	assert_string_equal(received->argv[0], "true");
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
