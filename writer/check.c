#include "writer/check.h"

#include <string.h>

#include "base/path.h"
#include "policy/risk/git_roles.h"
#include "policy/risk/risky_names.h"
#include "state/undo_history.h"
#include "writer/ref_tables.h"

#define LARGEST_NUMBER (UINT64_C(1) << 48)

struct checker {
	struct project *project;
	const struct plan *plan;
	struct walker walker;
	struct id_map takes;  /* by number, until their puts are found */
	struct id_map staged; /* the other steps that have a number */
};

static bool has_head(struct walker *walker, const char *path, size_t length)
{
	scoped_free char *head = text_format("%.*s/HEAD", (int)length, path);

	return S_ISREG(walker_mode(walker, head));
}

/* The length of the path of the outermost git directory that holds `path`, or 0. */
static size_t outer_git_dir(const struct write_site *site, const char *path)
{
	const bool is_in_target = site->target && path_within(path, site->target);

	/* Either of the two may lie inside the other. */
	if (site->repository && path_below(path, site->repository) &&
	    (!is_in_target || path_below(site->repository, site->target)))
		return strlen(site->repository);
	if (!is_in_target)
		return 0;

	const char *found = strstr(path + strlen(site->target) - !site->target[1], "/.git/");

	return found ? (size_t)(found - path) + strlen("/.git") : 0;
}

/* Inside another, only the host's own count: those of submodules and of linked worktrees. */
static size_t inner_git_dir(struct walker *walker, const char *path, size_t length)
{
	for (const char *slash = path + length; (slash = strchr(slash + 1, '/'));) {
		const char *inside = path + length;

		if ((text_starts(inside, "/modules/") || text_starts(inside, "/worktrees/")) &&
		    slash != strchr(inside + 1, '/') &&
		    has_head(walker, path, (size_t)(slash - path)))
			length = (size_t)(slash - path);
	}
	return length;
}

/* The end of `path` that lies in a git directory, or NULL. */
static const char *name_in_git_dir(const struct project *project, struct walker *walker,
				   const char *path)
{
	const size_t outer = outer_git_dir(&project->site, path);

	return outer ? path + inner_git_dir(walker, path, outer) + 1 : NULL;
}

void check_find_role(const struct project *project, struct walker *walker, struct step *step)
{
	const char *name = name_in_git_dir(project, walker, step->path);
	const bool is_directory = step->kind == STEP_DIRECTORY || S_ISDIR(step->expected.mode);
	const size_t length = name ? (size_t)(name - step->path) - 1 : 0;

	step->role = name ? (uint8_t)role_in_repository(name, is_directory) : ROLE_NONE;
	text_replace(&step->git_dir, name && has_head(walker, step->path, length)
					     ? must_have(strndup(step->path, length))
					     : NULL);
}

static bool is_allowed(const struct project *project, const char *path, bool is_directory)
{
	scoped_free char *label = project_label(project, path);

	return globs_cover(&project->allowed, label, is_directory);
}

/* `mode` is that of what arrives, or else of what leaves. */
static bool has_risky_name(const struct project *project, const struct step *step, mode_t mode)
{
	const struct write_grant *grant = &project->grant;

	if (is_allowed(project, step->path, S_ISDIR(mode)))
		return false;
	if (step->role)
		return step->role == ROLE_OTHER || S_ISLNK(mode);
	return !path_within(step->path, project->site.target) ||
	       risk_of_path(grant->risk_top, step->path, S_ISLNK(mode), grant->includes_ignored);
}

static int refuse_risky(struct project *project, const struct step *step)
{
	return project_refuse(project, step->path,
			      "it is risky, and --allow-risky does not name it");
}

/* A directory runs nothing, so only a new mode for one that is there counts. */
static int check_directory(struct checker *checker, const struct step *step)
{
	const mode_t mode = walker_mode(&checker->walker, step->path);

	return S_ISDIR(mode) && step->mode && ((step->mode ^ mode) & (ACCESSPERMS | S_ISVTX)) &&
			       has_risky_name(checker->project, step, mode)
		       ? refuse_risky(checker->project, step)
		       : 0;
}

static int check_departure(struct checker *checker, const struct step *step)
{
	const mode_t mode = walker_mode(&checker->walker, step->path);

	if (step->kind != STEP_TAKE && S_ISDIR(step->expected.mode))
		return 0; /* rmdir(2) takes only an empty one */
	if (step->kind == STEP_TAKE && S_ISDIR(mode))
		return project_refuse(checker->project, step->path, "it is a directory");
	/* To remove a link leads nothing anywhere. */
	return has_risky_name(checker->project, step, S_IFREG)
		       ? refuse_risky(checker->project, step)
		       : 0;
}

static bool is_cordons(const char *path)
{
	return strcasestr(path, "/" STAGE_PREFIX) || strcasestr(path, "/" KEPT_PREFIX);
}

static int check_fallback(struct checker *checker, const struct step *step)
{
	struct project *project = checker->project;
	const char *name = project_covers(project, step->fallback)
				   ? name_in_git_dir(project, &checker->walker, step->fallback)
				   : NULL;

	return name && text_starts(name, "refs/cordon/") && step->role != ROLE_NONE &&
			       role_in_repository(name, false) == ROLE_REF
		       ? 0
		       : project_refuse(project, step->fallback, "it is no ref of cordon's");
}

