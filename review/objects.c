#include "review/objects.h"

#include <fnmatch.h>
#include <git2/sys/odb_backend.h>
#if __has_include(<git2/sys/errors.h>) /* since libgit2 1.8 */
#include <git2/sys/errors.h>
#endif
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/progress.h"
#include "review/checkout.h"
#include "review/index_file.h"
#include "review/lfs.h"
#include "review/risk.h"
#include "review/sha256_store.h"
#include "review/verify.h"
#include "state/worktree.h"

#define GIT_MEMORY_LIMIT ((rlim_t)4 << 30)

/* As in Git, packs are searched first. */
enum {
	LOOSE_PRIORITY = 1,
	PACK_PRIORITY,
};

static const char forged[] = "it is not the Git object that its name says";

struct admission {
	struct review *review;
	struct objects *objects;
	const char *workspace;
};

void objects_limit_memory(void)
{
#ifndef CORDON_SANITIZED
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > GIT_MEMORY_LIMIT) {
		limit.rlim_cur = GIT_MEMORY_LIMIT;
		setrlimit(RLIMIT_DATA, &limit);
	}
#endif
}

bool objects_is_id(const char *text)
{
	struct full_id id;

	return full_id_parse(SHA1_SIZE, text, &id) || full_id_parse(SHA256_SIZE, text, &id);
}

bool objects_parse_id(struct objects *objects, const char *text, git_oid *out)
{
	struct full_id id;

	if (!full_id_parse(objects->format.id_size, text, &id))
		return false;
	*out = short_ids_shorten(objects->ids, &id);
	return true;
}

struct id_text objects_id_text(const struct objects *objects, const git_oid *id)
{
	const struct full_id full = short_ids_expand(objects->ids, id);

	return full_id_text(objects->format.id_size, &full);
}

bool objects_hash_blob(struct objects *objects, const void *data, size_t size, git_oid *out)
{
	if (!objects->ids)
		return git_odb_hash(out, data, size, GIT_OBJECT_BLOB) == 0;

	const struct full_id id = full_id_of_object(SHA256_SIZE, "blob", data, size);

	*out = short_ids_shorten(objects->ids, &id);
	return true;
}

/* git_odb_exists() would list the host's packs again for each object that it does not find. */
bool objects_on_host(const struct objects *objects, const git_oid *id)
{
	git_odb_backend *backend;

	for (size_t i = 0; i < git_odb_num_backends(objects->host); i++) {
		if (git_odb_get_backend(&backend, objects->host, i) == 0 &&
		    backend->exists(backend, id) == 1)
			return true;
	}
	return false;
}

static int link_into_workspace(struct admission *admission, const struct delta *delta)
{
	scoped_free char *directory = path_join(admission->workspace, delta->parent->name);
	scoped_free char *link = path_join(directory, delta->name);
	scoped_free char *content = merged_content_path(&admission->review->merged, &delta->guest);

	if (mkdir(directory, 0700) < 0 && errno != EEXIST)
		return last_error();
	return (int)checked(symlink(content, link));
}

static int admit_loose(struct admission *admission, struct delta *delta)
{
	scoped_free char *id = text_format("%s%s", delta->parent->name, delta->name);
	scoped_fd file = HOST_FD_NONE;
	git_oid oid;

	if (strlen(delta->parent->name) != 2 ||
	    delta->parent->parent->parent != delta->repository ||
	    !objects_parse_id(admission->objects, id, &oid) ||
	    objects_on_host(admission->objects, &oid)) {
		delta->fate = FATE_DROP;
		return 0;
	}

	int err = merged_open(&admission->review->merged, &delta->guest, &file);

	if (err == 0)
		err = verify_loose_object(file, id);
	return err < 0 ? err : link_into_workspace(admission, delta);
}

static bool is_new_file(const struct delta *delta)
{
	return delta && !delta->host.mode && S_ISREG(delta->guest.mode) && delta_is_gits(delta);
}

static struct delta *pack_file(struct review *review, const struct delta *delta, const char *suffix)
{
	int stem = (int)(strrchr(delta->path, '.') - delta->path);
	scoped_free char *path = text_format("%.*s.%s", stem, delta->path, suffix);

	return delta_find(review, path);
}

static int admit_sha256_pack(struct admission *admission, const struct delta *pack,
			     const struct delta *index, struct host_fd pack_fd,
			     struct host_fd index_fd)
{
	int err = verify_sha256_pack(pack_fd, index_fd);

	if (err == 0)
		err = link_into_workspace(admission, pack);
	return err < 0 ? err : link_into_workspace(admission, index);
}

