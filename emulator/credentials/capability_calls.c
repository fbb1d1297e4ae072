/* capget(2) and capset(2), which pass each set in halves, after a header with a version. */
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
	if (header->version == _LINUX_CAPABILITY_VERSION_1)
		return sizeof(struct __user_cap_data_struct);
	if (header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == preferred)
		return 2 * sizeof(struct __user_cap_data_struct);
	return caller_write(caller, at, &preferred, sizeof(preferred)) ?: -EINVAL;
}

long serve_capget(const struct caller *caller, const struct capget_args *args)
{
	struct __user_cap_header_struct header = {0};
	const long size = read_header(caller, args->header, &header);
	scoped_writer bytes = {0};

	if (!args->data.addr && size != -EFAULT)
		return 0; /* asks for the version */
	if (size < 0 || header.pid < 0)
		return size < 0 ? size : -EINVAL;

	const struct emulator_frame need = {NEED_CREDENTIALS,
					    .place = (uint64_t)(header.pid ?: caller->tid)};
	const int64_t err = caller_need(caller, need, "", 0, &bytes);
	const struct credentials *own =
		credentials_get(&(struct wire_reader){bytes.data, bytes.size, false});
	struct __user_cap_data_struct data[2];

	if (err < 0 || !own)
		return err < 0 ? err : -ENOMEM;
	for (int i = 0; i < 2; i++)
		data[i] = (struct __user_cap_data_struct){(uint32_t)(own->effective >> 32 * i),
							  (uint32_t)(own->permitted >> 32 * i),
							  (uint32_t)(own->inheritable >> 32 * i)};
	return caller_write(caller, args->data, data, (size_t)size);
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
