/*
 * Without NSS modules, glibc knows only the users in /etc/passwd. The host's getent(1) is asked
 * about the others, such as those of LDAP or systemd-homed.
 */
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"
#include "base/text.h"
#include "packaging/static/wrap.h"

WRAPPED(getpwnam);
WRAPPED(getpwuid);
WRAPPED(initgroups);

enum {
	MOST_OUTPUT = 1 << 20
};

/* PATH is never searched, since it may lead into the project. The last is where NixOS has it. */
static const char *const programs[] = {"/usr/bin/getent", "/bin/getent",
				       "/run/current-system/sw/bin/getent"};

static bool start_getent(const char *database, const char *key, struct host_fd output, pid_t *pid)
{
	char *const words[] = {"getent", (char *)database, (char *)key, NULL};
	char *const no_environment[] = {NULL};
	posix_spawn_file_actions_t actions;
	bool is_started = false;

	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, output.raw, STDOUT_FILENO) == 0 &&
	    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ==
		    0)
		for (size_t i = 0; i < ARRAY_LENGTH(programs) && !is_started; i++)
			is_started = posix_spawn(pid, programs[i], &actions, NULL, words,
						 no_environment) == 0;
	posix_spawn_file_actions_destroy(&actions);
	return is_started;
}

/* Returns what getent printed, which the caller frees; or NULL. */
static char *ask_getent(const char *database, const char *key)
{
	int ends[2];

	if (key[0] == '-' || pipe2(ends, O_CLOEXEC) < 0)
		return NULL;

	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};
	scoped_free char *text = NULL;
	pid_t pid = 0;

	if (!start_getent(database, key, theirs, &pid))
		return NULL;
	host_fd_close(&theirs);

	const ssize_t size = host_fd_read_all(ours, MOST_OUTPUT, &text);

	host_fd_close(&ours);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return size > 0 ? move_pointer(&text) : NULL;
}

/* As with getpwnam(3), the result lasts until the next call. */
static struct passwd *ask_for_user(const char *key)
{
	scoped_free char *text = ask_getent("passwd", key);
	FILE *stream = text ? fmemopen(text, strlen(text), "r") : NULL;
	struct passwd *entry = stream ? fgetpwent(stream) : NULL;

	if (stream)
		(void)fclose(stream);
	return entry;
}

struct passwd *WRAP(getpwnam)(const char *name)
{
	struct passwd *entry = REAL(getpwnam)(name);

	return entry ? entry : ask_for_user(name);
}

struct passwd *WRAP(getpwuid)(uid_t uid)
{
	scoped_free char *key = text_format("%u", uid);
	struct passwd *entry = REAL(getpwuid)(uid);

	return entry ? entry : ask_for_user(key);
}

/* getent prints the name, and then the ids. musl's has no such database, and musl has no NSS. */
int WRAP(initgroups)(const char *name, gid_t primary)
{
	scoped_free char *text = ask_getent("initgroups", name);

	if (!text || !text_starts(text, name))
		return REAL(initgroups)(name, primary);

	scoped_free gid_t *groups = must_have(calloc(NGROUPS_MAX, sizeof(*groups)));
	size_t count = 0;
	char *end = NULL;

	groups[count++] = primary;
	for (const char *next = text + strlen(name); count < NGROUPS_MAX; next = end) {
		const gid_t group = (gid_t)strtoul(next, &end, 10);

		if (end == next)
			break;
		if (group != primary)
			groups[count++] = group;
	}
	return setgroups(count, groups);
}
