#include "review/sha256_store.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <git2/sys/odb_backend.h>
#if __has_include(<git2/sys/errors.h>) /* since libgit2 1.8 */
#include <git2/sys/errors.h>
#endif
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/vector.h"
#include "review/pack.h"

enum {
	LONGEST_HEADER = 32 /* "TYPE SIZE" and a NUL */
};

struct open_pack {
	struct wire_reader data;
	struct wire_reader index;
	struct pack *pack;
};

struct store {
	git_odb_backend backend;
	struct short_ids *ids;
	char *directory;
	struct text_list index_paths;
	VECTOR(struct open_pack) packs;
};

static int map_path(const char *path, struct wire_reader *out)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open(path, O_RDONLY | O_NONBLOCK, &file);

	return err < 0 ? err : mapping_open(file, out);
}

static void close_pack(struct open_pack *open)
{
	pack_close(open->pack);
	mapping_close(&open->data);
	mapping_close(&open->index);
}

static void add_pack(struct store *store, const char *index_path)
{
	scoped_free char *path =
		text_format("%.*spack", (int)(strlen(index_path) - strlen("idx")), index_path);
	struct open_pack open = {0};

	if (map_path(path, &open.data) == 0 && map_path(index_path, &open.index) == 0)
		open.pack = pack_open(open.data, open.index);
	if (open.pack && vector_push(&store->packs, open))
		text_list_add(&store->index_paths, text_copy(index_path));
	else
		close_pack(&open);
}

/* The host may have packed an object meanwhile. */
static int refresh(git_odb_backend *backend)
{
	struct store *store = (struct store *)backend;
	scoped_free char *path = path_join(store->directory, "pack");
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};

	if (host_fd_open(path, O_RDONLY | O_DIRECTORY, &directory) == 0)
		directory_list(directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *index = path_join(path, names.items[i]);

		if (fnmatch("*.idx", index, 0) == 0 && !text_list_has(&store->index_paths, index))
			add_pack(store, index);
	}
	return 0;
}

/* The caller frees it. NULL if there is none. */
static char *find_loose(const struct store *store, const struct full_id *id)
{
	const struct id_text name = full_id_text(SHA256_SIZE, id);
	scoped_free char *path =
		text_format("%s/%.2s/%s", store->directory, name.text, name.text + 2);

	return access(path, F_OK) == 0 ? move_pointer(&path) : NULL;
}

/* Returns the size of the header, or 0. */
static size_t read_loose_header(struct wire_reader file, struct stored_object *out)
{
	uint8_t bytes[LONGEST_HEADER];
	struct wire_reader start = bytes_inflate_start(file, bytes, sizeof(bytes));
	scoped_free char *type = bytes_text(bytes_get_until(&start, ' '));
	scoped_free char *size = bytes_text(bytes_get_until(&start, '\0'));

	*out = (struct stored_object){git_object_string2type(type), strtoull(size, NULL, 10), NULL};
	return !start.failed && git_object_typeisloose(out->type) && out->size < SIZE_MAX / 2
		       ? (size_t)(start.next - bytes)
		       : 0;
}

static bool read_loose(const char *path, bool wants_content, struct stored_object *out)
{
	scoped_mapping file = {0};
	const size_t header = map_path(path, &file) == 0 ? read_loose_header(file, out) : 0;

	if (!header || !wants_content)
		return header > 0;

	scoped_free uint8_t *bytes = malloc(header + out->size);
	struct wire_reader in = file;

	if (!bytes || !bytes_inflate(&in, bytes, header + out->size))
		return false;
	memmove(bytes, bytes + header, out->size);
	out->content = move_pointer(&bytes);
	return true;
}

static int damaged(void)
{
	git_error_set_str(GIT_ERROR_ODB, "an object is damaged, or too large");
	return GIT_ERROR;
}

static int read_stored(const struct store *store, const struct full_id *id, bool wants_content,
		       struct stored_object *out)
{
	vector_for_each(open, &store->packs) {
		const uint64_t offset = pack_find(open->pack, id);

		if (offset)
			return (wants_content ? pack_read : pack_read_header)(open->pack, offset,
									      out)
				       ? 0
				       : damaged();
	}

	scoped_free char *path = find_loose(store, id);

	if (!path)
		return GIT_ENOTFOUND;
	return read_loose(path, wants_content, out) ? 0 : damaged();
}

static int read_object(void **data, size_t *size, git_object_t *type, git_odb_backend *backend,
		       const git_oid *short_id)
{
	const struct store *store = (struct store *)backend;
	const struct full_id id = short_ids_expand(store->ids, short_id);
	struct stored_object object = {0};
	int result = read_stored(store, &id, true, &object);
	scoped_free uint8_t *content = object.content;
	scoped_writer shortened = {0};

	if (result < 0)
		return result;

	const struct full_id found = full_id_of_object(
		SHA256_SIZE, git_object_type2string(object.type), content, object.size);

	if (!full_id_equal(&found, &id) ||
	    !short_ids_shorten_object(store->ids, object.type,
				      (struct wire_reader){content, object.size, false},
				      &shortened))
		return damaged();
	wire_put_u8(&shortened, 0); /* libgit2's parsers count on it */
	*data = shortened.failed ? NULL : git_odb_backend_data_alloc(backend, shortened.size);
	if (!*data)
		return damaged();
	memcpy(*data, shortened.data, shortened.size);
	*size = shortened.size - 1;
	*type = object.type;
	return 0;
}

/* The size is that of the stored object, which is exact for a blob and else a bound. */
static int read_header(size_t *size, git_object_t *type, git_odb_backend *backend,
		       const git_oid *short_id)
{
	const struct store *store = (struct store *)backend;
	const struct full_id id = short_ids_expand(store->ids, short_id);
	struct stored_object object = {0};
	int result = read_stored(store, &id, false, &object);

	if (result == 0) {
		*size = object.size;
		*type = object.type;
	}
	return result;
}

static int exists(git_odb_backend *backend, const git_oid *short_id)
{
	const struct store *store = (struct store *)backend;
	const struct full_id id = short_ids_expand(store->ids, short_id);

	vector_for_each(open, &store->packs) {
		if (pack_find(open->pack, &id))
			return true;
	}

	scoped_free char *path = find_loose(store, &id);

	return path != NULL;
}

static void free_store(git_odb_backend *backend)
{
	struct store *store = (struct store *)backend;

	vector_for_each(open, &store->packs)
		close_pack(open);
	free(store->packs.items);
	free(store->directory);
	text_list_free(&store->index_paths);
	free(store);
}

int sha256_store_add(git_odb *odb, const char *directory, struct short_ids *ids)
{
	struct store *store = must_have(malloc(sizeof(*store)));

	*store = (struct store){
		.backend = {GIT_ODB_BACKEND_VERSION, .read = read_object,
			    .read_header = read_header, .exists = exists, .refresh = refresh,
			    .free = free_store},
		.ids = ids,
		.directory = text_copy(directory),
	};
	refresh(&store->backend);

	int result = git_odb_add_alternate(odb, &store->backend, 1);

	if (result < 0)
		free_store(&store->backend);
	return result;
}
