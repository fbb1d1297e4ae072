#include "vfs/overlay/writers.h"

#include "vfs/tree/descriptor.h"
#include "vfs/tree/tags.h"

/*
 * Another thread's new child has a copy of the descriptor until its own exec. On Linux that makes
 * builds fail now and then, and here the wait is longer. So such a copy does not count.
 */
static bool holds_to_write(pid_t pid, struct node *node)
{
	scoped_vector struct fd_numbers numbers = {0};
	struct description description;
	struct descriptor descriptor;

	descriptor_list(pid, &numbers);
	vector_for_each(number, &numbers) {
		if (descriptor_identify(pid, *number, &descriptor) == 0 &&
		    descriptor.node == node &&
		    descriptor_describe(pid, *number, &description) == 0 &&
		    (description.flags & O_ACCMODE) != O_RDONLY &&
		    (pid == node->use.writer || !(description.flags & O_CLOEXEC)))
			return true;
	}
	return false;
}

bool writers_exist(struct node *node, struct host_fd content)
{
	if (!node->use.writer || !tag_has_writer((struct scratch_file){content}))
		return false;

	scoped_vector struct pid_list processes = vfs.guests.list(0);

	vector_for_each(pid, &processes) {
		if (holds_to_write(*pid, node))
			return true;
	}
	return false;
}
