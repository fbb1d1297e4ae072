#include "review/withheld.h"

#include "base/path.h"
#include "policy/withhold/rule.h"
#include "review/git_service.h"

const char withheld_copy_refusal[] =
	"the sandbox saw it without its secrets, which the change would erase";

struct withheld {
	struct withhold_rule rule;
	struct id_map surveyed; /* the hashes of directories' paths */
};

static struct withheld *state_of(struct scene *scene)
{
	if (!scene->withheld) {
		scene->withheld = must_have(calloc(1, sizeof(struct withheld)));
		withhold_rule_init(&scene->withheld->rule, &scene->deny_rules, git_read_committed,
				   NULL);
	}
	return scene->withheld;
}

/* A guest passes these directories on its way to the file, and so a run would know their links. */
static void survey_way_to(struct scene *scene, const char *path)
{
	struct withheld *state = state_of(scene);
	const char *top = scene->layer->target ? scene->layer->target : "/";

	for (scoped_free char *directory = path_parent(path);
	     !id_map_get(&state->surveyed, alias_of_name(directory));
	     text_replace(&directory, path_parent(directory))) {
		if (id_map_put(&state->surveyed, alias_of_name(directory), state) < 0)
			must_have(NULL);
		if (text_equal(directory, top)) {
			withhold_rule_survey_project(&state->rule, directory, NULL);
			return;
		}
		withhold_rule_survey(&state->rule, directory, NULL);
	}
}

static enum verdict judge(struct scene *scene, const char *path, struct wire_writer *copy)
{
	scoped_fd file = HOST_FD_NONE;

	if (cursor_open_file(&scene->cursor, path, &file) < 0)
		return VERDICT_DENIED;
	return withhold_rule_judge(&state_of(scene)->rule,
				   &(struct withhold_subject){path, file, NULL}, copy);
}

bool withheld_covers(struct scene *scene, const char *path, const struct statx *status)
{
	scoped_writer copy = {0};

	if (deny_rules_match(&scene->deny_rules, path))
		return true;
	survey_way_to(scene, path);
	return withhold_rule_suspects(&state_of(scene)->rule, path, status->stx_mode,
				      status->stx_size, file_id_of(status)) &&
	       judge(scene, path, &copy) >= VERDICT_REDACTED;
}

bool withheld_covers_path(struct scene *scene, const char *path)
{
	struct statx status;

	if (cursor_stat(&scene->cursor, path, &status) < 0 || !S_ISREG(status.stx_mode))
		return deny_rules_match(&scene->deny_rules, path);
	return withheld_covers(scene, path, &status);
}

bool withheld_copy_is_kept(struct scene *scene, const char *path, const struct seen *guest)
{
	scoped_writer copy = {0};
	scoped_free char *content = NULL;

	survey_way_to(scene, path);
	return S_ISREG(guest->mode) && !guest->withheld &&
	       verdict_alters(judge(scene, path, &copy)) &&
	       seen_read(scene, guest, copy.size, &content) == (ssize_t)copy.size &&
	       (copy.size == 0 || memcmp(content, copy.data, copy.size) == 0);
}

void withheld_free(struct scene *scene)
{
	if (!scene->withheld)
		return;
	withhold_rule_free(&scene->withheld->rule);
	id_map_free(&scene->withheld->surveyed);
	free(move_pointer(&scene->withheld));
}
