#include "loader/walk.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/loader.h"
#include "protocol/loader.h"

/* Fewer than Linux allows. The supervisor has the rest. */
enum {
	MOST_NESTED_LINKS = 4,
	MOST_LINKS = 16,
};

struct text {
	const char *next;
	const char *end;
};

struct walk {
	answer_ref place;
	struct text text;
	struct text pending[MOST_NESTED_LINKS];
	int depth;
	int links;
};

answer_ref walk_cwd(const struct answers *answers)
{
	pid_t tid = (pid_t)kernel_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
	const struct answer_key *key = answer_find(answers, SCOPE_TASKS, &tid, sizeof(tid));
	uint64_t value = key ? key->value : 0;

	return answer_stamp_in(value) == answers->moves ? answer_ref_in(value) : ANSWER_UNKNOWN;
}

uint64_t walk_descriptor(const struct answers *answers, int fd, struct stat *real)
{
	if (kernel_call(SYS_fstat, fd, (long)real, (long)UNTRAPPED_MARK, 0, 0, 0) < 0)
		return 0;

	/* NOLINTNEXTLINE(*.uninitialized.Assign): the kernel has filled it in */
	const uint64_t id[] = {real->st_dev, real->st_ino};
	const struct answer_key *key = answer_find(answers, SCOPE_DESCRIPTORS, id, sizeof(id));
	uint64_t value = key ? key->value : 0;

	/* An inode number can pass from a file to a stand-in. */
	/* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult) */
	return S_ISDIR(real->st_mode) == (answer_stamp_in(value) & DESCRIPTOR_STAND_IN) ? value : 0;
}

const struct answer_key *walk_home(const struct answers *answers, answer_ref directory)
{
	answer_ref home = ((struct answer_node *)answer_at(answers, directory))->home;
	const struct answer_key *key = answer_at(answers, home);

	return home != ANSWER_UNKNOWN && answer_ref_in(key->value) == directory ? key : NULL;
}

/* Returns its end, or NULL if it is too long or runs into memory that is not there. */
static const char *measure(const char *path)
{
	char sample;

	for (const char *at = path; at - path < PATH_MAX; at++) {
		if ((at == path || (uint64_t)at % PAGE_BYTES == 0) && !guarded_copy(&sample, at, 1))
			return NULL;
		if (!*at)
			return at;
	}
	return NULL;
}

/* Out of line, so that its frame does not add to the walk's. */
__attribute__((noinline)) static answer_ref start_of(const struct answers *answers, int dir)
{
	struct stat real;

	if (dir == AT_FDCWD)
		return walk_cwd(answers);

	uint64_t value = walk_descriptor(answers, dir, &real);

	return answer_stamp_in(value) & DESCRIPTOR_STAND_IN ? answer_ref_in(value) : ANSWER_UNKNOWN;
}

static void skip_slashes(struct text *text)
{
	while (text->next < text->end && *text->next == '/')
		text->next++;
}

static answer_ref child_of(const struct answers *answers, answer_ref directory, const char *name,
			   size_t size)
{
	if (size == 1 && name[0] == '.')
		return directory;
	if (size == 2 && name[0] == '.' && name[1] == '.') {
		const struct answer_key *home = walk_home(answers, directory);

		return directory == answers->root ? directory : home ? home->scope : ANSWER_UNKNOWN;
	}

	const struct answer_key *key = answer_find(answers, directory, name, size);
	uint64_t value = key ? key->value : 0;

	return answer_is_current(answers->generations, answer_stamp_in(value))
		       ? answer_ref_in(value)
		       : ANSWER_UNKNOWN;
}

static answer_ref enter_link(const struct answers *answers, struct walk *walk,
			     const struct answer_node *link, answer_ref directory)
{
	if (walk->links++ == MOST_LINKS || walk->depth == MOST_NESTED_LINKS)
		return ANSWER_UNKNOWN;
	if (walk->text.next < walk->text.end)
		walk->pending[walk->depth++] = walk->text;
	walk->text = (struct text){link->link, link->link + link->link_size % ANSWER_TEXT_BYTES};
	return link->link[0] == '/' ? answers->root : directory;
}

/* What is left of the text, even a mere slash, makes this a directory and follows a link. */
static answer_ref step(const struct answers *answers, struct walk *walk, bool follow)
{
	const struct answer_node *directory = answer_at(answers, walk->place);
	struct text *text = &walk->text;

	if (directory->type != S_IFDIR)
		return ANSWER_UNKNOWN;
	skip_slashes(text);

	const char *name = text->next;

	while (text->next < text->end && *text->next != '/')
		text->next++;
	if (text->next == name)
		return walk->place;
	if (!(directory->granted & X_OK))
		return ANSWER_UNKNOWN;

	answer_ref child = child_of(answers, walk->place, name, (size_t)(text->next - name));
	const struct answer_node *node = answer_at(answers, child);
	bool is_last = text->next == text->end && walk->depth == 0;

	if (child <= ANSWER_MISSING || node->type != S_IFLNK || (is_last && !follow))
		return child;
	return enter_link(answers, walk, node, walk->place);
}

answer_ref walk_path(const struct answers *answers, int dir, const char *path, bool follow)
{
	struct walk walk;

	walk.text = (struct text){path, path ? measure(path) : NULL};
	walk.depth = walk.links = 0;
	if (!walk.text.end || walk.text.end == path)
		return ANSWER_UNKNOWN;
	walk.place = path[0] == '/' ? answers->root : start_of(answers, dir);
	while (walk.place > ANSWER_MISSING && (walk.text.next < walk.text.end || walk.depth > 0)) {
		if (walk.text.next == walk.text.end)
			walk.text = walk.pending[--walk.depth];
		walk.place = step(answers, &walk, follow);
	}
	return walk.place;
}
