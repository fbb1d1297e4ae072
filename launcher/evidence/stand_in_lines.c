#include "launcher/evidence/stand_in_lines.h"

#include <fcntl.h>

#include "base/scoped.h"
#include "cli/say.h"
#include "policy/layout/layout.h"

static const char hint[] = "the command saw .env without its values; set one with -e NAME=VALUE, "
			   "or all with --dotenv FILE";

static void tell_what_is_missing(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *content = NULL;
	scoped_writer unwanted = {0};
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0)
		return;

	const ssize_t size = host_fd_read_all(file, DOTENV_MOST_BYTES, &content);
	const size_t line = size < 0 ? 0 : dotenv_mask(content, (size_t)size, &unwanted);

	if (size == -EFBIG)
		say("the masked '%s' is empty, because the file is larger than 1 MiB; give a "
		    "stand-in with --dotenv FILE",
		    path);
	else if (line > 0)
		say("the masked '%s' lacks some names, because line %zu is no plain NAME=VALUE, or "
		    "it is unclear where its value ends; correct its quotes, or give a stand-in "
		    "with --dotenv FILE",
		    path, line);
}

void stand_in_tell(struct outcome *outcome, const char *path)
{
	const struct layout *layout = outcome->layout;

	if (layout->dotenv.mode == DOTENV_MASKED && path[0] == '/' && layout_shows(layout, path))
		tell_what_is_missing(path);
	if (layout->dotenv.mode != DOTENV_FILE && !text_list_has(&outcome->hints, hint))
		text_list_add(&outcome->hints, text_copy(hint));
}
