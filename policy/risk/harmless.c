#include <unistd.h>

#include "policy/risk/git_settings.h"
#include "policy/risk/risky_names.h"

static bool read_config(struct host_fd file, struct config_file *out)
{
	scoped_free char *text = NULL;
	const ssize_t size = host_fd_valid(file) && lseek(file.raw, 0, SEEK_SET) == 0
				     ? host_fd_read_all(file, CONFIG_MOST_BYTES, &text)
				     : -1;

	return size >= 0 && config_file_parse(text, (size_t)size, out);
}

bool risk_change_is_harmless(UNUSED const char *path, const char *in_git_dir, struct host_fd before,
			     struct host_fd after)
{
	scoped_config_file old = {0};
	scoped_config_file new = {0};

	return in_git_dir && text_equal(in_git_dir, "config") && read_config(before, &old) &&
	       read_config(after, &new) && git_settings_change_is_harmless(&old, &new);
}
