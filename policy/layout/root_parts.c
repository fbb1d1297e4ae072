/*
 * With --root, what the scripts of packages need of the host's system and a sandbox hides. Nothing
 * here is read from a hidden file: each stand-in is empty, or is made from what every user may
 * read.
 */
#include <string.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "base/wire.h"
#include "policy/layout/builder.h"

/* Each gets an empty stand-in if the host has it, and not every user may read it. */
static const char *const emptied[] = {
	"/etc/.pwd.lock",
	"/etc/credstore",
	"/etc/credstore.encrypted",
	"/etc/group-",
	"/etc/gshadow-",
	"/etc/passwd-",
	"/etc/polkit-1/rules.d",
	"/etc/security/opasswd",
	"/etc/shadow-",
	"/etc/ssl/private",
	"/etc/subgid-",
	"/etc/subuid-",
	"/var/lib/dpkg/lock",
	"/var/lib/dpkg/lock-frontend",
	"/var/lib/dpkg/triggers/Lock",
};

/* Packages count on these. Each is made if the host has it and the sandbox shows nothing there. */
static const char *const directories[] = {
	"/home",
	"/media",
	"/mnt",
	"/root",
	"/srv",
	"/var/backups",
	"/var/cache/apt",
	"/var/cache/debconf",
	"/var/cache/ldconfig",
	"/var/lib/misc",
	"/var/lib/pam",
	"/var/lib/sudo",
	"/var/lib/systemd",
	"/var/lib/ucf",
	"/var/local",
	"/var/log/apt",
	"/var/opt",
};

static const char sudoers[] =
	"Defaults secure_path=\"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\"\n"
	"root ALL=(ALL:ALL) ALL\n"
	"%sudo ALL=(ALL:ALL) ALL\n"
	"@includedir /etc/sudoers.d\n";

/* A part's path has no link in it. */
static bool find_on_host(const char *path, struct stat *status)
{
	scoped_resolution resolution = {0};

	return lstat(path, status) == 0 && path_resolve(path, &resolution) == 0 &&
	       text_equal(resolution.end, path);
}

static bool is_of_system(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);

	return there && there->kind == VIEW_SYSTEM && !layout_denying_rule(layout, path);
}

/* It keeps the host's mode and group, which every user can see. */
static void add_stand_in(struct layout *layout, const char *path, const struct stat *status,
			 const char *text)
{
	struct view_part *part =
		layout_add_part(layout, S_ISDIR(status->st_mode) ? VIEW_EMPTY : VIEW_FILE, path);

	/* Some systems give /etc/shadow no permission at all, which a part cannot say. */
	part->mode = (status->st_mode & (ACCESSPERMS | S_ISGID)) ?: S_IRUSR;
	part->group = status->st_gid;
	part->is_removable = part->kind == VIEW_EMPTY;
	part->text = part->kind == VIEW_FILE ? text_copy(text) : NULL;
}

static void cover_if_hidden(struct layout *layout, const char *path, const char *text)
{
	struct stat status;

	if (text && find_on_host(path, &status) && is_of_system(layout, path) &&
	    (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && !(status.st_mode & S_IROTH))
		add_stand_in(layout, path, &status, text);
}

/* Each account or group of `source` gets a line, with a password that nothing matches. */
static char *shadow_of(const struct layout *layout, const char *source, bool is_of_groups)
{
	scoped_free char *listed = layout_read_system_file(layout, source);
	scoped_writer text = {0};
	char *rest = NULL;

	if (!listed)
		return NULL;
	for (char *line = strtok_r(listed, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const int length = (int)strcspn(line, ":");

		if (!line[length] || strchr("#+-", line[0]))
			continue;
		if (is_of_groups)
			wire_print(&text, "%.*s:*:%s\n", length, line, strrchr(line, ':'));
		else
			wire_print(&text, "%.*s:*:::::::\n", length, line);
	}
	wire_put_u8(&text, '\0');
	return text_copy(must_have(text.failed ? NULL : text.data));
}

static bool is_missing(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);

	for (size_t i = 0; i < layout->count; i++) {
		if (path_within(layout->parts[i].path, path))
			return false;
	}
	return !there || there->kind == VIEW_EMPTY;
}

void layout_add_root_parts(struct layout *layout)
{
	if (layout->system_root)
		return;

	scoped_free char *shadow = shadow_of(layout, "/etc/passwd", false);
	scoped_free char *gshadow = shadow_of(layout, "/etc/group", true);
	struct stat status;

	cover_if_hidden(layout, "/etc/shadow", shadow);
	cover_if_hidden(layout, "/etc/gshadow", gshadow);
	cover_if_hidden(layout, "/etc/sudoers", sudoers);
	/* Every user may list it on some systems, but none may read its files. */
	if (find_on_host("/etc/sudoers.d", &status) && is_of_system(layout, "/etc/sudoers.d"))
		add_stand_in(layout, "/etc/sudoers.d", &status, "");
	for (size_t i = 0; i < ARRAY_LENGTH(emptied); i++)
		cover_if_hidden(layout, emptied[i], "");
	for (size_t i = 0; i < ARRAY_LENGTH(directories); i++) {
		if (find_on_host(directories[i], &status) && S_ISDIR(status.st_mode) &&
		    is_missing(layout, directories[i]))
			add_stand_in(layout, directories[i], &status, "");
	}
	layout_add_debconf(layout);
}

void layout_excuse_shadow(struct layout *layout)
{
	static const char path[] = "/etc/pam.d/common-account";
	static const char module[] = "\tpam_unix.so";
	scoped_free char *rules = is_of_system(layout, path) && !layout->system_root
					  ? layout_read_system_file(layout, path)
					  : NULL;
	const char *found = rules ? strstr(rules, module) : NULL;

	if (found)
		layout_add_etc_file(layout, "pam.d/common-account",
				    text_format("%.*s%s broken_shadow%s", (int)(found - rules),
						rules, module, found + strlen(module)));
}