/* A pack and its index come together: an index alone could misname what the host's pack holds. */
static int admit_packed(struct admission *admission, struct delta *delta)
{
	struct review *review = admission->review;
	const struct delta *pack = pack_file(review, delta, "pack");
	const struct delta *index = pack_file(review, delta, "idx");
	scoped_free char *directory = path_join(admission->workspace, "pack");
	scoped_fd pack_fd = HOST_FD_NONE;
	scoped_fd index_fd = HOST_FD_NONE;

	if (!is_new_file(pack) || !is_new_file(index))
		delta->fate = FATE_DROP;
	if (delta->fate == FATE_DROP || delta != pack)
		return 0;

	int err = merged_open(&review->merged, &pack->guest, &pack_fd);

	if (err == 0)
		err = merged_open(&review->merged, &index->guest, &index_fd);
	if (err == 0 && admission->objects->ids)
		return admit_sha256_pack(admission, pack, index, pack_fd, index_fd);
	if (err == 0 && mkdir(directory, 0700) < 0 && errno != EEXIST)
		err = last_error();
	return err < 0 ? err : verify_pack(pack_fd, index_fd, directory);
}

static int admit_new(struct admission *admission, struct delta *delta)
{
	struct merged_tree *merged = &admission->review->merged;
	const char *inside = path_relative(delta->path, delta->repository->path);

	if (text_starts(inside, "lfs/"))
		return lfs_verify(merged, delta);
	if (delta->parent == delta->repository)
		return index_file_is_shared(merged, &delta->guest, delta->name,
					    admission->objects->format.id_size)
			       ? 0
			       : -EBADMSG;
	return text_starts(inside, "objects/pack/") ? admit_packed(admission, delta)
						    : admit_loose(admission, delta);
}

static int admit(struct admission *admission, struct delta *delta)
{
	if (!is_new_file(delta)) {
		delta->fate = FATE_DROP;
		return 0;
	}

	int err = admit_new(admission, delta);

	if (err == -EBADMSG)
		delta->refusal = forged;
	else if (err < 0)
		return review_fail(admission->review, err, "check", delta->label);
	return 0;
}

bool objects_include(const struct delta *repository, const struct delta *delta)
{
	const struct delta *git_dir = delta->repository;

	return delta->role == ROLE_OBJECT &&
	       (git_dir == repository ||
		(delta->parent == git_dir && git_dir->parent->parent == repository &&
		 text_equal(git_dir->parent->name, "worktrees")));
}

static bool has_promisor_pack(struct review *review, const char *objects)
{
	scoped_free char *packs = path_join(objects, "pack");
	scoped_list names = {0};

	walker_list(&review->merged.walker, packs, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (fnmatch("*.promisor", names.items[i], 0) == 0)
			return true;
	}
	return false;
}

static int library_failure(struct review *review, const char *path)
{
	const git_error *error = git_error_last();

	return problem_set(
		review->problem, -EIO,
		"cannot read the Git objects in '%s': %s; apply the rest with --exclude .git", path,
		error ? error->message : "libgit2 failed");
}

static void start(struct objects *objects, struct git_format format)
{
	git_library_start();
	objects->format = format;
	objects->ids = format.id_size == SHA256_SIZE ? short_ids_new() : NULL;
	if (git_odb_new(&objects->host) < 0 || git_odb_new(&objects->all) < 0 ||
	    git_repository_wrap_odb(&objects->graph, objects->all) < 0)
		must_have(NULL);
}

static int add_backend(git_odb *odb, git_odb_backend *backend, int priority)
{
	const int result = git_odb_add_alternate(odb, backend, priority);

	if (result < 0)
		backend->free(backend);
	return result;
}

/* git_odb_add_disk_alternate() would follow alternates by rules of its own. */
static int add_directory(struct objects *objects, git_odb *odb, const char *path)
{
	git_odb_backend *backend;

	if (objects->ids)
		return sha256_store_add(odb, path, objects->ids);
	if (git_odb_backend_loose(&backend, path, -1, false, 0, 0) < 0 ||
	    add_backend(odb, backend, LOOSE_PRIORITY) < 0 ||
	    git_odb_backend_pack(&backend, path) < 0)
		return GIT_ERROR;
	return add_backend(odb, backend, PACK_PRIORITY);
}

static int find_alternates(struct objects *objects, const char *git_dir)
{
	if (worktree_list_alternates(git_dir, &objects->alternates))
		return 0;

	scoped_free char *cause =
		text_format("it borrows from more than %d other repositories", MOST_ALTERNATES);

	git_error_set_str(GIT_ERROR_ODB, cause);
	return GIT_ERROR;
}

static int add_hosts(struct objects *objects, git_odb *odb, const char *git_dir)
{
	scoped_free char *own = path_join(git_dir, "objects");
	int result = add_directory(objects, odb, own);

	for (size_t i = 0; i < objects->alternates.count && result == 0; i++)
		result = add_directory(objects, odb, objects->alternates.items[i]);
	return result;
}

