#include "writer/attributes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/say.h"

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

/* A file of the host's. The f*xattr calls refuse O_PATH descriptors, so `link` names it. */
struct model {
	const char *path;
	struct host_fd pin;
	char *link;
	struct stat status;
	struct text_list names; /* of its extended attributes */
};

static void model_close(struct model *model)
{
	host_fd_close(&model->pin);
	free(model->link);
	text_list_free(&model->names);
}

#define scoped_model __attribute__((cleanup(model_close))) struct model

static bool model_open(struct walker *walker, const char *path, struct model *out)
{
	struct path_at at;

	*out = (struct model){.path = path, .pin = HOST_FD_NONE};
	if (walker_find(walker, path, &at) < 0 ||
	    host_fd_open_at(at.directory, at.name, O_PATH | O_NOFOLLOW, &out->pin) < 0 ||
	    fstat(out->pin.raw, &out->status) < 0 ||
	    !(S_ISREG(out->status.st_mode) || S_ISDIR(out->status.st_mode)))
		return false;
	out->link = text_format("/proc/self/fd/%d", out->pin.raw);
	if (listxattr(out->link, NULL, 0) <= 0)
		return true;

	scoped_free char *names = must_have(malloc(XATTR_LIST_MAX));
	ssize_t length = listxattr(out->link, names, XATTR_LIST_MAX);

	for (char *name = names; name - names < length; name += strlen(name) + 1)
		text_list_add(&out->names, text_copy(name));
	return true;
}

/* These grant rights to the old content, or vouch for it. Linux drops or renews them at a write. */
static bool belongs_to_content(const char *name)
{
	return text_equal(name, "security.capability") || text_equal(name, "security.ima") ||
	       text_equal(name, "security.evm");
}

static int copy_xattr(const struct model *model, const char *name, struct host_fd file)
{
	scoped_free char *value = must_have(malloc(XATTR_SIZE_MAX));
	ssize_t result = checked(getxattr(model->link, name, value, XATTR_SIZE_MAX));

	if (result >= 0)
		result = checked(fsetxattr(file.raw, name, value, (size_t)result, 0));
	if (!is_unsupported(result) && result != -EACCES)
		return result == -ENODATA ? 0 : (int)result;
	say("cannot keep the attribute %s of '%s': %s", name, model->path, strerror((int)-result));
	return 0;
}

static int settle_acl(const struct model *model, const char *name, struct host_fd file)
{
	if (text_list_has(&model->names, name))
		return copy_xattr(model, name, file);
	return fgetxattr(file.raw, name, NULL, 0) > 0 ? (int)checked(fremovexattr(file.raw, name))
						      : 0;
}

static void copy_owner(const struct model *model, struct host_fd file)
{
	const struct stat *wanted = &model->status;
	struct stat status;

	if (fchown(file.raw, wanted->st_uid, wanted->st_gid) < 0 &&
	    fchown(file.raw, (uid_t)-1, wanted->st_gid) < 0 && fstat(file.raw, &status) == 0 &&
	    status.st_gid != wanted->st_gid)
		say("cannot keep the group of '%s', since you are not in group %u", model->path,
		    wanted->st_gid);
}

int attributes_copy(struct walker *walker, const char *path, struct host_fd file)
{
	scoped_model model = {.pin = HOST_FD_NONE};
	int err = 0;

	if (!model_open(walker, path, &model))
		return 0;
	copy_owner(&model, file);
	for (size_t i = 0; i < model.names.count && err == 0; i++) {
		const char *name = model.names.items[i];

		if (!belongs_to_content(name) && !text_starts(name, "system.posix_acl_"))
			err = copy_xattr(&model, name, file);
	}
	if (err == 0 && S_ISDIR(model.status.st_mode))
		err = settle_acl(&model, DEFAULT_ACL, file);
	/* Last, because it sets the mode, which may forbid the others. */
	return err < 0 ? err : settle_acl(&model, ACCESS_ACL, file);
}

bool attributes_are_inherited(struct walker *walker, const char *directory)
{
	scoped_model model = {.pin = HOST_FD_NONE};

	if (!model_open(walker, directory, &model))
		return false;
	for (size_t i = 0; i < model.names.count; i++) {
		if (!text_starts(model.names.items[i], "user."))
			return true;
	}
	/* With the mount option `grpid`, the group is inherited without the bit. */
	return (model.status.st_mode & S_ISGID) || model.status.st_gid != getegid();
}

bool attributes_are_plain(struct walker *walker, const char *path)
{
	scoped_model model = {.pin = HOST_FD_NONE};

	return !model_open(walker, path, &model) ||
	       (model.names.count == 0 && !(model.status.st_mode & S_ISGID) &&
		model.status.st_uid == geteuid() && model.status.st_gid == getegid());
}

bool attributes_have_default_acl(struct walker *walker, const char *directory)
{
	scoped_model model = {.pin = HOST_FD_NONE};

	return model_open(walker, directory, &model) && text_list_has(&model.names, DEFAULT_ACL);
}

mode_t attributes_mode_under_acl(mode_t mode)
{
	const mode_t mask = umask(0);
	const mode_t widest = mode & S_IXUSR ? ACCESSPERMS : DEFFILEMODE;

	umask(mask);
	/* Under a umask that lets nobody else in, a private file may be so on purpose. */
	return (mode & ACCESSPERMS) == (widest & ~mask) && (mode & (S_IRWXG | S_IRWXO))
		       ? mode | widest
		       : mode;
}
