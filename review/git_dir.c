#include "review/git_dir.h"

#include "base/directory.h"
#include "base/path.h"

struct merged_file git_dir_on_host(const char *path)
{
	return (struct merged_file){.mode = S_IFDIR, .host = (char *)path};
}

/* A guest may have moved a withheld file here, so that cordon would write its text back as a ref.
 */
static int find_merged(struct merged_tree *merged, const struct merged_file *directory,
		       const char *name, struct merged_file *out)
{
	const int err = merged_below(merged, directory, name, out);
	const mode_t mode = out->mode;
	scoped_free char *own = directory->host ? path_join(directory->host, name) : NULL;

	if (out->withheld && !(own && out->host && text_equal(own, out->host))) {
		merged_free(out);
		*out = (struct merged_file){.mode = mode, .withheld = true};
	}
	return err;
}

int git_dir_find(struct merged_tree *merged, const struct merged_file *directory, const char *name,
		 struct merged_file *out)
{
	if (merged)
		return find_merged(merged, directory, name, out);

	scoped_free char *path = path_join(directory->host, name);
	struct stat status;

	*out = (struct merged_file){0};
	if (stat(path, &status) < 0)
		return is_missing(last_error()) ? 0 : last_error();
	*out = (struct merged_file){.mode = status.st_mode,
				    .size = (uint64_t)status.st_size,
				    .mtime = status.st_mtim,
				    .host = move_pointer(&path)};
	return 0;
}

ssize_t git_dir_read_file(struct merged_tree *merged, const struct merged_file *file, size_t limit,
			  char **out)
{
	scoped_fd fd = HOST_FD_NONE;

	if (!S_ISREG(file->mode))
		return file->mode ? -EINVAL : -ENOENT;
	if (merged)
		return merged_read(merged, file, limit, out);

	int err = host_fd_open(file->host, O_RDONLY, &fd);

	return err < 0 ? err : host_fd_read_all(fd, limit, out);
}

int git_dir_list(struct merged_tree *merged, const struct merged_file *directory,
		 struct text_list *names)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = 0;

	if (merged)
		err = merged_list(merged, directory, names);
	else if (S_ISDIR(directory->mode))
		err = host_fd_open(directory->host, O_RDONLY | O_DIRECTORY, &fd);
	if (host_fd_valid(fd))
		err = directory_list(fd, names);
	names_sort_unique(names);
	return err;
}

ssize_t git_dir_read(struct merged_tree *merged, const struct merged_file *directory,
		     const char *name, size_t limit, char **out)
{
	scoped_merged_file file = {0};
	int err = git_dir_find(merged, directory, name, &file);

	return err < 0 ? err : git_dir_read_file(merged, &file, limit, out);
}
