#include "review/objects.h"

#include <fnmatch.h>
#include <git2/sys/odb_backend.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/progress.h"
#include "review/checkout.h"
#include "review/risk.h"
#include "review/verify.h"

enum {
	SHA256_HEX_SIZE = 64
};

static const char forged[] = "it is not the Git object that its name says";

struct admission {
	struct review *review;
	struct objects *objects;
	const char *workspace;
};

bool objects_is_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return !text[length] && (length == GIT_OID_HEXSZ || length == SHA256_HEX_SIZE);
}

bool objects_parse_id(UNUSED struct objects *objects, const char *text, git_oid *out)
{
	return strlen(text) == GIT_OID_HEXSZ && git_oid_fromstr(out, text) == 0;
}

struct id_text objects_id_text(UNUSED const struct objects *objects, const git_oid *id)
{
	struct id_text text;

	git_oid_tostr(text.text, sizeof(text.text), id);
	return text;
}

bool objects_hash_blob(UNUSED struct objects *objects, const void *data, size_t size, git_oid *out)
{
	return git_odb_hash(out, data, size, GIT_OBJECT_BLOB) == 0;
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
	    delta->parent->parent->parent != delta->repository || !objects_is_id(id) ||
	    (objects_parse_id(admission->objects, id, &oid) &&
	     objects_on_host(admission->objects, &oid))) {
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
	if (strlen(pack->name) == strlen("pack-.pack") + SHA256_HEX_SIZE) {
		delta->risk = "a pack of SHA-256 objects cannot be checked";
		return 0;
	}

	int err = merged_open(&review->merged, &pack->guest, &pack_fd);

	if (err == 0)
		err = merged_open(&review->merged, &index->guest, &index_fd);
	if (err == 0 && mkdir(directory, 0700) < 0 && errno != EEXIST)
		err = last_error();
	return err < 0 ? err : verify_pack(pack_fd, index_fd, directory);
}

static int admit(struct admission *admission, struct delta *delta)
{
	if (!is_new_file(delta)) {
		delta->fate = FATE_DROP;
		return 0;
	}

	int err = text_starts(path_relative(delta->path, delta->repository->path), "objects/pack/")
			  ? admit_packed(admission, delta)
			  : admit_loose(admission, delta);

	if (err == -EBADMSG)
		delta->refusal = forged;
	else if (err < 0)
		return review_fail(admission->review, err, "check", delta->label);
	return 0;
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

static int open_hosts(struct review *review, const struct delta *repository, struct objects *out)
{
	scoped_free char *host = path_join(repository->path, "objects");

	git_library_start();
	out->format = (struct git_format){SHA1_SIZE, false};
	out->merged = &review->merged;
	if (git_odb_new(&out->host) < 0 ||
	    (S_ISDIR(repository->host.mode) && git_odb_add_disk_alternate(out->host, host) < 0))
		return library_failure(review, host);
	return 0;
}

static int open_all(struct review *review, const struct delta *repository, const char *workspace,
		    struct objects *out)
{
	scoped_free char *host = path_join(repository->path, "objects");
	scoped_merged_file shallow = {0};

	if (git_odb_open(&out->all, workspace) < 0 ||
	    (S_ISDIR(repository->host.mode) && git_odb_add_disk_alternate(out->all, host) < 0) ||
	    git_repository_wrap_odb(&out->graph, out->all) < 0)
		return library_failure(review, host);
	merged_child(&review->merged, &repository->guest, "shallow", &shallow);
	out->workspace = workspace;
	out->may_lack_parents = shallow.mode != 0;
	out->may_lack_any = has_promisor_pack(review, host);
	out->complete.seed = review->merged.layer->seed;
	return 0;
}

int objects_admit(struct review *review, const struct delta *repository, const char *workspace,
		  struct objects *out)
{
	struct admission admission = {review, out, workspace};
	scoped_progress progress = progress_begin("checking Git objects", repository->end);
	int err = open_hosts(review, repository, out);

	for_each_delta_below(delta, review, repository) {
		bool is_due = delta->fate == FATE_APPLY && delta->repository == repository &&
			      delta->role == ROLE_OBJECT && !S_ISDIR(delta->guest.mode);

		if (err == 0 && is_due && !delta->risk)
			err = admit(&admission, delta);
		progress_show(&progress, delta->index);
	}
	return err < 0 ? err : open_all(review, repository, workspace, out);
}

/* By its path, since the files of a new submodule have no roles. */
static bool may_borrow(struct objects *objects, const struct delta *repository,
		       const struct delta *delta)
{
	git_oid oid;

	if (delta->host.mode || !S_ISREG(delta->guest.mode) || delta->guest.withheld ||
	    delta->parent == repository || delta->parent->parent->parent != repository ||
	    role_in_repository(path_relative(delta->path, repository->path), false) != ROLE_OBJECT)
		return false;

	scoped_free char *id = text_format("%s%s", delta->parent->name, delta->name);

	return !objects_parse_id(objects, id, &oid) || !objects_on_host(objects, &oid);
}

int objects_borrow(struct review *review, const struct delta *repository, const char *workspace,
		   struct objects *out)
{
	struct admission admission = {review, out, workspace};
	int err = open_hosts(review, repository, out);

	if (err < 0)
		return err;
	for_each_delta_below(delta, review, repository) {
		if (may_borrow(out, repository, delta) &&
		    (err = link_into_workspace(&admission, delta)) < 0)
			return review_fail(review, err, "write in", workspace);
	}
	return open_all(review, repository, workspace, out);
}

void objects_close(struct objects *objects)
{
	git_repository_free(objects->graph);
	git_odb_free(objects->all);
	git_odb_free(objects->host);
	id_map_free(&objects->complete);
	git_files_free(&objects->written);
}
