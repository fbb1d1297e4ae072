/* --dotenv. Its FILE is read once, at the start, so that no later change can swap it. */
#include <fcntl.h>
#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"
#include "policy/withhold/rule.h"

#define CHOICES "give deny, empty, masked, or a file of harmless values"

static bool is_named_by_allow_read(const struct policy *policy, const char *real)
{
	for (size_t i = 0; i < policy->allow_read.count; i++) {
		scoped_free char *shown = realpath(policy->allow_read.items[i], NULL);

		if (shown && text_equal(shown, real))
			return true;
	}
	return false;
}

/* A committed file may have been filled in since, so Git is not asked. */
static bool nothing_is_committed(UNUSED void *self, UNUSED const struct withhold_subject *subject,
				 UNUSED struct wire_writer *out)
{
	return false;
}

/* A pipe has no name to judge by, and is the operator's own making. */
static bool is_withheld(const struct layout *layout, const char *path, const char *real,
			struct host_fd file)
{
	scoped_free char *directory = strchr(path, '/') ? path_parent(path) : text_copy(".");
	scoped_writer unwanted = {0};
	struct withhold_rule rule;
	struct stat status;

	if (fstat(file.raw, &status) == 0 && !S_ISREG(status.st_mode))
		return false;
	withhold_rule_init(&rule, &layout->deny_rules, nothing_is_committed, NULL);
	withhold_rule_survey(&rule, directory, NULL);
	if (layout->target)
		withhold_rule_survey_project(&rule, layout->target, NULL);

	const enum verdict verdict =
		withhold_rule_judge(&rule, &(struct withhold_subject){real, file, NULL}, &unwanted);

	withhold_rule_free(&rule);
	return verdict >= VERDICT_REDACTED;
}

static int read_stand_in(struct layout_builder *builder, const char *path, const char *real)
{
	struct dotenv *dotenv = &builder->layout->dotenv;
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *quoted = escape_shell_word(path);
	const int err = host_fd_open(path, O_RDONLY, &file);

	/* Docker's --env-file and Node's make this an easy mistake. */
	if (err == 0 && !is_named_by_allow_read(builder->policy, real) &&
	    is_withheld(builder->layout, path, real, file))
		return problem_set(
			builder->problem, -EPERM,
			"--dotenv '%s' may hold secrets, and the command would read it as "
			"the stand-in; use --dotenv masked, or if it is harmless add "
			"--allow-read %s",
			path, quoted);

	const ssize_t size =
		err < 0 ? err : host_fd_read_all(file, DOTENV_MOST_BYTES, &dotenv->content);

	if (size < 0)
		return problem_set(
			builder->problem, (int)size, "cannot read --dotenv '%s': %s; " CHOICES,
			path, size == -EFBIG ? "it is larger than 1 MiB" : strerror((int)-size));
	dotenv->size = (size_t)size;
	return 0;
}

int layout_add_dotenv(struct layout_builder *builder)
{
	struct layout *layout = builder->layout;
	const char *value = builder->policy->dotenv;
	scoped_resolution resolution = {0};

	layout->dotenv.mode = dotenv_mode_of(value);
	if (layout->dotenv.mode != DOTENV_FILE)
		return 0;
	path_resolve(value, &resolution);
	if (layout_follows_projects_link(layout, &resolution))
		return problem_set(builder->problem, -EPERM,
				   "--dotenv '%s' follows a link of the project's to '%s'; if that "
				   "holds no secrets, name it instead",
				   value, resolution.end);
	if (layout_denying_rule(layout, resolution.end))
		return problem_set(builder->problem, -EPERM,
				   "--dotenv '%s' is covered by --deny-read %s; " CHOICES, value,
				   layout_denying_rule(layout, resolution.end));
	return read_stand_in(builder, value, resolution.end);
}
