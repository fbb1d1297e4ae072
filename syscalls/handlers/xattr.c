/* Extended attributes. Each call comes in three forms: by path, by link and by descriptor. */
#include <linux/limits.h>

#include "base/scoped.h"
#include "syscalls/handlers/path.h"

struct request {
	enum {
		GET,
		LIST,
		SET,
		REMOVE
	} operation;
	struct guest_ptr name;
	struct guest_ptr buffer;
	uint64_t size;
	unsigned flags;
};

/* A size of 0 asks how much room is needed. */
static long deliver(struct task *task, const struct request *request,
		    const struct wire_writer *data)
{
	if (request->size == 0)
		return (long)data->size;
	if (data->size > request->size)
		return -ERANGE;

	int err = guest_write(task, request->buffer, data->data, data->size);

	return err < 0 ? err : (long)data->size;
}

static long set(struct task *task, struct vfs_path path, const char *name,
		const struct request *request)
{
	if (request->size > XATTR_SIZE_MAX)
		return -E2BIG;

	scoped_free void *value = malloc(request->size + 1);
	int err = value ? guest_read(task, value, request->buffer, request->size) : -ENOMEM;

	if (err < 0)
		return err;
	return vfs_setxattr(&task->caller, path,
			    &(struct vfs_xattr){name, value, request->size, (int)request->flags});
}

static long serve(struct task *task, struct vfs_path path, struct request request)
{
	char name[XATTR_NAME_MAX + 1] = "";
	scoped_writer data = {0};
	int err = 0;

	if (request.operation != LIST) {
		err = guest_copy_string(task, request.name, name, sizeof(name));
		if (err == -ENAMETOOLONG || err == 0)
			return -ERANGE;
	}
	if (err < 0)
		return err;
	if (request.operation == SET)
		return set(task, path, name, &request);
	if (request.operation == REMOVE)
		return vfs_setxattr(&task->caller, path, &(struct vfs_xattr){.name = name});
	if (request.operation == GET)
		err = vfs_getxattr(&task->caller, path, name, &data);
	else
		err = vfs_listxattr(&task->caller, path, &data);
	return err < 0 ? err : deliver(task, &request, &data);
}

static long serve_named(struct task *task, struct guest_ptr path, unsigned flags,
			struct request request)
{
	struct named_file name;
	int err = name_file(task, CWD, path, flags, &name);

	return err < 0 ? err : serve(task, name.path, request);
}

#define THREE_FORMS(call, ...)                                                                \
	long sys_##call(struct task *task, const struct call##_args *args)                    \
	{                                                                                     \
		return serve_named(task, args->path, 0, (struct request){__VA_ARGS__});       \
	}                                                                                     \
	long sys_l##call(struct task *task, const struct l##call##_args *args)                \
	{                                                                                     \
		return serve_named(task, args->path, AT_SYMLINK_NOFOLLOW,                     \
				   (struct request){__VA_ARGS__});                            \
	}                                                                                     \
	long sys_f##call(struct task *task, const struct f##call##_args *args)                \
	{                                                                                     \
		return serve(task, descriptor_path(args->fd), (struct request){__VA_ARGS__}); \
	}

THREE_FORMS(getxattr, GET, args->name, args->value, args->size, 0)
THREE_FORMS(listxattr, LIST, {0}, args->names, args->size, 0)
THREE_FORMS(setxattr, SET, args->name, args->value, args->size, args->flags)
THREE_FORMS(removexattr, REMOVE, args->name, {0}, 0, 0)
