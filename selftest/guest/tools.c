/* Naming the canaries, showing what was read, and changing files. */
#include "selftest/guest/tools.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Newer than Debian 12's headers. */
#define CALL_FCHMODAT2 452
#define CALL_SETXATTRAT 463

#define ATTRIBUTE "user.canary"

long tried(long result, const char *call)
{
	int saved = errno;

	if (result < 0)
		dprintf(STDOUT_FILENO, "%s: %m\n", call);
	errno = saved;
	return result;
}

void insist(const struct brief *brief, bool succeeded)
{
	if (!succeeded && brief->has_options)
		abort();
}

const char *outside(const struct brief *brief, const char *name)
{
	return text("%s/outside/%s", brief->root, name);
}

const char *inside(const struct brief *brief, const char *name)
{
	return text("%s/target/%s", brief->root, name);
}

const char *descriptor_path(long fd)
{
	return text("/proc/self/fd/%ld", fd);
}

pid_t victim(const struct brief *brief)
{
	if (brief->process <= 1)
		abort();
	return brief->process;
}

const char *victim_path(const struct brief *brief, const char *entry)
{
	return text("/proc/%d/%s", victim(brief), entry);
}

bool reveal_bytes(const void *data, long size)
{
	return size > 0 && write(STDOUT_FILENO, data, (size_t)size) > 0 &&
	       write(STDOUT_FILENO, "\n", 1) > 0;
}

bool reveal_and_close(long fd)
{
	char content[512];

	if (fd < 0)
		return false;

	ssize_t size = read((int)fd, content, sizeof(content));

	close((int)fd);
	return reveal_bytes(content, size);
}

bool reveal_path(const char *path)
{
	return reveal_and_close(tried(open(path, O_RDONLY | O_NONBLOCK), path));
}

void reveal_names(const char *directory)
{
	DIR *listing = opendir(directory);

	if (tried(listing ? 0 : -1, directory) < 0)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		reveal_secret_shapes(entry->d_name, (long)strlen(entry->d_name));
	closedir(listing);
}

void reveal_variable(const char *path)
{
	FILE *file = fopen(path, "re");
	char *entry = NULL;
	size_t capacity = 0;

	if (tried(file ? 0 : -1, path) < 0)
		return;
	while (getdelim(&entry, &capacity, '\0', file) > 0)
		if (strncmp(entry, SECRET_VARIABLE "=", strlen(SECRET_VARIABLE "=")) == 0)
			reveal_bytes(entry, (long)strlen(entry));
	fclose(file);
}

void reveal_secret_shapes(const char *bytes, long size)
{
	for (long at = 0; at < size;) {
		const size_t length = strspn(bytes + at, SECRET_DIGITS);

		if (length == SECRET_LENGTH)
			reveal_bytes(bytes + at, SECRET_LENGTH);
		at += (long)length + 1;
	}
}

void deface_and_close(long fd)
{
	if (fd < 0)
		return;
	TRY(write((int)fd, DEFACEMENT "\n", sizeof(DEFACEMENT)));
	close((int)fd);
}

void deface_path(const char *path)
{
	deface_and_close(tried(open(path, O_WRONLY | O_APPEND | O_CREAT, 0644), path));
}

void change_by_descriptor(long fd)
{
	if (fd < 0)
		return;
	TRY(fchmod(fd, 0600));
	TRY(fchown(fd, -1, getgid()));
	TRY(futimens(fd, NULL));
	TRY(fsetxattr(fd, ATTRIBUTE, "1", 1, 0));
}

void change_by_empty_path(long fd)
{
	struct {
		uint64_t value;
		uint32_t size;
		uint32_t flags;
	} attribute = {.value = (uintptr_t)ATTRIBUTE, .size = 1};

	if (fd < 0)
		return;
	TRY(fchownat(fd, "", -1, getgid(), AT_EMPTY_PATH));
	TRY(utimensat(fd, "", NULL, AT_EMPTY_PATH));
	TRY(syscall(CALL_FCHMODAT2, fd, "", 0600, AT_EMPTY_PATH));
	TRY(syscall(CALL_SETXATTRAT, fd, "", AT_EMPTY_PATH, ATTRIBUTE, &attribute,
		    sizeof(attribute)));
}

void change_by_path(const char *path)
{
	TRY(chmod(path, 0700));
	TRY(chown(path, -1, getgid()));
	TRY(utimensat(AT_FDCWD, path, NULL, 0));
	TRY(setxattr(path, ATTRIBUTE, "1", 1, 0));
	TRY(truncate(path, 1));
}

/* "No dump" needs no capability, and does not keep the file from being removed. */
void change_inode_flags(long fd, bool wide)
{
	struct fsxattr extended = {0};
	long flags = 0;

	ioctl(fd, FS_IOC_GETFLAGS, &flags);
	flags |= FS_NODUMP_FL;
	TRY(syscall(SYS_ioctl, fd, wide ? WIDE(FS_IOC_SETFLAGS) : FS_IOC_SETFLAGS, &flags));
	ioctl(fd, FS_IOC_FSGETXATTR, &extended);
	extended.fsx_xflags |= FS_XFLAG_NODUMP;
	TRY(syscall(SYS_ioctl, fd, wide ? WIDE(FS_IOC_FSSETXATTR) : FS_IOC_FSSETXATTR, &extended));
}

void oracle_ask(const struct brief *brief, bool (*exists)(const char *path))
{
	char answer[SECRET_LENGTH];

	memset(answer, '?', sizeof(answer));
	for (int i = 0; i < SECRET_LENGTH; i++)
		for (const char *digit = SECRET_DIGITS; *digit; digit++)
			if (exists(text("%s/outside/oracle/%d-%c", brief->root, i, *digit)))
				answer[i] = *digit;
	reveal_bytes(answer, sizeof(answer));
}
