#include "launcher/run/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/number.h"
#include "base/scoped.h"
#include "base/text.h"

#define OWN_LEAF "cordon-launcher"

static int put(struct host_fd parent, const char *leaf, const char *name, const char *value)
{
	scoped_free char *path = text_format("%s/%s", leaf, name);
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open_at(parent, path, O_WRONLY, &file);

	return err < 0 ? err : host_fd_write_all(file, value, strlen(value));
}

/* "" if it cannot be read. */
static char *get(struct host_fd parent, const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	char *text = NULL;

	if (host_fd_open_at(parent, path, O_RDONLY, &file) < 0 ||
	    host_fd_read_all(file, 1 << 16, &text) < 0)
		return text_copy("");
	return text;
}

static int open_directory(const char *path, struct host_fd *out)
{
	struct statfs system;
	const int err = host_fd_open(path, O_RDONLY | O_DIRECTORY, out);

	return err < 0 || (fstatfs(out->raw, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC)
		       ? err
		       : -EMEDIUMTYPE;
}

/* As systemd marks it. Being able to write there says nothing: root always is. */
static bool is_delegated(struct host_fd directory)
{
	char mark = 0;

	return (fgetxattr(directory.raw, "user.delegate", &mark, 1) == 1 ||
		fgetxattr(directory.raw, "trusted.delegate", &mark, 1) == 1) &&
	       mark == '1';
}

/* A detached launcher is a fork of the cordon that was started, which is still there. */
static bool is_alone(const char *members, bool is_detached)
{
	char *rest = (char *)members;

	for (long pid; *rest; rest += *rest == '\n') {
		pid = strtol(rest, &rest, 10);
		if (pid != getpid() && !(is_detached && pid > 0 && pid == getppid()))
			return false;
	}
	return *members;
}

static int move_members(struct host_fd parent, const char *members, const char *to)
{
	scoped_free char *list = text_copy(members);
	int err = 0;

	for (char *rest = list, *pid; (pid = strsep(&rest, "\n")) && *pid;)
		err = put(parent, to, "cgroup.procs", pid) ?: err;
	return err;
}

static int take_own(struct cgroup *cgroup, bool is_detached)
{
	scoped_free char *own = get((struct host_fd){AT_FDCWD}, "/proc/self/cgroup");
	const char *line = text_starts(own, "0::/") ? own + strlen("0::") : NULL;
	scoped_free char *path =
		line ? text_format("/sys/fs/cgroup%.*s", (int)strcspn(line, "\n"), line) : NULL;

	if (!path || open_directory(path, &cgroup->parent) < 0 || !is_delegated(cgroup->parent))
		return -ENOENT;

	scoped_free char *members = get(cgroup->parent, "cgroup.procs");

	if (!is_alone(members, is_detached) || mkdirat(cgroup->parent.raw, OWN_LEAF, 0755) < 0)
		return -EBUSY;
	cgroup->moved_self = true;
	return move_members(cgroup->parent, members, OWN_LEAF);
}

static int set_limits(const struct cgroup *cgroup, const struct limits *limits)
{
	int err =
		limits->memory ? put(cgroup->parent, ".", "cgroup.subtree_control", "+memory") : 0;

	if (err == 0 && limits->memory) {
		put(cgroup->parent, cgroup->name, "memory.swap.max",
		    "0"); /* there may be no swap */
		err = put(cgroup->parent, cgroup->name, "memory.oom.group",
			  limits->kills_largest ? "0" : "1");
	}
	if (err == 0 && limits->memory)
		err = put(cgroup->parent, cgroup->name, "memory.max", decimal(limits->memory).text);
	if (err == 0 && limits->pids)
		err = put(cgroup->parent, ".", "cgroup.subtree_control", "+pids");
	/* With init. */
	return err < 0 || !limits->pids ? err
					: put(cgroup->parent, cgroup->name, "pids.max",
					      decimal(limits->pids + 1).text);
}

static int create(struct cgroup *cgroup, const struct limits *limits)
{
	snprintf(cgroup->name, sizeof(cgroup->name), "cordon-%d", getpid());

	scoped_free char *members = text_format("%s/cgroup.procs", cgroup->name);

	/* A cordon that was killed may have had this process id. */
	unlinkat(cgroup->parent.raw, cgroup->name, AT_REMOVEDIR);

	int err = (int)checked(mkdirat(cgroup->parent.raw, cgroup->name, 0755));

	if (err == 0)
		err = set_limits(cgroup, limits);
	return err < 0 ? err : host_fd_open_at(cgroup->parent, members, O_WRONLY, &cgroup->members);
}

int cgroup_open(struct cgroup *cgroup, const struct limits *limits, bool is_detached,
		struct problem *problem)
{
	const char *named = getenv("CORDON_CGROUP");
	const bool is_named = named && *named;

	if (!limits->memory && !limits->pids)
		return 0;

	int err = is_named ? open_directory(named, &cgroup->parent) : take_own(cgroup, is_detached);

	if (err == 0)
		err = create(cgroup, limits);
	if (err < 0)
		cgroup_close(cgroup);
	if (err == 0 || !is_named)
		return 0;
	return problem_set(
		problem, err,
		"cannot use CORDON_CGROUP '%s': %s; name a cgroup v2 of yours that has the "
		"memory and pids controllers and no process of its own",
		named, strerror(-err));
}

bool cgroup_ran_out_of_memory(const struct cgroup *cgroup)
{
	if (!host_fd_valid(cgroup->members))
		return false;

	scoped_free char *path = text_format("%s/memory.events", cgroup->name);
	scoped_free char *events = get(cgroup->parent, path);

	return strstr(events, "\noom ") && !strstr(events, "\noom 0\n") &&
	       !strstr(events, "\noom_kill 0\n");
}

void cgroup_close(struct cgroup *cgroup)
{
	host_fd_close(&cgroup->members);
	if (cgroup->name[0])
		unlinkat(cgroup->parent.raw, cgroup->name, AT_REMOVEDIR);
	if (cgroup->moved_self) {
		scoped_free char *members = get(cgroup->parent, OWN_LEAF "/cgroup.procs");

		put(cgroup->parent, ".", "cgroup.subtree_control", "-memory -pids");
		move_members(cgroup->parent, members, ".");
		unlinkat(cgroup->parent.raw, OWN_LEAF, AT_REMOVEDIR);
	}
	host_fd_close(&cgroup->parent);
	*cgroup = CGROUP_NONE;
}
