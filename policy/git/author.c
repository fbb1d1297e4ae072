#include "policy/git/author.h"

#include "base/scoped.h"
#include "cli/helper.h"
#include "protocol/helper.h"

int git_author_show(struct layout *layout, struct problem *problem)
{
	scoped_writer author = {0};
	int err = helper_ask(
		(char *[]){"review", REVIEW_AUTHOR, layout->target ? layout->target : "", NULL},
		&author, problem);

	if (err < 0)
		return err;

	scoped_free char *original = layout_read_system_file(layout, "/etc/gitconfig");

	layout_add_etc_file(layout, "gitconfig",
			    text_format("%s\n%.*s", original ? original : "", (int)author.size,
					(const char *)author.data));
	return 0;
}
