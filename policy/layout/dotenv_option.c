/* --dotenv. Its FILE is read once, at the start, so that no later change can swap it. */
#include <fcntl.h>
#include <string.h>

#include "base/scoped.h"
#include "policy/layout/builder.h"

#define CHOICES "give deny, empty, masked, or a file of harmless values"

static bool is_projects_own(const struct layout *layout, struct host_fd file)
{
	scoped_free char *own = layout->target ? path_join(layout->target, ".env") : NULL;
	struct stat given;
	struct stat real;

	return own && stat(own, &real) == 0 && fstat(file.raw, &given) == 0 &&
	       real.st_dev == given.st_dev && real.st_ino == given.st_ino;
}

static int read_stand_in(struct layout_builder *builder, const char *path)
{
	struct dotenv *dotenv = &builder->layout->dotenv;
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open(path, O_RDONLY, &file);

	/* Docker's --env-file and Node's make this an easy mistake. */
	if (err == 0 && is_projects_own(builder->layout, file))
		return problem_set(builder->problem, -EINVAL,
				   "--dotenv '%s' is the very file that needs a stand-in; use "
				   "--dotenv masked, or show its secrets with --allow-read .env",
				   path);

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
	return read_stand_in(builder, value);
}
