#include "base/account.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

static void take_entry(struct account *account, const struct passwd *entry)
{
	if (!account->name)
		account->name = text_copy(entry->pw_name);
	if (entry->pw_dir && entry->pw_dir[0] == '/')
		account->listed_home = text_copy(entry->pw_dir);
}

static bool find_in_file(struct account *account)
{
	FILE *file = fopen("/etc/passwd", "re");
	const uid_t uid = geteuid();

	if (!file)
		return false;

	const struct passwd *entry = fgetpwent(file);

	while (entry && entry->pw_uid != uid)
		entry = fgetpwent(file);
	if (entry)
		take_entry(account, entry);
	(void)fclose(file);
	return entry != NULL;
}

/* NSS may load libraries and ask a server. A $HOME named after the user is the listed one. */
static bool worth_asking_nss(const struct account *account)
{
	return !account->home || !account->name ||
	       !text_equal(strrchr(account->home, '/') + 1, account->name);
}

void account_find(struct account *out)
{
	const char *name = getenv("USER");
	const char *home = getenv("HOME");

	*out = (struct account){
		.name = name && *name ? text_copy(name) : NULL,
		.home = home && *home == '/' ? text_copy(home) : NULL,
	};
	if (!find_in_file(out) && worth_asking_nss(out)) {
		const struct passwd *entry = getpwuid(geteuid());

		if (entry)
			take_entry(out, entry);
	}
	if (!out->home && out->listed_home)
		out->home = text_copy(out->listed_home);
}

void account_free(struct account *account)
{
	text_replace(&account->name, NULL);
	text_replace(&account->home, NULL);
	text_replace(&account->listed_home, NULL);
}

static bool parse_uid(const char *text, uid_t *out)
{
	char *end = NULL;
	unsigned long long number = strtoull(text, &end, 10);

	/* To setresuid(2), the largest number means "leave it as it is". */
	if (!isdigit((unsigned char)*text) || *end || number >= UINT32_MAX)
		return false;
	*out = (uid_t)number;
	return true;
}

/* A number that is not listed gets the group of the same number, and no home. */
static int switch_to(uid_t uid, const struct passwd *entry)
{
	const gid_t gid = entry ? entry->pw_gid : uid;

	if (unsetenv("XDG_STATE_HOME") < 0 || unsetenv("HOME") < 0 || unsetenv("USER") < 0)
		return last_error();
	if (entry &&
	    (setenv("HOME", entry->pw_dir, 1) < 0 || setenv("USER", entry->pw_name, 1) < 0))
		return last_error();
	if ((entry ? initgroups(entry->pw_name, gid) : setgroups(0, NULL)) < 0)
		return last_error();
	if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return last_error();
	return 0;
}

int account_become(const char *user, struct problem *problem)
{
	const struct passwd *entry = getpwnam(user);
	uid_t uid = entry ? entry->pw_uid : 0;

	if (!entry && !parse_uid(user, &uid))
		return problem_set(problem, -ENOENT,
				   "--user '%s': no such user; give a login name or a number",
				   user);
	if (uid == geteuid())
		return 0;
	if (geteuid() != 0)
		return problem_set(problem, -EPERM,
				   "only root can use --user; drop it to run as yourself");

	int err = switch_to(uid, entry ? entry : getpwuid(uid));

	if (err < 0)
		return problem_set(problem, err,
				   "cannot become '%s': %s; --user needs CAP_SETUID and CAP_SETGID",
				   user, strerror(-err));
	return 0;
}
