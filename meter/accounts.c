#include "meter/accounts.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/scoped.h"
#include "base/text.h"

char *account_read(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	char *text = NULL;
	ssize_t result = host_fd_open(path, O_RDONLY, &file);

	if (result == 0)
		result = host_fd_read_all(file, INT32_MAX, &text);
	/* To go on would be to count too little. Without a meter, the supervisor fails closed. */
	if (result == -ENOMEM || result == -EMFILE || result == -ENFILE || result == -EFBIG)
		abort();
	return result < 0 ? text_copy("") : text;
}

char *account_of(pid_t id, const char *name)
{
	scoped_free char *path = text_format("/proc/%d/%s", id, name);

	return account_read(path);
}

uint64_t account_number(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

uint64_t account_bytes(const char *text, const char *label)
{
	return account_number(text, label) << 10;
}

uint64_t account_setting(const char *path, uint64_t otherwise)
{
	scoped_free char *text = account_read(path);

	return *text ? account_number(text, "") : otherwise;
}
