#include "review/branch.h"

#include <errno.h>

#include "base/path.h"
#include "base/scoped.h"
#include "review/branch_tree.h"
#include "review/checkout.h"
#include "review/edit.h"
#include "review/request.h"

struct branch {
	struct review *review;
	struct checkout *checkout;
	struct objects objects;
	char *ref;
	char *id;
};

static void branch_free(struct branch *branch)
{
	objects_close(&branch->objects);
	checkout_close(branch->checkout);
	free(branch->ref);
	free(branch->id);
}

static git_signature *make_signature(const struct checkout *checkout)
{
	git_config *config = checkout_config(checkout);
	git_signature *signature = NULL;
	git_buf name = {0};
	git_buf email = {0};

	if (!config || git_config_get_string_buf(&name, config, "user.name") < 0 ||
	    git_config_get_string_buf(&email, config, "user.email") < 0 ||
	    git_signature_now(&signature, name.ptr, email.ptr) < 0)
		git_signature_now(&signature, "cordon", "cordon@localhost");
	git_buf_dispose(&name);
	git_buf_dispose(&email);
	git_config_free(config);
	return must_have(signature);
}

static int commit(struct branch *branch, git_index *index, const char *parent_id)
{
	struct objects *objects = &branch->objects;
	scoped_free char *message =
		text_format("Uncommitted changes of sandbox %s\n", branch->review->sandbox->name);
	git_signature *signature = make_signature(branch->checkout);
	git_commit *parent = NULL;
	git_tree *tree = NULL;
	git_oid id;
	const bool is_made =
		(!parent_id || (objects_parse_id(objects, parent_id, &id) &&
				git_commit_lookup(&parent, objects->graph, &id) == 0)) &&
		git_index_write_tree_to(&id, index, objects->graph) == 0 &&
		git_tree_lookup(&tree, objects->graph, &id) == 0 &&
		git_commit_create(&id, objects->graph, NULL, signature, signature, NULL, message,
				  tree, parent != NULL, (const git_commit *[]){parent}) == 0;

	if (is_made)
		branch->id = text_copy(objects_id_text(objects, &id).text);
	git_tree_free(tree);
	git_commit_free(parent);
	git_signature_free(signature);
	return is_made ? 0 : -EBADMSG;
}

static int check_name(struct branch *branch, const struct git_sides *sides, const char *name)
{
	scoped_free char *value = refs_value(&sides->refs[SIDE_HOST], branch->ref);

	if (!refs_is_name(branch->ref) || *name == '-' || text_equal(name, "HEAD"))
		return problem_set(
			branch->review->problem, -EINVAL,
			"'%s' cannot be the name of a branch; see git-check-ref-format(1)", name);
	if (value || refs_obstruct(&sides->refs[SIDE_HOST], branch->ref))
		return problem_set(
			branch->review->problem, -EEXIST,
			"the branch '%s' exists, or another is in its way; choose a new name",
			name);
	return 0;
}

static int find_tip(struct branch *branch, const struct delta *repository, const char *name)
{
	struct review *review = branch->review;
	const struct checkout *checkout = branch->checkout;
	scoped_free char *git_dir =
		path_below(checkout->git_dir, repository->path)
			? text_format("%s/", path_relative(checkout->git_dir, repository->path))
			: text_copy("");
	scoped_git_sides sides = {0};
	int err = git_sides_open(review, repository, &branch->objects, &sides);

	if (err == 0)
		err = check_name(branch, &sides, name);
	if (err < 0)
		return err;

	scoped_heads heads = git_sides_heads(&sides, git_dir);
	scoped_branch_tree tree = {.review = review, .objects = &branch->objects, .heads = &heads};

	git_sides_index(&sides, SIDE_GUEST, git_dir, &tree.staged);
	objects_start_writing(&branch->objects);
	err = branch_tree_make(&tree);
	if (err == 0 && tree.obstacles > 0)
		return STATUS_STOPPED;
	if (err == 0 && tree.has_changes)
		err = commit(branch, tree.index, tree.parent);
	else if (err == 0 && !same_or_none(heads.id[SIDE_GUEST], heads.id[SIDE_BASE]))
		branch->id = text_copy_optional(heads.id[SIDE_GUEST]);
	if (err != 0 && git_sides_lack_base(&sides)) {
		scoped_free char *loss =
			git_sides_describe_loss(&sides, review->sandbox->name, repository->label);

		return problem_set(review->problem, err, "%s", loss);
	}
	return err == 0 ? 0
			: problem_set(
				  review->problem, err,
				  "cannot make a commit of the changes in sandbox %s; commit them "
				  "in there, or apply them without --branch",
				  review->sandbox->name);
}

static int make_tip(struct branch *branch, const char *name)
{
	struct review *review = branch->review;
	char *path = branch->checkout->common_dir;
	scoped_free char *workspace = path_join(review->workspace, "branch.XXXXXX");
	scoped_merged_file guest = {0};
	struct delta untouched = {.path = path, .label = ".git", .host.mode = S_IFDIR};
	struct delta *repository = delta_find(review, path);
	int err = mkdtemp(workspace) ? merged_part(&review->merged, path, &guest) : last_error();

	if (err < 0)
		return review_fail(review, err, "read", path);
	untouched.guest = guest;
	repository = repository ? repository : &untouched;
	err = objects_borrow(review, repository, workspace, &branch->objects);
	if (err == 0)
		err = find_tip(branch, repository, name);
	return err != 0 ? err : edit_put_git_files(review, path, &branch->objects.written);
}

static void choose_objects(struct review *review, const struct delta *repository)
{
	for_each_delta_below(delta, review, repository) {
		if (delta->differs && delta->role == ROLE_OBJECT && S_ISREG(delta->guest.mode) &&
		    !delta->host.mode && delta->repository == repository)
			delta->fate = FATE_APPLY;
	}
}

int branch_prepare(struct review *review, const struct choice *choice, const char *name,
		   struct git_plan *plan)
{
	const char *target = review->sandbox->info.target;
	__attribute__((cleanup(branch_free))) struct branch branch = {
		review, target ? checkout_open(target) : NULL,
		.ref = text_format("refs/heads/%s", name)};

	if (!branch.checkout || !review_covers(review, branch.checkout->common_dir))
		return problem_set(review->problem, -EINVAL,
				   "--branch needs a target that is the top of a Git working tree; "
				   "apply sandbox %s without it",
				   review->sandbox->name);
	select_deltas(review, choice);

	int err = make_tip(&branch, name);

	if (err == 0)
		err = review_compare_again(review);
	if (err != 0)
		return err;
	plan->branch.repository =
		branch.id ? delta_find(review, branch.checkout->common_dir) : NULL;
	if (!plan->branch.repository)
		return 0;
	plan->branch.name = move_pointer(&branch.ref);
	plan->branch.value = move_pointer(&branch.id);
	choose_objects(review, plan->branch.repository);
	return 0;
}
