/* Takes the objects that libgit2 writes, and keeps them as loose ones in the workspace. */
#include <fcntl.h>
#include <git2/sys/odb_backend.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/path.h"
#include "review/objects.h"

enum {
	ABOVE_ALL_BACKENDS = 100
};

struct writer {
	git_odb_backend backend;
	struct objects *objects;
};

static int write_deflated(const char *path, const struct wire_writer *plain)
{
	uLongf size = compressBound(plain->size);
	scoped_free Bytef *bytes = malloc(size);
	scoped_fd file = HOST_FD_NONE;

	if (plain->failed || !bytes ||
	    compress2(bytes, &size, plain->data, plain->size, Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;

	int err = host_fd_open(path, O_WRONLY | O_CREAT | O_EXCL, &file);

	return err < 0 ? err : host_fd_write_all(file, bytes, size);
}

static int write_loose(struct objects *objects, const char *id, const struct wire_writer *plain)
{
	scoped_free char *name = text_format("objects/%.2s/%s", id, id + 2);
	scoped_free char *path = path_join(objects->workspace, name + strlen("objects/"));
	scoped_free char *directory = path_parent(path);
	int err = mkdir(directory, 0700) < 0 && errno != EEXIST ? last_error()
								: write_deflated(path, plain);

	if (err == 0)
		git_files_add(&objects->written, name, path);
	return err;
}

static int write_object(git_odb_backend *backend, const git_oid *id, const void *data, size_t size,
			git_object_t type)
{
	struct objects *objects = ((struct writer *)backend)->objects;
	scoped_writer plain = {0};

	wire_print(&plain, "%s %zu", git_object_type2string(type), size);
	wire_put_u8(&plain, 0);
	wire_put_raw(&plain, data, size);

	int err = write_loose(objects, objects_id_text(objects, id).text, &plain);

	if (err < 0)
		git_error_set_str(GIT_ERROR_OS, strerror(-err));
	return err < 0 ? GIT_ERROR : 0;
}

static void free_writer(git_odb_backend *backend)
{
	free(backend);
}

void objects_start_writing(struct objects *objects)
{
	struct writer *writer = must_have(malloc(sizeof(*writer)));
	git_odb_backend *backend;

	/* Else libgit2 would touch the host's file of an object that is written once more. */
	for (size_t i = 0; git_odb_get_backend(&backend, objects->all, i) == 0; i++) {
		backend->freshen = NULL;
		backend->write = NULL;
		backend->writestream = NULL;
	}
	*writer = (struct writer){
		{GIT_ODB_BACKEND_VERSION, .write = write_object, .free = free_writer}, objects};
	if (git_odb_add_backend(objects->all, &writer->backend, ABOVE_ALL_BACKENDS) < 0)
		must_have(NULL);
}
