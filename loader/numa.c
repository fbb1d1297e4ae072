/* A sandbox has one NUMA node, so every memory policy comes to the same. See numa(7). */
#include <errno.h>
#include <linux/mempolicy.h>

#include "arch/machine.h"
#include "loader/emulation.h"

enum {
	WORD_BITS = 64
};

long emulate_get_mempolicy(const uint64_t arguments[6])
{
	uint64_t *nodes = (uint64_t *)arguments[1];
	const uint64_t count = arguments[2];
	const uint64_t flags = arguments[4];
	const int mode = MPOL_DEFAULT; /* or the node, which is 0 too */

	if ((flags & ~(uint64_t)(MPOL_F_NODE | MPOL_F_ADDR | MPOL_F_MEMS_ALLOWED)) ||
	    (nodes && (count == 0 || count > (uint64_t)PAGE_BYTES * 8)) ||
	    (arguments[3] && !(flags & MPOL_F_ADDR)))
		return -EINVAL;
	if (arguments[0] && !guarded_copy((void *)arguments[0], &mode, sizeof(mode)))
		return -EFAULT;
	/* The kernel takes the count for one more than the bits that there are. */
	for (uint64_t i = 0; nodes && i * WORD_BITS + 1 < count; i++) {
		const uint64_t word = i == 0 && (flags & MPOL_F_MEMS_ALLOWED);

		if (!guarded_copy(nodes + i, &word, sizeof(word)))
			return -EFAULT;
	}
	return 0;
}

static long check_policy(unsigned mode, uint64_t nodes, uint64_t count)
{
	uint64_t first = 0;

	if (nodes && count > 1 && !guarded_copy(&first, (const void *)nodes, sizeof(first)))
		return -EFAULT;
	mode &= ~(unsigned)MPOL_MODE_FLAGS;
	if (mode == MPOL_DEFAULT || mode == MPOL_LOCAL)
		return first == 0 ? 0 : -EINVAL;
	return mode < MPOL_MAX && ((first & 1) || (mode == MPOL_PREFERRED && first == 0)) ? 0
											  : -EINVAL;
}

long emulate_set_mempolicy(const uint64_t arguments[6])
{
	return check_policy((unsigned)arguments[0], arguments[1], arguments[2]);
}

long emulate_mbind(const uint64_t arguments[6])
{
	return arguments[0] % PAGE_BYTES != 0
		       ? -EINVAL
		       : check_policy((unsigned)arguments[2], arguments[3], arguments[4]);
}
