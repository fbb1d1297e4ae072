#include "base/call_filter.h"

#include <errno.h>
#include <seccomp.h>

int call_filter_load(const struct allowed_call calls[], size_t count)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < count && err == 0; i++)
		err = seccomp_rule_add_array(
			filter, SCMP_ACT_ALLOW, calls[i].number, calls[i].is_conditional,
			&SCMP_CMP(calls[i].argument, SCMP_CMP_EQ, calls[i].value, 0));
	if (err == 0)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}
