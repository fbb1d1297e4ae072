#include "writer/ref_tables.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/say.h"
#include "writer/copy.h"
#include "writer/swap.h"

#define NEW_LIST "tables.list"

enum {
	LARGEST_LIST = 1 << 20
};

bool ref_tables_include(const struct step *step)
{
	return step->git_dir && step_puts(step) &&
	       fnmatch("reftable/*.ref", path_relative(step->path, step->git_dir), FNM_PATHNAME) ==
		       0;
}

bool ref_tables_is_rescue(const struct plan *plan, const struct step *step)
{
	if (!step->fallback || !ref_tables_include(step) || step == plan->items)
		return false;

	scoped_free char *list = path_join(step->git_dir, "reftable/tables.list");

	return text_equal(step->fallback, list) && step[-1].kind == STEP_PUT_GITS &&
	       text_equal(step[-1].path, list);
}

static int replace_list(struct transaction *transaction, const struct step *step, const char *text)
{
	const struct path_at staged = transaction_at(transaction, step, NEW_LIST);
	scoped_fd file = HOST_FD_NONE;
	struct path_at at;

	unlinkat(staged.directory.raw, staged.name, 0);

	int err = copy_text(staged, text, &file);

	if (err == 0)
		err = (int)checked(fsync(file.raw));
	if (err == 0)
		err = walker_find(&transaction->walker, step->fallback, &at);
	return err != 0 ? err
			: (int)checked(renameat(staged.directory.raw, staged.name, at.directory.raw,
						at.name));
}

int ref_tables_rescue(struct transaction *transaction, const struct step *step)
{
	scoped_free char *list = NULL;

	if (!transaction_is_staged(transaction, step - 1))
		return 0;

	const int err = transaction_is_staged(transaction, step) ? swap_in(transaction, step) : 0;
	const ssize_t size = err < 0 ? err
				     : walker_read_file(&transaction->walker, step->fallback,
							LARGEST_LIST, &list);

	if (size < 0)
		return (int)size;
	/* Git may have merged the table into another since an earlier attempt listed it. */
	if (strstr(list, basename(step->path)) || !walker_mode(&transaction->walker, step->path))
		return 0;

	scoped_free char *longer = text_format("%s%s\n", list, basename(step->path));

	say("the sandbox's commits arrive under refs/cordon/; see 'git for-each-ref refs/cordon'");
	return replace_list(transaction, step, longer);
}
