#include "review/withheld.h"

#include <string.h>

#include "base/path.h"
#include "policy/withhold/dotenv_values.h"
#include "policy/withhold/rule.h"
#include "policy/withhold/secret_names.h"
#include "review/git_service.h"

const char withheld_copy_refusal[] =
	"the sandbox saw it without its secrets, which the change would erase";

const char withheld_stand_in_refusal[] =
	"the sandbox saw only a stand-in for it, and the change would erase your values";
const char withheld_masked_refusal[] = "it has the masked values of a stand-in";

struct withheld {
	struct withhold_rule rule;
	struct id_map scaned; /* the hashes of directories' paths */
};

static struct withheld *state_of(struct merged_tree *merged)
{
	if (!merged->withheld) {
		merged->withheld = must_have(calloc(1, sizeof(struct withheld)));
		withhold_rule_init(&merged->withheld->rule, &merged->deny_rules, git_read_committed,
				   NULL);
		merged->withheld->rule.dotenv.mode =
			merged->had_dotenv ? DOTENV_MASKED : DOTENV_DENY;
	}
	return merged->withheld;
}

/* A guest passes these directories on its way to the file, and so a run would know their links. */
static void scan_way_to(struct merged_tree *merged, const char *path)
{
	struct withheld *state = state_of(merged);
	const char *top = merged->layer->target ? merged->layer->target : "/";

	for (scoped_free char *directory = path_parent(path);
	     !id_map_get(&state->scaned, alias_of_name(directory));
	     text_replace(&directory, path_parent(directory))) {
		if (id_map_put(&state->scaned, alias_of_name(directory), state) < 0)
			must_have(NULL);
		if (text_equal(directory, top)) {
			withhold_rule_survey_project(&state->rule, directory, NULL);
			return;
		}
		withhold_rule_survey(&state->rule, directory, NULL);
	}
}

static enum verdict judge(struct merged_tree *merged, const char *path, struct wire_writer *copy)
{
	scoped_fd file = HOST_FD_NONE;

	if (walker_open_file(&merged->walker, path, &file) < 0)
		return VERDICT_DENIED;
	return withhold_rule_judge(&state_of(merged)->rule,
				   &(struct withhold_subject){path, file, NULL}, copy);
}

/* Review reads much of a git directory, and must not search the project each time. */
static void find_links_to(struct merged_tree *merged, const char *path)
{
	scan_way_to(merged, path);
	if (merged->layer->target && !strstr(path, "/.git/"))
		withhold_rule_await_links(&state_of(merged)->rule, merged->layer->target, path,
					  NULL);
}

bool withheld_covers(struct merged_tree *merged, const char *path, const struct statx *status)
{
	scoped_writer copy = {0};

	if (deny_rules_match(&merged->deny_rules, path))
		return true;
	find_links_to(merged, path);
	return withhold_rule_suspects(&state_of(merged)->rule, path, status->stx_mode,
				      status->stx_size, file_id_of(status)) &&
	       judge(merged, path, &copy) >= VERDICT_REDACTED;
}

bool withheld_covers_by_link(struct merged_tree *merged, const char *path,
			     const struct statx *status)
{
	find_links_to(merged, path);
	return withhold_rule_knows_link_to(&state_of(merged)->rule, path, file_id_of(status)) &&
	       withheld_covers(merged, path, status);
}

bool withheld_covers_path(struct merged_tree *merged, const char *path)
{
	struct statx status;

	if (walker_stat(&merged->walker, path, &status) < 0 || !S_ISREG(status.stx_mode))
		return deny_rules_match(&merged->deny_rules, path);
	return withheld_covers(merged, path, &status);
}

bool withheld_read_copy(struct merged_tree *merged, const char *path, struct wire_writer *out)
{
	scan_way_to(merged, path);
	return verdict_alters(judge(merged, path, out));
}

bool withheld_copy_is_kept(struct merged_tree *merged, const char *path,
			   const struct merged_file *guest)
{
	scoped_writer copy = {0};
	scoped_free char *content = NULL;

	return S_ISREG(guest->mode) && !guest->withheld &&
	       withheld_read_copy(merged, path, &copy) &&
	       merged_read(merged, guest, copy.size, &content) == (ssize_t)copy.size &&
	       (copy.size == 0 || memcmp(content, copy.data, copy.size) == 0);
}

bool withheld_has_stand_in(struct merged_tree *merged, const char *path)
{
	scoped_free char *end = merged->had_dotenv ? realpath(path, NULL) : NULL;
	scoped_writer copy = {0};

	if (!end || !S_ISREG(walker_mode(&merged->walker, end)))
		return false;
	find_links_to(merged, end);
	return judge(merged, end, &copy) == VERDICT_STAND_IN;
}

bool withheld_is_masked(struct merged_tree *merged, const char *path,
			const struct merged_file *guest)
{
	scoped_free char *content = NULL;

	return merged->had_dotenv && S_ISREG(guest->mode) && !guest->host && !guest->withheld &&
	       candidates_match_name(&state_of(merged)->rule.candidates, basename(path)) &&
	       secret_is_dotenv(secret_kind_of(path)) &&
	       merged_read(merged, guest, DOTENV_MOST_BYTES, &content) > 0 &&
	       strstr(content, DOTENV_MASK);
}

struct merged_file withheld_base_copy(struct merged_tree *merged, const struct baseline *baseline)
{
	struct statx status;

	if (!baseline || !baseline->altered || !baseline->content ||
	    scratch_stat(merged->layer->scratch, scratch_content(baseline->content), &status) < 0)
		return (struct merged_file){0};
	return (struct merged_file){
		.mode = baseline->mode, .size = status.stx_size, .backing = baseline->content};
}

void withheld_free(struct merged_tree *merged)
{
	if (!merged->withheld)
		return;
	withhold_rule_free(&merged->withheld->rule);
	id_map_free(&merged->withheld->scaned);
	free(move_pointer(&merged->withheld));
}
