#include "supervisor/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vfs/vfs.h"

/* Debian 12's header ends at ABI 2, so the later rights are spelled out; see landlock(7). */
enum {
	FS_OF_ABI_1 = (1 << 13) - 1,
	FS_REFER = 1 << 13,
	FS_TRUNCATE = 1 << 14,
	FS_IOCTL_DEV = 1 << 15,
	NET_BIND_AND_CONNECT_TCP = 3,
	SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3,

	READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	USE_DEVICE = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | FS_IOCTL_DEV,
	USE_SCRATCH = READ | LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE |
		      LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR |
		      LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_REMOVE_FILE |
		      LANDLOCK_ACCESS_FS_REMOVE_DIR,
};

struct ruleset_attributes {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

struct ruleset {
	struct host_fd fd;
	uint64_t handled;
};

int supervisor_landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi > 0 ? (int)abi : 0;
}

/* It denies all that this ABI can deny. An older kernel takes the fields it lacks if they are 0. */
static int create_ruleset(int abi, struct ruleset *out)
{
	const struct ruleset_attributes attributes = {
		.files = FS_OF_ABI_1 | (abi >= 2 ? FS_REFER : 0) | (abi >= 3 ? FS_TRUNCATE : 0) |
			 (abi >= 5 ? FS_IOCTL_DEV : 0),
		.network = abi >= 4 ? NET_BIND_AND_CONNECT_TCP : 0,
		.scopes = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
	};

	out->handled = attributes.files;
	return host_fd_adopt(
		syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0), &out->fd);
}

static int allow(const struct ruleset *ruleset, struct host_fd place, uint64_t access)
{
	struct landlock_path_beneath_attr rule = {access & ruleset->handled, place.raw};
	struct stat status;

	if (fstat(place.raw, &status) < 0)
		return last_error();
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= ~(uint64_t)LANDLOCK_ACCESS_FS_READ_DIR;
	return (int)checked(syscall(SYS_landlock_add_rule, ruleset->fd.raw,
				    LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
}

/* What cannot be opened gets no rule, and so stays out of reach. */
static int allow_path(void *ruleset, const char *path, bool device)
{
	scoped_fd place = HOST_FD_NONE;

	if (host_fd_open(path, O_PATH, &place) < 0)
		return 0;
	return allow(ruleset, place, device ? USE_DEVICE : READ);
}

static int enforce(struct ruleset *ruleset, int err)
{
	if (err == 0)
		err = (int)checked(syscall(SYS_landlock_restrict_self, ruleset->fd.raw, 0));
	host_fd_close(&ruleset->fd);
	return err;
}

int landlock_confine_supervisor(const struct sandbox_plan *plan, int abi)
{
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	int err = create_ruleset(abi, &ruleset);

	for (size_t i = 0; i < plan->view.count && err == 0; i++) {
		const struct view_part *part = &plan->view.parts[i];

		if (part->kind != VIEW_EMPTY && part->kind != VIEW_LINK)
			err = allow_path(&ruleset,
					 part->kind == VIEW_HOME ? part->source : part->path,
					 false);
	}
	if (err == 0)
		err = vfs_each_kernel_path(allow_path, &ruleset);
	if (err == 0)
		err = allow(&ruleset, plan->scratch, USE_SCRATCH);
	return enforce(&ruleset, err);
}

/* The loader is a memfd, which Landlock does not govern, so no rule is needed to execute it. */
int landlock_confine_guests(int abi)
{
	struct ruleset ruleset = {HOST_FD_NONE, 0};

	return enforce(&ruleset, create_ruleset(abi, &ruleset));
}
