#include "policy/tool/learn_rules.h"

#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "policy/layout/toolchain_advice.h"
#include "policy/sensitive.h"
#include "policy/tool/endpoint.h"

/* A reason to look twice. Zeroed, there is none. */
struct doubt {
	const char *reason;
	bool disables;
};

static const struct doubt socket_doubt = {"a socket of the host can lead anywhere", true};

static void add(struct additions *out, const char *key, const char *value, struct doubt doubt)
{
	const struct setting *setting = setting_find(policy_settings, key);

	if (!setting || (setting->kind != SETTING_LIST && !text_equal(key, "dotenv")))
		return;
	/* The report has masked a value here, and no rule would match the mask. */
	if (strstr(value, "${"))
		doubt = (struct doubt){"it holds the value of a variable", true};
	for (size_t i = 0; i < out->count; i++)
		if (out->items[i].setting == setting && text_equal(out->items[i].value, value))
			return;

	scoped_free char *remark =
		doubt.reason ? text_format("SENSITIVE: %s", doubt.reason) : text_copy("");

	additions_add(out, setting, value, remark, !doubt.disables);
}

static struct doubt doubt_address(const struct in6_addr *address)
{
	const struct in6_addr inner = net_address_unwrap(address);
	const char *kind = net_address_special(&inner).kind;

	if (net_address_is_loopback(&inner))
		return (struct doubt){"a service of this host", false};
	if (!kind)
		return (struct doubt){0};
	return (struct doubt){"not on the Internet; it may hand out credentials", true};
}

static struct doubt doubt_rule(const char *rule)
{
	struct endpoint endpoint;

	if (rule[0] == '@')
		return (struct doubt){0};
	if (!endpoint_parse(rule, &endpoint))
		return (struct doubt){"it is more than one host", true};
	if (!endpoint.has_name)
		return doubt_address(&endpoint.address);
	if (text_starts(endpoint.name.text, "metadata"))
		return (struct doubt){"it may hand out credentials", true};
	return (struct doubt){0};
}

/* The word that escape_shell_word() quoted; NULL if it has escapes or quotes, or is several. */
static char *unquote(const char *word)
{
	const size_t length = strlen(word);

	if (length > 2 && word[0] == '\'' && strcspn(word + 1, "'\\") == length - 2)
		return text_format("%.*s", (int)length - 2, word + 1);
	return length > 0 && !strpbrk(word, "'\\ ") ? text_copy(word) : NULL;
}

static void learn_remedy(const char *remedy, const struct policy *policy, struct additions *out)
{
	scoped_free char *key = text_copy(remedy + strspn(remedy, "-"));
	char *word = key;

	strsep(&word, " ");

	scoped_free char *value = word ? unquote(word) : NULL;

	if (!value)
		return;
	if (text_equal(key, "allow-net"))
		add(out, key, value, doubt_rule(value));
	else if (text_equal(key, "allow-socket"))
		add(out, key, value, socket_doubt);
	else if (text_equal(key, "allow-read"))
		add(out, key, value, (struct doubt){"it is withheld by default", true});
	else if (text_equal(key, "allow-exec") || (text_equal(key, "dotenv") && !policy->dotenv))
		add(out, key, value, (struct doubt){0});
	else
		add(out, key, value, (struct doubt){"it widens a rule of yours", true});
}

static void learn_denial(const json_t *denial, const struct policy *policy,
			 const struct layout *layout, struct additions *out)
{
	const char *remedy = json_string_value(json_object_get(denial, "remedy"));
	const char *object = json_string_value(json_object_get(denial, "object"));

	if (remedy && object && !layout_denying_rule(layout, object))
		learn_remedy(remedy, policy, out);
}

static const char *reason_against(const struct layout *layout, const char *path,
				  const struct resolution *resolution)
{
	scoped_list places = {0};

	sensitive_find(&layout->homes, &places);

	const char *reason = sensitive_place(&layout->homes, &places, resolution->end);

	if (reason)
		return reason;
	if (sensitive_name(path) || sensitive_name(resolution->end))
		return "its name suggests credentials";
	if (layout_follows_projects_link(layout, resolution))
		return "the project decides where this link leads";
	if (!(resolution->mode & S_IROTH))
		return "other users may not read it";
	return S_ISDIR(resolution->mode) ? "it shows a whole directory" : NULL;
}

static struct doubt doubt_path(const struct layout *layout, const char *path,
			       const struct resolution *resolution)
{
	const char *reason = reason_against(layout, path, resolution);

	for (size_t i = 0; !reason && i < layout->homes.count; i++)
		if (path_within(resolution->end, layout->homes.items[i]))
			return (struct doubt){"a file in your home", false};
	return (struct doubt){reason, reason != NULL};
}

static bool could_be_shown(const struct resolved_policy *resolved,
			   const struct resolution *resolution)
{
	const struct layout *layout = &resolved->layout;
	const struct view_part *part = layout_part_at(layout, resolution->end);

	return (S_ISREG(resolution->mode) || S_ISDIR(resolution->mode)) &&
	       access(resolution->end, R_OK) == 0 && !layout_shows_route(layout, resolution) &&
	       !layout_reserves(resolution->end) &&
	       !(part && part->kind == VIEW_EMPTY && text_equal(part->path, resolution->end)) &&
	       !path_within(resolution->end, resolved->state.path) &&
	       !layout_denying_rule(layout, resolution->end);
}

/* So that the file also serves whoever has another home. */
static char *abbreviate(const struct layout *layout, const char *path)
{
	if (layout->homes.count > 0 && path_below(path, layout->home) &&
	    !text_equal(layout->home, "/tmp") && !text_equal(layout->home, LAYOUT_SPARE_HOME))
		return text_format("~%s", path + strlen(layout->home));
	return text_copy(path);
}

static void learn_miss(const json_t *miss, const struct resolved_policy *resolved,
		       struct additions *out)
{
	const char *path = json_string_value(json_object_get(miss, "path"));
	const bool opened = json_is_true(json_object_get(miss, "opened"));
	scoped_resolution resolution = {0};

	if (!path || path[0] != '/' || strchr(path, '\\') || path_resolve(path, &resolution) < 0)
		return;
	if (S_ISSOCK(resolution.mode) && !layout_reserves(resolution.end))
		add(out, "allow-socket", path, socket_doubt);
	if (!could_be_shown(resolved, &resolution))
		return;

	scoped_free char *preset = toolchain_preset_for(&resolved->layout, path);
	scoped_free char *shorter = abbreviate(&resolved->layout, path);

	if (preset)
		add(out, "with", preset, (struct doubt){0});
	else if (opened || S_ISREG(resolution.mode))
		add(out, "allow-read", shorter, doubt_path(&resolved->layout, path, &resolution));
}

void learn_rules(const json_t *report, const struct policy *policy,
		 const struct resolved_policy *resolved, struct additions *out)
{
	const json_t *denials = json_object_get(report, "denials");
	const json_t *missed = json_object_get(report, "missed");

	for (size_t i = 0; i < json_array_size(denials); i++)
		learn_denial(json_array_get(denials, i), policy, &resolved->layout, out);
	/* Programs look for much that they can do without. */
	if (json_integer_value(json_object_get(report, "exit_status")) == 0)
		return;
	for (size_t i = 0; i < json_array_size(missed); i++)
		learn_miss(json_array_get(missed, i), resolved, out);
}
