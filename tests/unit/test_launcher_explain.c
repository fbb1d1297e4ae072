#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "launcher/host/explain.h"

static void assert_remedy(enum setup_step step, int code, struct host_settings host,
			  const char *expected)
{
	assert_non_null(strstr(explain_remedy(step, code, &host), expected));
}

static void names_the_setting_that_is_in_the_way(void **state)
{
	(void)state;
	assert_remedy(STEP_PTRACE, EPERM, (struct host_settings){.yama_scope = 2},
		      "'sysctl kernel");
	assert_remedy(STEP_PTRACE, EPERM, (struct host_settings){.yama_scope = 3}, "reboot");
	assert_remedy(STEP_PTRACE, EPERM, (struct host_settings){.traced = true}, "being traced");
	assert_remedy(STEP_FILTER, EBUSY, (struct host_settings){.wsl = true},
		      "networkingMode=nat");
	assert_remedy(STEP_FILTER, EBUSY, (struct host_settings){0}, "around cordon");
	assert_remedy(STEP_FILTER, EINVAL, (struct host_settings){0}, "5.19");
	assert_remedy(STEP_LOADER, EACCES, (struct host_settings){.memfd_noexec = 2},
		      "memfd_noexec");
	assert_remedy(STEP_SCRATCH, ENOSPC, (struct host_settings){0}, "free some space");
	assert_remedy(STEP_SCRATCH, EROFS, (struct host_settings){0}, "CORDON_STATE_DIR");
	assert_remedy(STEP_VIEW, EMFILE, (struct host_settings){0}, "ulimit -n");
}

static void gives_operation_object_cause_and_remedy(void **state)
{
	(void)state;
	struct problem problem = {0};

	explain_setup(STEP_VIEW, EACCES, "/data", &problem);
	assert_string_equal(problem.text, "cannot show '/data': Permission denied; check that it "
					  "exists and that you may read it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_the_setting_that_is_in_the_way),
		cmocka_unit_test(gives_operation_object_cause_and_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
