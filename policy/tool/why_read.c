#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/toolchain_advice.h"
#include "policy/resolve/verdicts.h"
#include "policy/tool/why.h"

static struct answer answer_hidden(const struct layout *layout, const char *path)
{
	scoped_free char *preset = toolchain_preset_for(layout, path);
	scoped_free char *word = escape_shell_word(path);

	return why_answer(WHY_DENIED,
			  "%s is hidden, because no option shows it; show it with %s %s", path,
			  preset ? "--with" : "--allow-read", preset ? preset : word);
}

static struct answer answer_withheld(const struct layout *layout, const char *path,
				     const char *reason)
{
	scoped_free char *word = escape_shell_word(path);

	if (layout_holds_system_credentials(layout, path))
		return why_answer(WHY_DENIED,
				  "%s is withheld, because it may hold the system's credentials",
				  path);
	return why_answer(WHY_DENIED, "%s is withheld, because %s; %sallow it with --allow-read %s",
			  path, reason, verdicts_offer(layout, path), word);
}

static struct answer answer_copy(const char *path, enum verdict verdict)
{
	scoped_free char *word = escape_shell_word(path);
	const char *form = verdict == VERDICT_REDACTED	 ? "without its credentials"
			   : verdict == VERDICT_STAND_IN ? "as the stand-in of --dotenv"
							 : "as it was committed";

	return why_answer(WHY_ALLOWED, "%s is shown %s; show it as it is with --allow-read %s",
			  path, form, word);
}

static struct answer answer_shown(const struct policy *policy, const struct layout *layout,
				  const struct view_part *part, const char *path)
{
	if (part->kind == VIEW_TARGET)
		return why_answer(WHY_ALLOWED, "%s lies in the target", path);
	if (part->kind == VIEW_REPOSITORY)
		return why_answer(WHY_ALLOWED, "%s lies in the target's git repository", path);
	if (part->kind == VIEW_SYSTEM)
		return why_answer(WHY_ALLOWED, "%s lies in %s", path,
				  layout->system_root ? "the image" : "a system directory");
	for (size_t i = 0; i < policy->allow_read.count; i++) {
		scoped_resolution resolution = {0};

		path_resolve(policy->allow_read.items[i], &resolution);
		if (text_equal(resolution.end, part->path))
			return why_answer(WHY_ALLOWED, "%s is shown by --allow-read %s", path,
					  policy->allow_read.items[i]);
	}

	scoped_free char *given = toolchain_given_for(layout, path);

	return why_answer(WHY_ALLOWED, "%s is shown by --with%s%s", path, given ? " " : "",
			  given ? given : "");
}

static struct answer answer_in_part(const struct policy *policy, const struct layout *layout,
				    const struct resolution *resolution)
{
	const char *path = resolution->end;
	const struct view_part *part = layout_part_at(layout, path);
	const bool is_named = part->kind == VIEW_SHOWN && text_equal(part->path, path);
	scoped_free char *source = layout_source_of(layout, path);

	if (layout_is_closed_system_file(layout, path))
		return answer_withheld(layout, path,
				       "system directories show only what every user may read");
	if (access(source, R_OK) < 0)
		return why_answer(WHY_DENIED, "%s is closed to you on the host too", path);
	if (!S_ISREG(resolution->mode) && !S_ISDIR(resolution->mode))
		return why_answer(WHY_DENIED, "%s is a socket, FIFO or device of the host's", path);

	const enum verdict verdict =
		S_ISREG(resolution->mode) && !is_named && !layout_is_of_image(layout, path)
			? verdicts_predict(layout, resolution)
			: VERDICT_SHOWN;

	if (verdict == VERDICT_DENIED)
		return answer_withheld(layout, path, "it may hold secrets");
	return verdict_alters(verdict) ? answer_copy(path, verdict)
				       : answer_shown(policy, layout, part, path);
}

struct answer why_read(const struct policy *policy, const struct resolved_policy *resolved,
		       const char *path)
{
	const struct layout *layout = &resolved->layout;
	scoped_resolution resolution = {0};
	const int err = layout_route(layout, path, &resolution);
	const struct view_part *part = layout_part_at(layout, resolution.end);
	const char *rule =
		S_ISDIR(resolution.mode) ? NULL : layout_denying_rule(layout, resolution.end);

	if (rule)
		return why_answer(WHY_DENIED, "%s is covered by --deny-read %s", resolution.end,
				  rule);
	if (layout_reserves(resolution.end))
		return why_answer(WHY_DENIED, "the sandbox has its own /proc, /sys and /dev, with "
					      "little of the host's, and no option changes them");
	if (path_within(resolution.end, resolved->state.path))
		return why_answer(WHY_DENIED, "%s lies in cordon's state directory",
				  resolution.end);
	if (part && part->kind == VIEW_FILE)
		return why_answer(WHY_ALLOWED, "%s is the sandbox's own", resolution.end);
	if (err < 0)
		return why_answer(WHY_DENIED, "%s: %s", resolution.end, strerror(-err));
	if (layout_shows_route(layout, &resolution))
		return answer_in_part(policy, layout, &resolution);
	return answer_hidden(layout, resolution.links.count > 0 ? path : resolution.end);
}
