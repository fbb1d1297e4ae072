/* What the cmocka tests of the VFS share. Each gets a started rig of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"
#include "tests/unit/support_vfs.h"

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_rig, tear_down_rig)

/* In memory, since some tests start the VFS thousands of times. */
static inline int set_up_rig(void **state)
{
	*state = rig_create("/dev/shm");
	return rig_start(*state);
}

static inline int tear_down_rig(void **state)
{
	rig_destroy(*state);
	return 0;
}

/* Every line must succeed. */
static inline void run_all(struct rig *rig, const char *script)
{
	scoped_free char *copy = text_copy(script);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		long result = rig_run(rig, line);

		if (result < 0)
			fail_msg("%s: %s", line, strerror((int)-result));
	}
}

static inline void assert_survey(struct rig *rig, const char *expected)
{
	scoped_free char *survey = rig_survey(rig);

	assert_string_equal(survey, expected);
}

static inline size_t journal_size(const struct rig *rig)
{
	struct stat status;

	assert_int_equal(fstatat(rig->scratch.raw, "journal", &status, 0), 0);
	return (size_t)status.st_size;
}
