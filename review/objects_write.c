/* Takes the objects that libgit2 writes. */
#include <fcntl.h>
#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>
#if __has_include(<git2/sys/errors.h>) /* since libgit2 1.8 */
#include <git2/sys/errors.h>
#endif
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "review/objects.h"

enum {
	ABOVE_ALL_BACKENDS = 100
};

struct writer {
	git_odb_backend backend;
	struct objects *objects;
	git_odb_backend *memory; /* NULL for loose objects in the workspace */
};

/* With the header, and with full ids. */
static bool to_stored(struct objects *objects, git_object_t type, struct wire_reader content,
		      struct wire_writer *out)
{
	scoped_writer expanded = {0};

	if (objects->ids && type != GIT_OBJECT_BLOB && content.left > 0) {
		if (!short_ids_expand_object(objects->ids, type, content, &expanded))
			return false;
		content = (struct wire_reader){expanded.data, expanded.size, false};
	}
	wire_print(out, "%s %zu", git_object_type2string(type), content.left);
	wire_put_u8(out, 0);
	wire_put_raw(out, content.next, content.left);
	return !out->failed;
}

static int write_deflated(const char *path, const struct wire_writer *stored)
{
	scoped_writer bytes = {0};
	scoped_fd file = HOST_FD_NONE;

	bytes_deflate(&bytes, stored->data, stored->size);

	int err = bytes.failed ? -ENOMEM : host_fd_open(path, O_WRONLY | O_CREAT | O_EXCL, &file);

	return err < 0 ? err : host_fd_write_all(file, bytes.data, bytes.size);
}

static int write_loose(struct objects *objects, const git_oid *id, const struct wire_writer *stored)
{
	const struct id_text hex = objects_id_text(objects, id);
	scoped_free char *name = text_format("objects/%.2s/%s", hex.text, hex.text + 2);
	scoped_free char *path = path_join(objects->workspace, name + strlen("objects/"));
	scoped_free char *directory = path_parent(path);

	/* libgit2 holds the lock of `all` meanwhile, so that one cannot be asked. */
	if (objects_on_host(objects, id) || access(path, F_OK) == 0)
		return 0;

	int err = mkdir(directory, 0700) < 0 && errno != EEXIST ? last_error()
								: write_deflated(path, stored);

	if (err == 0)
		git_files_add(&objects->written, name, path);
	return err;
}

/*
 * libgit2 has put the content's SHA-1 in its caller's variable, and passes the address of that. To
 * correct it there is the only way in which a backend can name an object.
 */
static int write_object(git_odb_backend *backend, const git_oid *id, const void *data, size_t size,
			git_object_t type)
{
	const struct writer *writer = (struct writer *)backend;
	struct objects *objects = writer->objects;
	scoped_writer stored = {0};
	int err = to_stored(objects, type, (struct wire_reader){data, size, false}, &stored)
			  ? 0
			  : -EINVAL;

	if (err == 0 && objects->ids) {
		const struct full_id full = full_id_hash(SHA256_SIZE, stored.data, stored.size);

		*(git_oid *)id = short_ids_shorten(objects->ids, &full);
	}
	if (err == 0 && writer->memory)
		return writer->memory->write(writer->memory, id, data, size, type);
	if (err == 0)
		err = write_loose(objects, id, &stored);
	if (err < 0)
		git_error_set_str(GIT_ERROR_OS, strerror(-err));
	return err < 0 ? GIT_ERROR : 0;
}

static void free_writer(git_odb_backend *backend)
{
	free(backend);
}

static void add_writer(git_odb *odb, struct objects *objects, git_odb_backend *memory)
{
	struct writer *writer = must_have(malloc(sizeof(*writer)));

	*writer = (struct writer){
		{GIT_ODB_BACKEND_VERSION, .write = write_object, .free = free_writer},
		objects,
		memory};
	if (git_odb_add_backend(odb, &writer->backend, ABOVE_ALL_BACKENDS) < 0)
		must_have(NULL);
}

void objects_start_writing(struct objects *objects)
{
	git_odb_backend *backend;

	/* Else libgit2 would touch the host's file of an object that is written once more. */
	for (size_t i = 0; i < git_odb_num_backends(objects->all); i++) {
		git_odb_get_backend(&backend, objects->all, i);
		backend->freshen = NULL;
		backend->write = NULL;
		backend->writestream = NULL;
	}
	add_writer(objects->all, objects, NULL);
}

git_repository *objects_open_memory(struct objects *objects)
{
	git_repository *store = NULL;
	git_odb_backend *memory = NULL;
	git_odb *odb = NULL;

	/* What its objects refer to is elsewhere. */
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_OBJECT_CREATION, 0);
	if (git_odb_new(&odb) == 0 && git_mempack_new(&memory) == 0 &&
	    git_odb_add_backend(odb, memory, 1) == 0) {
		add_writer(odb, objects, memory);
		git_repository_wrap_odb(&store, odb);
	}
	git_odb_free(odb);
	return must_have(store);
}