static int check_arrival(struct checker *checker, const struct step *step)
{
	struct project *project = checker->project;
	const bool allowed = is_allowed(project, step->path, false);
	const struct file_id key = {.inode = step->number};
	const struct step *take = id_map_get(&checker->takes, key);

	id_map_remove(&checker->takes, key);
	if (take ? step->source.mode || take->stage != step->stage
		 : !project_offers(project, &step->source, allowed))
		return project_refuse(project, step->path, "its content has no proper source");
	if (is_cordons(step->path))
		return project_refuse(project, step->path, "such names are cordon's own");
	return step->fallback && !ref_tables_is_rescue(checker->plan, step)
		       ? check_fallback(checker, step)
		       : 0;
}

static bool names_only_project(const struct project *project, const struct step *step)
{
	const char *const paths[] = {step->path, step->twin, step->model_file,
				     step->model_directory};

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		if (paths[i] && !project_covers(project, paths[i]))
			return false;
	}
	return true;
}

static bool is_top(const struct write_site *site, const char *path)
{
	return text_equal(path, site->target) ||
	       (site->repository && text_equal(path, site->repository));
}

static bool claim_number(struct checker *checker, struct step *step)
{
	struct id_map *map = step->kind == STEP_TAKE ? &checker->takes : &checker->staged;
	const struct file_id key = {.inode = step->number};

	return step->number < LARGEST_NUMBER && !id_map_get(map, key) &&
	       id_map_put(map, key, step) == 0;
}

static bool is_well_formed(struct checker *checker, struct step *step)
{
	const bool is_directory = step->kind == STEP_DIRECTORY;
	const bool is_numbered = is_directory ? step->number : !step_removes(step);

	return !(step->mode & ~(S_IFMT | ACCESSPERMS | S_ISVTX)) &&
	       (step_puts(step) || !(step->source.mode || step->fallback || step->order.time)) &&
	       (!is_numbered || claim_number(checker, step)) &&
	       (is_directory ? !step->number || step->model_directory
			     : !is_top(&checker->project->site, step->path));
}

static int check_bounds(struct checker *checker, struct step *step)
{
	if (!names_only_project(checker->project, step))
		return project_refuse(checker->project, step->path,
				      "it reaches outside the project");
	if (!is_well_formed(checker, step))
		return project_refuse(checker->project, step->path, "the plan is malformed");
	check_find_role(checker->project, &checker->walker, step);
	return 0;
}

static bool loses_object(struct checker *checker, const struct step *step)
{
	return step->role == ROLE_OBJECT && step->git_dir &&
	       S_ISREG(walker_mode(&checker->walker, step->path)) &&
	       !is_allowed(checker->project, step->path, false);
}

static int check_step(struct checker *checker, const struct step *step)
{
	if (step->kind == STEP_DIRECTORY)
		return check_directory(checker, step);
	if (loses_object(checker, step))
		return project_refuse(checker->project, step->path,
				      "it is an object of the host's");
	return step_puts(step) ? check_arrival(checker, step) : check_departure(checker, step);
}

static int check_steps(struct checker *checker, struct plan *plan)
{
	int err = 0;

	for (size_t i = 0; i < plan->grounds.count; i++) {
		if (!project_covers(checker->project, plan->grounds.items[i]))
			return project_refuse(checker->project, plan->grounds.items[i],
					      "it lies outside the project");
	}
	for (size_t i = 0; i < plan->count && err == 0; i++)
		err = check_bounds(checker, &plan->items[i]);
	for (size_t i = 0; i < plan->count && err == 0; i++)
		err = check_step(checker, &plan->items[i]);
	if (err == 0 && checker->takes.count > 0)
		return project_refuse(checker->project, checker->project->site.target,
				      "the plan moves a file to no place");
	return err;
}

int check_plan(struct project *project, struct plan *plan)
{
	struct checker checker = {.project = project, .plan = plan, .walker = WALKER_NONE};
	const int err = check_steps(&checker, plan);

	walker_reset(&checker.walker);
	id_map_free(&checker.takes);
	id_map_free(&checker.staged);
	return err;
}

static bool is_harmless(const struct project *project, struct walker *walker,
			const struct step *step, struct path_at staged)
{
	scoped_fd before = HOST_FD_NONE;
	scoped_fd after = HOST_FD_NONE;
	const int err = walker_open_file(walker, step->path, &before);

	return (err == 0 || is_missing(err)) &&
	       host_fd_open_at(staged.directory, staged.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
			       &after) == 0 &&
	       risk_change_is_harmless(step->path, name_in_git_dir(project, walker, step->path),
				       before, after);
}

int check_staged(struct project *project, struct walker *walker, const struct step *step,
		 struct path_at staged)
{
	const mode_t mode = step->arrived.mode;
	char text[PATH_MAX];

	if (S_ISLNK(mode) && !is_allowed(project, step->path, false) &&
	    (read_link_at(staged.directory, staged.name, text) < 0 ||
	     link_leaves(project->site.target, step->path, text)))
		return refuse_risky(project, step);
	if (!has_risky_name(project, step, mode) ||
	    (S_ISREG(mode) && is_harmless(project, walker, step, staged)))
		return 0;
	return refuse_risky(project, step);
}