bool objects_open_hosts(const char *git_dir, struct objects *out)
{
	start(out, git_format_on_host(git_dir));
	return out->format.id_size && find_alternates(out, git_dir) == 0 &&
	       add_hosts(out, out->all, git_dir) == 0;
}

/* Only a repository that is new has the guest's, and its configuration is risky like any other. */
static struct git_format settle_format(struct review *review, struct delta *repository)
{
	const struct git_format guests = git_format_read(&review->merged, &repository->guest);

	if (!S_ISDIR(repository->host.mode))
		return guests.id_size ? guests : (struct git_format){.id_size = SHA1_SIZE};

	const struct git_format hosts = git_format_on_host(repository->path);
	scoped_free char *path = path_join(repository->path, "config");
	const struct delta *config = delta_find(review, path);

	if (config && config->differs && guests.id_size &&
	    (guests.id_size != hosts.id_size || guests.has_reftable != hosts.has_reftable)) {
		repository->refusal =
			"the sandbox has changed how it stores its objects or its refs";
		repository->fate = FATE_APPLY;
	}
	return hosts;
}

static int open_hosts(struct review *review, struct delta *repository, const char *workspace,
		      struct objects *out)
{
	start(out, settle_format(review, repository));
	out->merged = &review->merged;
	out->workspace = workspace;
	if (!out->format.id_size)
		return problem_set(
			review->problem, -ENOTSUP,
			"cannot check the repository '%s': its configuration is damaged, or "
			"has an extension that cordon does not know; apply the rest with "
			"--exclude .git",
			repository->path);
	if (S_ISDIR(repository->host.mode) && (find_alternates(out, repository->path) < 0 ||
					       add_hosts(out, out->host, repository->path) < 0))
		return library_failure(review, repository->path);
	return 0;
}

static int open_all(struct review *review, const struct delta *repository, struct objects *out)
{
	scoped_free char *host = path_join(repository->path, "objects");
	scoped_merged_file shallow = {0};

	if (add_directory(out, out->all, out->workspace) < 0 ||
	    (S_ISDIR(repository->host.mode) && add_hosts(out, out->all, repository->path) < 0))
		return library_failure(review, repository->path);
	merged_child(&review->merged, &repository->guest, "shallow", &shallow);
	out->may_lack_parents = shallow.mode != 0;
	out->may_lack_any = has_promisor_pack(review, host);
	out->complete.seed = review->merged.layer->seed;
	return 0;
}

int objects_admit(struct review *review, struct delta *repository, const char *workspace,
		  struct objects *out)
{
	struct admission admission = {review, out, workspace};
	scoped_progress progress = progress_begin("checking Git objects", repository->end);
	int err = open_hosts(review, repository, workspace, out);

	for_each_delta_below(delta, review, repository) {
		bool is_due = delta->fate == FATE_APPLY && objects_include(repository, delta) &&
			      !S_ISDIR(delta->guest.mode);

		if (err == 0 && is_due && !delta->risk)
			err = admit(&admission, delta);
		progress_show(&progress, delta->index);
	}
	return err < 0 ? err : open_all(review, repository, out);
}

/* By its path, since the files of a new submodule have no roles. */
static bool may_borrow(struct objects *objects, const struct delta *repository,
		       const struct delta *delta)
{
	git_oid oid;

	if (delta->host.mode || !S_ISREG(delta->guest.mode) || delta->guest.withheld ||
	    delta->parent == repository || delta->parent->parent->parent != repository ||
	    !text_equal(delta->parent->parent->name, "objects") ||
	    role_in_repository(path_relative(delta->path, repository->path), false) != ROLE_OBJECT)
		return false;

	scoped_free char *id = text_format("%s%s", delta->parent->name, delta->name);

	return !objects_parse_id(objects, id, &oid) || !objects_on_host(objects, &oid);
}

int objects_borrow(struct review *review, struct delta *repository, const char *workspace,
		   struct objects *out)
{
	struct admission admission = {review, out, workspace};
	int err = open_hosts(review, repository, workspace, out);

	if (err < 0)
		return err;
	objects_limit_memory();
	for_each_delta_below(delta, review, repository) {
		if (may_borrow(out, repository, delta) &&
		    (err = link_into_workspace(&admission, delta)) < 0)
			return review_fail(review, err, "write in", workspace);
	}
	return open_all(review, repository, out);
}

void objects_close(struct objects *objects)
{
	git_repository_free(objects->graph);
	git_odb_free(objects->all);
	git_odb_free(objects->host);
	short_ids_free(objects->ids);
	text_list_free(&objects->alternates);
	id_map_free(&objects->complete);
	git_files_free(&objects->written);
}
