#include "launcher/evidence/core_modules.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "protocol/crash.h"

enum {
	MOST_ATTEMPTS = 1000
};

char *core_modules_plain_name(const char *text)
{
	char *name = text_format("%.100s", *text ? text : "_");

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".+-", *at)))
			*at = '_';
	return name;
}

int core_modules_create(struct host_fd directory, const char *wanted, char **name,
			struct host_fd *out)
{
	int err = -EEXIST;

	for (int attempt = 1; err == -EEXIST && attempt <= MOST_ATTEMPTS; attempt++) {
		text_replace(name, attempt == 1 ? text_copy(wanted)
						: text_format("%s.%d", wanted, attempt));
		err = host_fd_open_at(directory, *name, O_WRONLY | O_CREAT | O_EXCL, out);
	}
	return err;
}

static bool is_elf(struct host_fd file, const struct stat *status)
{
	char magic[SELFMAG];

	return S_ISREG(status->st_mode) && pread(file.raw, magic, SELFMAG, 0) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool host_has(const char *path, const struct stat *status)
{
	struct stat there;

	return path[0] == '/' && lstat(path, &there) == 0 && there.st_dev == status->st_dev &&
	       there.st_ino == status->st_ino;
}

/* A guest may shorten the file meanwhile. */
static int copy_content(struct host_fd from, struct host_fd to, off_t size)
{
	ssize_t sent = 1;

	for (off_t done = 0; sent > 0 && done < size;)
		sent = sendfile(to.raw, from.raw, &done, (size_t)(size - done));
	return sent < 0 ? last_error() : 0;
}

/* Returns the path of the copy, which nobody can run by accident; or NULL. */
static char *copy_module(struct core_modules *modules, struct host_fd file, off_t size,
			 const char *guests_name)
{
	scoped_free char *wanted = core_modules_plain_name(guests_name);
	scoped_free char *name = NULL;
	scoped_fd directory = HOST_FD_NONE;
	scoped_fd copy = HOST_FD_NONE;

	if ((uint64_t)size > modules->room - modules->bytes)
		return NULL;
	modules->is_made =
		modules->is_made || mkdirat(modules->parent.raw, modules->name, 0700) == 0;
	if (!modules->is_made || directory_open(modules->parent, modules->name, &directory) < 0 ||
	    core_modules_create(directory, wanted, &name, &copy) < 0)
		return NULL;
	if (copy_content(file, copy, size) < 0) {
		unlinkat(directory.raw, name, 0);
		return NULL;
	}
	modules->bytes += (uint64_t)size;
	return text_format("%s/%s/%s", modules->parent_path, modules->name, name);
}

void core_modules_keep(struct core_modules *modules, struct wire_reader *in,
		       const struct passed_fds *fds, const char *program_name)
{
	for (size_t i = CRASH_FD_COUNT; i < fds->count; i++) {
		const uint64_t address = wire_get_u64(in);
		const bool is_program = wire_get_u8(in);
		const char *path = wire_get_string(in);
		struct stat status;

		if (in->failed || fstat(fds->items[i].raw, &status) < 0 ||
		    !is_elf(fds->items[i], &status))
			continue;

		scoped_free char *place =
			host_has(path, &status)
				? text_copy(path)
				: copy_module(modules, fds->items[i], status.st_size,
					      !*path && is_program ? program_name : basename(path));

		modules->lacks_some |= !place;
		if (!place)
			continue;
		wire_put_u64(&modules->copies, address);
		wire_put_string(&modules->copies, place);
		if (is_program)
			text_replace(&modules->program, move_pointer(&place));
	}
}

void core_modules_remove(const struct core_modules *modules)
{
	if (modules->is_made)
		directory_remove(modules->parent, modules->name);
}

void core_modules_free(struct core_modules *modules)
{
	free(modules->program);
	wire_writer_free(&modules->copies);
}
