#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "policy/layout/layout.h"

/* Tests run in `top`, which has home/, listed/, state/ and project/sub/, and link -> project. */
struct fixture {
	char *top;
	struct text_list paths;
	struct account account;
	struct policy policy;
	struct layout layout;
	struct problem problem;
};

static char *at(struct fixture *fixture, const char *name)
{
	text_list_add(&fixture->paths, path_join(fixture->top, name));
	return fixture->paths.items[fixture->paths.count - 1];
}

static int set_up(void **state)
{
	static const char *const names[] = {"home", "listed", "state", "project", "project/sub"};
	struct fixture *fixture = must_have(calloc(1, sizeof(*fixture)));
	char template[] = "/tmp/cordon-test-XXXXXX";

	assert_non_null(mkdtemp(template));
	fixture->top = must_have(realpath(template, NULL));
	assert_int_equal(chdir(fixture->top), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		assert_int_equal(mkdir(names[i], 0700), 0);
	assert_int_equal(symlink("project", "link"), 0);
	fixture->account.home = at(fixture, "home");
	fixture->account.listed_home = at(fixture, "listed");
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	scoped_free struct fixture *fixture = *state;
	scoped_fd top = HOST_FD_NONE;

	assert_int_equal(host_fd_open(fixture->top, O_RDONLY, &top), 0);
	assert_int_equal(directory_clear(top), 0);
	assert_int_equal(rmdir(fixture->top), 0);
	layout_free(&fixture->layout);
	policy_free(&fixture->policy);
	text_list_free(&fixture->paths);
	free(fixture->top);
	return 0;
}

static int build(struct fixture *fixture, const char *target)
{
	text_replace(&fixture->policy.target, target ? text_copy(target) : NULL);
	layout_free(&fixture->layout);
	fixture->problem.text[0] = '\0';
	return layout_build(&fixture->layout, &fixture->policy, &fixture->account,
			    at(fixture, "state"), &fixture->problem);
}

static void assert_refused(struct fixture *fixture, const char *target, const char *expected)
{
	assert_true(build(fixture, target) < 0);
	assert_non_null(strstr(fixture->problem.text, expected));
}

static int kind_at(const struct fixture *fixture, const char *path)
{
	const struct view_part *part = layout_part_at(&fixture->layout, path);

	return part ? (int)part->kind : -1;
}

static void shows_the_defaults(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(build(fixture, "link"), 0);
	assert_string_equal(fixture->layout.target, at(fixture, "project"));
	assert_string_equal(fixture->layout.directory, at(fixture, "project"));
	assert_int_equal(kind_at(fixture, at(fixture, "project/sub")), VIEW_TARGET);
	assert_int_equal(kind_at(fixture, at(fixture, "link")), VIEW_LINK);
	assert_int_equal(kind_at(fixture, at(fixture, "project2")), VIEW_EMPTY);
	assert_int_equal(layout_part_at(&fixture->layout, at(fixture, "home"))->mode, 0700);
	assert_int_equal(kind_at(fixture, "/usr/bin"), VIEW_SYSTEM);
	assert_int_equal(kind_at(fixture, "/run/user"), VIEW_EMPTY);
	assert_int_equal(kind_at(fixture, "/srv"), -1);
}

static void starts_in_the_current_directory_if_it_is_shown(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(chdir("project/sub"), 0);
	assert_int_equal(build(fixture, ".."), 0);
	assert_string_equal(fixture->layout.directory, at(fixture, "project/sub"));
	assert_int_equal(chdir(at(fixture, "home")), 0);
	assert_int_equal(build(fixture, ".."), 0);
	assert_string_equal(fixture->layout.directory, fixture->top);
}

static void covers_homes_inside_the_target(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(build(fixture, NULL), 0);
	assert_int_equal(kind_at(fixture, at(fixture, "project")), VIEW_TARGET);
	assert_int_equal(kind_at(fixture, at(fixture, "home/.ssh")), VIEW_EMPTY);
	assert_int_equal(kind_at(fixture, at(fixture, "listed/.ssh")), VIEW_EMPTY);
}

static void shows_a_home_or_the_root_only_when_named(void **state)
{
	struct fixture *fixture = *state;
	const char *places[] = {at(fixture, "home"), at(fixture, "listed"), "/"};

	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		assert_int_equal(chdir(places[i]), 0);
		assert_refused(fixture, NULL, "insist with -C");
		assert_int_equal(build(fixture, "."), 0);
		assert_int_equal(kind_at(fixture, places[i]), VIEW_TARGET);
	}
	assert_int_equal(kind_at(fixture, "/etc"), VIEW_TARGET);
}

static void an_odd_home_blanks_nothing(void **state)
{
	struct fixture *fixture = *state;
	char *homes[] = {"/", "/usr", "/etc/", "/bin", "/usr/sbin", "/dev/null", "/proc", NULL};

	fixture->account.listed_home = NULL;
	for (size_t i = 0; i < ARRAY_LENGTH(homes); i++) {
		fixture->account.home = homes[i];
		assert_int_equal(build(fixture, "project"), 0);
		assert_string_equal(fixture->layout.home, LAYOUT_SPARE_HOME);
		assert_true(layout_shows(&fixture->layout, "/usr/bin/env"));
		assert_true(layout_shows(&fixture->layout, "/usr/sbin"));
		assert_true(layout_shows(&fixture->layout, "/etc/passwd"));
	}
}

static void refuses_what_cannot_be_shown(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(symlink("loop", "loop"), 0);
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_refused(fixture, "/proc/self", "its own /proc");
	assert_refused(fixture, "/dev/shm", "its own /proc");
	assert_refused(fixture, "state", "state directory");
	assert_refused(fixture, "missing/..", "No such file");
	assert_refused(fixture, "loop", "Too many levels");
	assert_refused(fixture, "/etc/passwd", "not a directory");
	text_list_add(&fixture->policy.allow_read, text_copy("fifo"));
	assert_refused(fixture, "project", "FIFO");
}

static void allow_read_keeps_the_target_whole(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(mknod("project/.env", S_IFREG | 0600, 0), 0);
	fixture->policy.read_only = true;
	text_list_add(&fixture->policy.allow_read, text_copy("project/sub"));
	text_list_add(&fixture->policy.allow_read, text_copy("link/.env"));
	text_list_add(&fixture->policy.allow_read, text_copy("home"));
	assert_int_equal(build(fixture, "project"), 0);
	assert_int_equal(kind_at(fixture, at(fixture, "project/sub")), VIEW_TARGET);
	assert_int_equal(kind_at(fixture, at(fixture, "project/.env")), VIEW_SHOWN);
	assert_true(layout_part_at(&fixture->layout, at(fixture, "project/.env"))->read_only);
	assert_int_equal(kind_at(fixture, at(fixture, "home")), VIEW_SHOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(shows_the_defaults, set_up, tear_down),
		cmocka_unit_test_setup_teardown(starts_in_the_current_directory_if_it_is_shown,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(covers_homes_inside_the_target, set_up, tear_down),
		cmocka_unit_test_setup_teardown(shows_a_home_or_the_root_only_when_named, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(an_odd_home_blanks_nothing, set_up, tear_down),
		cmocka_unit_test_setup_teardown(refuses_what_cannot_be_shown, set_up, tear_down),
		cmocka_unit_test_setup_teardown(allow_read_keeps_the_target_whole, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
