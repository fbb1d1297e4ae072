#include "vfs/dev/dev.h"

#include <dirent.h>
#include <linux/major.h>

#include "base/seqpacket.h"
#include "protocol/terminals.h"
#include "vfs/lower/lookup.h"
#include "vfs/tree/descriptor.h"

enum {
	TTY_MINOR = 0,
	PTMX_MINOR = 2,
};

static struct lock asking = LOCK_INIT(LOCK_TERMINALS);

/* Returns the answer's result. */
static int ask(struct terminal_question question, const struct passed_fds *given,
	       struct terminal_answer *answer, struct passed_fds *opened)
{
	scoped_lock(&asking);
	if (seqpacket_send(vfs.terminals, &question, sizeof(question), given, 0) < 0 ||
	    seqpacket_receive(vfs.terminals, answer, 1, opened, 0) != 1 ||
	    seqpacket_receive(vfs.terminals, answer, sizeof(*answer), NULL, 0) != sizeof(*answer))
		return -ENXIO;
	return answer->result;
}

static int list_terminals(UNUSED struct node *directory, struct name_visitor visitor)
{
	struct terminal_answer answer;
	const int count =
		ask((struct terminal_question){.kind = TERMINAL_LIST}, NULL, &answer, NULL);
	int result = 0;

	for (int i = 0; i < count && result == 0; i++)
		result = visitor.visit(visitor.self,
				       &(struct dir_name){decimal(answer.list[i].number).text,
							  answer.list[i].inode, DT_CHR});
	return result;
}

static int has_name(void *name, const struct dir_name *found)
{
	return strcmp(name, found->name) == 0;
}

static int refresh_terminal(struct entry *entry)
{
	return lookup_on_host(
		entry, list_terminals(NULL, (struct name_visitor){has_name, entry->name}), NULL);
}

const struct directory_ops dev_terminals_ops = {refresh_terminal, list_terminals};

bool dev_is_terminal_place(struct node *node)
{
	return (node->directory && node->directory->ops == &dev_terminals_ops) ||
	       node_parent(node)->directory->ops == &dev_terminals_ops;
}

static int open_terminal(struct terminal_question question, const struct passed_fds *given,
			 struct host_fd *out)
{
	scoped_passed_fds opened = {0};
	struct terminal_answer answer;
	const int err = ask(question, given, &answer, &opened);

	if (opened.count == 0)
		return err < 0 ? err : -EMFILE;
	*out = host_fd_move(&opened.items[0]);
	return 0;
}

/* null, zero, full, random and urandom. */
static bool is_harmless(dev_t device)
{
	return major(device) == MEM_MAJOR && minor(device) <= 9 &&
	       (1 << minor(device) & (1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9));
}

int dev_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;

	if (node->type != S_IFCHR || node->mount->kind != MOUNT_DEV)
		return -EACCES;

	int err = lookup_pin_origin(node, &pin, &status);

	if (err == 0)
		err = identity_add(file_id_of(&status), node);
	if (err < 0)
		return err;

	dev_t device = makedev(status.stx_rdev_major, status.stx_rdev_minor);

	if (is_harmless(device))
		return reopen_descriptor(pin.fd, flags & (O_ACCMODE | O_NONBLOCK | O_APPEND), out);
	if (device == makedev(TTYAUX_MAJOR, PTMX_MINOR))
		return open_terminal((struct terminal_question){TERMINAL_OPEN_MASTER, 0, flags},
				     &(struct passed_fds){{pin.fd}, 1}, out);
	if (device == makedev(TTYAUX_MAJOR, TTY_MINOR))
		return open_terminal(
			(struct terminal_question){TERMINAL_OPEN_CONTROLLING, caller->tid, flags},
			NULL, out);
	if (major(device) != UNIX98_PTY_SLAVE_MAJOR)
		return -ENXIO;
	return open_terminal((struct terminal_question){TERMINAL_OPEN_SLAVE, minor(device), flags},
			     NULL, out);
}
