#include "tests/guest/guest.h"

static char *failure(void)
{
	return text("<%s>", strerrorname_np(errno));
}

static void make_old(const char *path)
{
	const struct timespec old = {OLD_SECONDS, OLD_NANOSECONDS};

	OK(utimensat(AT_FDCWD, path, (struct timespec[]){old, old}, 0));
}

bool is_old(struct timespec time)
{
	return time.tv_sec == OLD_SECONDS && time.tv_nsec == OLD_NANOSECONDS;
}

void make_tree(void)
{
	put("file", "0123456789");
	put("other", "other");
	OK(mkdir("dir", 0755));
	put("dir/inner", "inner");
	OK(mkdir("dir/sub", 0755));
	put("dir/sub/deep", "deep");
	OK(mkdir("empty", 0755));
	OK(mkfifo("fifo", 0644));
	OK(symlink("file", "link"));
	OK(symlink("dir", "dirlink"));
	OK(symlink("missing", "dangling"));
	OK(symlink("loop", "loop"));
	make_old("file");
	make_old("dir");
	make_old("empty");
}

void put(const char *path, const char *data)
{
	int fd = OK(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644));

	EQUAL(write(fd, data, strlen(data)), strlen(data));
	close(fd);
}

void copy_file(const char *from, const char *to)
{
	int source = OK(open(from, O_RDONLY));
	int target = OK(open(to, O_WRONLY | O_CREAT, 0755));
	char block[65536];

	for (long size; (size = OK(read(source, block, sizeof(block)))) > 0;)
		EQUAL(write(target, block, size), size);
	close(source);
	close(target);
}

char *read_rest(int fd)
{
	char *data = NULL;
	size_t size = 0;
	ssize_t got;

	do {
		char *grown = realloc(data, size + PAGE + 1);

		data = grown;
		got = read(fd, data + size, PAGE);
		if (got < 0)
			return failure();
		size += got;
	} while (got > 0);
	data[size] = '\0';
	return data;
}

char *content(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return failure();

	char *data = read_rest(fd);

	close(fd);
	return data;
}

char *link_text(const char *path)
{
	char target[PATH_MAX];
	int length = readlink(path, target, sizeof(target));

	return length < 0 ? failure() : text("%.*s", length, target);
}

static int is_no_dot(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

char *listing(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_no_dot, alphasort);
	char *names = count < 0 ? failure() : text("%s", "");

	for (int i = 0; i < count; i++)
		names = text("%s%s%s", names, i ? " " : "", entries[i]->d_name);
	return names;
}

char *current_directory(void)
{
	char path[PATH_MAX];

	return syscall(SYS_getcwd, path, sizeof(path)) < 0 ? failure() : strdup(path);
}

char *absolute(const char *name)
{
	return text("%s/%s", current_directory(), name);
}

char *fd_path(int fd)
{
	return text("/proc/self/fd/%d", fd);
}

struct stat status(const char *path)
{
	struct stat result;

	check_ok(lstat(path, &result), text("lstat(\"%s\")", path));
	return result;
}

struct stat fd_status(int fd)
{
	struct stat result;

	OK(fstat(fd, &result));
	return result;
}

mode_t permissions(const char *path)
{
	return status(path).st_mode & 07777;
}

bool exists(const char *path)
{
	struct stat ignored;

	if (lstat(path, &ignored) == 0)
		return true;
	EQUAL(errno, ENOENT);
	return false;
}

char *page_edge(int protection)
{
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	OK(pages);
	OK(mprotect(pages + PAGE, PAGE, protection));
	return pages + PAGE;
}
