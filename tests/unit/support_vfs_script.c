/*
 * Scripts of VFS calls, which the unit tests are written in and the `paths` target mutates. Any
 * text is a script. A line is an operation and up to three words; its last one or two are numbers
 * where the operation needs them:
 *
 *   rename dir ../shown/moved
 *   open file 0102 3            with these flags, as descriptor 3
 *   chmod @3 0600
 *
 * In a path, a leading `~` is the rig's root and `@N` the guest's descriptor N, with or without a
 * name after it; `%N` is that descriptor's number, for /proc/self/fd; `+` is a third of the longest
 * name. A final `!` keeps a last symbolic link from being followed.
 */
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"
#include "layer/layer.h"
#include "layer/save.h"
#include "protocol/pause.h"
#include "tests/unit/support_vfs.h"
#include "vfs/tree/tree.h"
#include "vfs/vfs.h"

enum {
	WORDS = 3
};

struct line {
	struct rig *rig;
	const struct vfs_caller *caller;
	char texts[WORDS][PATH_MAX];
	struct vfs_path paths[WORDS];
	long numbers[WORDS];
};

static int descriptor(long index)
{
	return RIG_FIRST_FD + (int)((unsigned long)index % RIG_FD_COUNT);
}

/* For the calls that have no form that takes only a descriptor. */
static struct vfs_path named(const struct line *line, int word)
{
	struct vfs_path path = line->paths[word];

	path.text = line->texts[word];
	return path;
}

static long do_open(struct line *line)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = rig_open(line->rig, named(line, 0), (int)line->numbers[1], 0666, &fd);

	if (err == 0)
		rig_give(fd, descriptor(line->numbers[2]));
	return err;
}

static long do_close(struct line *line)
{
	return checked(close(descriptor(line->numbers[0])));
}

/* Appends as many bytes as the number says, and one more. */
static long do_write(struct line *line)
{
	scoped_fd fd = HOST_FD_NONE;
	struct stat status;
	int err = rig_open(line->rig, named(line, 0), O_WRONLY | O_CREAT | O_APPEND, 0666, &fd);

	if (err < 0 || fstat(fd.raw, &status) < 0 || !S_ISREG(status.st_mode))
		return err;
	return dprintf(fd.raw, "%*s.", (int)(line->numbers[1] & 0xff), "") < 0 ? -EIO : 0;
}

static long do_execute(struct line *line)
{
	scoped_fd fd = HOST_FD_NONE;
	struct node *node = NULL;
	int err = vfs_open_program(line->caller, line->paths[0], &fd, &node);

	vfs_program_release(node);
	return err;
}

static long do_stat(struct line *line)
{
	struct statfs filesystem;
	struct statx status;

	vfs_statfs(line->caller, line->paths[0], &filesystem);
	return vfs_stat(line->caller, line->paths[0], &status);
}

static long do_access(struct line *line)
{
	return vfs_access(line->caller, line->paths[0], (int)line->numbers[1] & 7);
}

static long do_readlink(struct line *line)
{
	char text[PATH_MAX];

	line->paths[0].follow = false;
	return vfs_readlink(line->caller, named(line, 0), text);
}

static long do_chdir(struct line *line)
{
	char text[PATH_MAX];
	int err = vfs_chdir(line->caller, line->paths[0]);

	vfs_getcwd(line->caller, text);
	return err;
}

static long do_list(struct line *line)
{
	scoped_writer names = {0};

	return rig_list(line->rig, descriptor(line->numbers[0]), (line->numbers[1] & 7) + 1,
			&names);
}

static long do_seek(struct line *line)
{
	return vfs_seek_directory(line->caller, descriptor(line->numbers[0]),
				  (uint64_t)line->numbers[1]);
}

static long do_mkdir(struct line *line)
{
	return vfs_mkdir(line->caller, named(line, 0), 0777);
}

static long do_mknod(struct line *line)
{
	return vfs_mknod(line->caller, named(line, 0), (uint16_t)line->numbers[1]);
}

static long do_symlink(struct line *line)
{
	return vfs_symlink(line->caller, line->texts[0], named(line, 1));
}

static long do_link(struct line *line)
{
	return vfs_link(line->caller, named(line, 0), named(line, 1));
}

static long do_unlink(struct line *line)
{
	return vfs_unlink(line->caller, named(line, 0));
}

static long do_rmdir(struct line *line)
{
	return vfs_rmdir(line->caller, named(line, 0));
}

static long do_rename(struct line *line)
{
	return vfs_rename(line->caller, named(line, 0), named(line, 1), (unsigned)line->numbers[2]);
}

static long do_chmod(struct line *line)
{
	return vfs_chmod(line->caller, line->paths[0], (uint16_t)line->numbers[1]);
}

static long do_chown(struct line *line)
{
	return vfs_chown(line->caller, line->paths[0], (uid_t)line->numbers[1],
			 (gid_t)line->numbers[2]);
}

static long do_touch(struct line *line)
{
	const struct timespec times[] = {{.tv_sec = line->numbers[1]},
					 {.tv_sec = line->numbers[1]}};

	return vfs_utimens(line->caller, line->paths[0], times);
}

static long do_truncate(struct line *line)
{
	return vfs_truncate(line->caller, named(line, 0), line->numbers[1] & 0xfffff);
}

