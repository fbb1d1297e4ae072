/* capset(2), which passes each set in halves, after a header with a version. */
#include <errno.h>

#include "base/scoped.h"
#include "emulator/credentials/rules.h"

/* Returns the size of the data that goes with the header. */
static long read_header(const struct caller *caller, struct guest_ptr at,
			struct __user_cap_header_struct *header)
{
	const uint32_t preferred = _LINUX_CAPABILITY_VERSION_3;
	const int err = caller_read(caller, header, at, sizeof(*header));

	if (err < 0)
		return err;
	return (long)capability_data_size(header->version)
		       ?: caller_write(caller, at, &preferred, sizeof(preferred)) ?: -EINVAL;
}

int capabilities_take(const struct caller *caller, const struct capset_args *args,
		      struct credentials *own)
{
	struct __user_cap_header_struct header = {0};
	struct __user_cap_data_struct wanted[2] = {0};
	const long size = read_header(caller, args->header, &header);
	const int err =
		size < 0 ? (int)size : caller_read(caller, wanted, args->data, (size_t)size);

	if (err < 0)
		return err;
	if (header.pid != 0 && header.pid != caller->tid)
		return -EPERM;
	return capabilities_set(own, wanted[0].effective | (uint64_t)wanted[1].effective << 32,
				wanted[0].permitted | (uint64_t)wanted[1].permitted << 32,
				wanted[0].inheritable | (uint64_t)wanted[1].inheritable << 32);
}

long serve_capset(const struct caller *caller, const struct capset_args *args)
{
	struct credentials unkept = *caller->credentials;

	return capabilities_take(caller, args, &unkept);
}
