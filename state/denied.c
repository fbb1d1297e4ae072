#include "state/denied.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/scoped.h"
#include "layer/info_file.h"

#define FILE_NAME "info.denied"

enum {
	MOST_BYTES = 64 << 20
};

int deny_rules_save(const struct deny_rules *deny_rules, struct host_fd sandbox)
{
	scoped_writer out = {0};

	if (deny_rules->count == 0)
		return unlinkat(sandbox.raw, FILE_NAME, 0) == 0 || errno == ENOENT ? 0
										   : last_error();
	deny_rules_encode(deny_rules, &out);
	return out.failed ? -ENOMEM : layer_store_file(sandbox, FILE_NAME, out.data, out.size);
}

int deny_rules_load(struct host_fd sandbox, struct deny_rules *deny_rules)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	int err = host_fd_open_at(sandbox, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);
	ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, &bytes);

	if (size < 0)
		return size == -ENOENT ? 0 : (int)size;

	struct wire_reader in = {(const uint8_t *)bytes, (size_t)size, false};

	deny_rules_decode(&in, deny_rules);
	return in.failed || in.left > 0 ? -EBADMSG : 0;
}
