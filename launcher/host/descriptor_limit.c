#include "launcher/host/descriptor_limit.h"

#include <sys/resource.h>

uint64_t descriptor_limit_raise(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0
		       ? limit.rlim_max
		       : limit.rlim_cur;
}
