#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/directory.h"

static struct rig *rig;
static char directory_path[] = "/dev/shm/" RIG_NAME;
static struct host_fd own_directory = {-1};

static void remove_rig(void)
{
	rig_destroy(rig);
}

struct rig *fuzz_rig(void)
{
	if (!rig) {
		rig = rig_create("/dev/shm");
		rig->cache_bytes = 1;
		REQUIRE(atexit(remove_rig) == 0);
	}
	return rig;
}

char *fuzz_file(const void *data, size_t size, struct host_fd *out)
{
	REQUIRE(host_fd_sealed("input", 0, data, size, out) == 0);
	return text_format("/proc/self/fd/%d", out->raw);
}

static void remove_directory(void)
{
	REQUIRE(directory_clear(own_directory) == 0 && rmdir(directory_path) == 0);
}

const char *fuzz_directory(struct host_fd *borrowed)
{
	if (!host_fd_valid(own_directory)) {
		REQUIRE(mkdtemp(directory_path));
		REQUIRE(host_fd_open(directory_path, O_RDONLY | O_DIRECTORY, &own_directory) == 0);
		REQUIRE(atexit(remove_directory) == 0);
	}
	REQUIRE(directory_clear(own_directory) == 0);
	*borrowed = own_directory;
	return directory_path;
}

void fuzz_put(struct host_fd directory, const char *name, const void *data, size_t size)
{
	scoped_fd file = HOST_FD_NONE;

	REQUIRE(host_fd_open_at(directory, name, O_WRONLY | O_CREAT | O_TRUNC, &file) == 0);
	REQUIRE(host_fd_write_all(file, data, size) == 0);
}

struct wire_reader fuzz_take_part(struct wire_reader *in, const char *separator)
{
	const uint8_t *end = memmem(in->next, in->left, separator, strlen(separator));
	const struct wire_reader part = {in->next, end ? (size_t)(end - in->next) : in->left,
					 false};

	wire_get_raw(in, part.left + (end ? strlen(separator) : 0));
	return part;
}
