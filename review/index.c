#include "review/index.h"

#include "base/path.h"

void index_release(git_index **index)
{
	git_index_free(move_pointer(index));
}

int index_read(struct objects *objects, UNUSED const struct merged_file *git_dir,
	       const struct merged_file *file, git_index **out)
{
	scoped_free char *path = file->mode ? merged_content_path(objects->merged, file) : NULL;

	return (path ? git_index_open(out, path) : git_index_new(out)) < 0 ? -EBADMSG : 0;
}

int index_render(struct objects *objects, git_index *index, const char *name, struct git_files *out)
{
	scoped_free char *path = text_format("%s/index-%p", objects->workspace, (void *)index);
	scoped_index file = NULL;
	int result = git_index_open(&file, path) < 0 ? -1 : git_index_clear(file);

	for (size_t i = 0; result == 0 && i < git_index_entrycount(index); i++)
		result = git_index_add(file, git_index_get_byindex(index, i));
	if (result < 0 || git_index_write(file) < 0)
		return -EIO;
	git_files_add(out, name, path);
	return 0;
}
