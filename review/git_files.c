#include "review/git_files.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/text.h"

void git_files_add(struct git_files *files, const char *name, const char *content)
{
	if (!vector_push(files, (struct git_file){text_copy(name), text_copy_optional(content)}))
		must_have(NULL);
}

int git_files_write(struct git_files *files, const char *workspace, const char *name,
		    const void *data, size_t size)
{
	scoped_free char *path = text_format("%s/file-XXXXXX", workspace);
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_adopt(mkostemp(path, O_CLOEXEC), &file);

	if (err == 0)
		err = host_fd_write_all(file, data, size);
	if (err == 0)
		git_files_add(files, name, path);
	return err;
}

void git_files_free(struct git_files *files)
{
	vector_for_each(file, files) {
		free(file->name);
		free(file->content);
	}
	vector_clear(files);
}