/* The words are a path, what follows `user.` and a size, which is negative to remove. */
static long do_setxattr(struct line *line)
{
	static const char value[XATTR_SIZE_MAX];
	scoped_free char *name = text_format("user.%.250s", line->texts[1]);
	long size = line->numbers[2] % (XATTR_SIZE_MAX + 1);
	const struct vfs_xattr xattr = {name, size < 0 ? NULL : value, size < 0 ? 0 : size, 0};

	return vfs_setxattr(line->caller, line->paths[0], &xattr);
}

static int replace_descriptor(void *self, int fd, struct host_fd file, bool close_on_exec)
{
	(void)self;
	(void)close_on_exec;
	rig_give(file, fd);
	return 0;
}

/* The words are a descriptor, the style plus three times the type, and the first byte. */
static long do_lock(struct line *line)
{
	unsigned long how = (unsigned long)line->numbers[1];
	struct vfs_lock_request request = {
		.fd = descriptor(line->numbers[0]),
		.style = (enum vfs_lock_style)(how % 3),
		.range = {.l_type = (short)(how / 3 % 3)},
		.replace = replace_descriptor,
	};
	struct vfs_lock_request test = request;

	if (request.style != VFS_LOCK_FLOCK) {
		request.range.l_start = line->numbers[2];
		request.range.l_len = (off_t)(how / 9);
		vfs_lock_test(line->caller, &test);
	}
	return vfs_lock_set(line->caller, &request);
}

/* These two bring on at once what otherwise takes megabytes of calls. */
static long do_sweep(UNUSED struct line *line)
{
	vfs.reclaim_at = 0;
	return vfs_sync();
}

/* As the launcher does it. */
static long do_compact(UNUSED struct line *line)
{
	scoped_layer layer = NULL;
	uint64_t first_id;
	int err = vfs_pause(&first_id);

	if (err < 0)
		return err;
	err = layer_open(vfs.journal.directory, &layer);
	if (err == 0) {
		layer->last_id = first_id - 1;
		err = layer_save(layer, vfs.journal.directory);
	}
	if (vfs_resume(PAUSE_SAME_FILES) < 0)
		abort();
	return err;
}

#define OPERATION(name)          \
	{                        \
#name, do_##name \
	}

static const struct {
	const char *name;
	long (*run)(struct line *line);
} operations[] = {
	OPERATION(open),     OPERATION(close),	  OPERATION(write),    OPERATION(execute),
	OPERATION(stat),     OPERATION(access),	  OPERATION(readlink), OPERATION(chdir),
	OPERATION(list),     OPERATION(seek),	  OPERATION(mkdir),    OPERATION(mknod),
	OPERATION(symlink),  OPERATION(link),	  OPERATION(unlink),   OPERATION(rmdir),
	OPERATION(rename),   OPERATION(chmod),	  OPERATION(chown),    OPERATION(touch),
	OPERATION(truncate), OPERATION(setxattr), OPERATION(lock),     OPERATION(sweep),
	OPERATION(compact),
};

const char *rig_operation(size_t index)
{
	return index < ARRAY_LENGTH(operations) ? operations[index].name : NULL;
}

static void expand(const struct rig *rig, const char *word, char out[PATH_MAX])
{
	scoped_writer text = {0};

	if (*word == '~') {
		wire_print(&text, "%s", rig->root);
		word++;
	}
	for (; *word; word++) {
		if (*word == '+')
			memset(must_have(wire_reserve(&text, NAME_MAX / 3)), 'x', NAME_MAX / 3);
		else if (*word == '%' && word[1])
			wire_print(&text, "%d", descriptor(*++word - '0'));
		else
			wire_put_u8(&text, (uint8_t)*word);
	}
	wire_put_u8(&text, 0);
	snprintf(out, PATH_MAX, "%s", (char *)text.data);
}

static void parse_word(struct line *line, int index, char *word)
{
	struct vfs_path *path = &line->paths[index];
	size_t length = strlen(word);

	line->numbers[index] = strtol(word, NULL, 0);
	*path = rig_path(line->texts[index]);
	path->follow = length == 0 || word[length - 1] != '!';
	if (!path->follow)
		word[length - 1] = '\0';
	if (word[0] == '@' && word[1]) {
		path->dir = descriptor(word[1] - '0');
		path->empty_ok = true;
		path->text = word[2] ? path->text : NULL;
		word += word[2] == '/' ? 3 : 2;
	}
	expand(line->rig, word, line->texts[index]);
}

static long run_line(struct rig *rig, char *text)
{
	const char *name = strsep(&text, " ");
	struct line line;

	line.rig = rig;
	line.caller = &rig->caller;
	for (int i = 0; i < WORDS; i++)
		parse_word(&line, i, text ? strsep(&text, " ") : (char[4]){""});
	for (size_t i = 0; i < ARRAY_LENGTH(operations); i++) {
		if (text_equal(name, operations[i].name))
			return operations[i].run(&line);
	}
	return -ENOSYS;
}

long rig_run(struct rig *rig, const char *script)
{
	scoped_free char *copy = text_copy(script);
	long result = 0;

	for (char *rest = copy; rest && *rest;)
		result = run_line(rig, strsep(&rest, "\n"));
	return result;
}
