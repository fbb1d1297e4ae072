/* Sizes, holes, mappings, and copies between descriptors. */
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "tests/guest/guest.h"

enum {
	MEBIBYTE = 1 << 20,
	SPARSE_SIZE = 8 * MEBIBYTE,
};

static void make_sparse(void)
{
	int fd = OK(open("sparse", O_WRONLY | O_CREAT, 0644));

	OK(pwrite(fd, "head", 4, 0));
	OK(pwrite(fd, "middle", 6, SPARSE_SIZE / 2));
	OK(ftruncate(fd, SPARSE_SIZE));
	close(fd);
}

FILE_CASE(truncate_shrinks_and_grows)
{
	OK(truncate("link", 4));
	SAME_TEXT(content("file"), "0123");
	CHECK(!is_old(status("file").st_mtim));
	OK(truncate("other", 100));
	EQUAL(status("other").st_size, 100);
	SAME_TEXT(content("other"), "other");
}

FILE_CASE(truncate_errors)
{
	FAILS(truncate("file", -1), EINVAL);
	FAILS(truncate("dir", 0), EISDIR);
	FAILS(truncate("fifo", 0), EINVAL);
	FAILS(truncate("missing", 0), ENOENT);
	FAILS(ftruncate(OK(open("file", O_RDONLY)), 0), EINVAL);
	FAILS(ftruncate(OK(open("dir", O_RDONLY)), 0), EINVAL);
	FAILS(fallocate(OK(open("file", O_RDONLY)), 0, 0, PAGE), EBADF);
	SAME_TEXT(content("file"), "0123456789");
}

CASE_WITH(holes_survive_a_write, make_sparse)
{
	char middle[7] = "";

	if (status("sparse").st_blocks * 512 >= MEBIBYTE)
		skip("the file system has no holes");

	int fd = OK(open("sparse", O_RDWR));

	OK(write(fd, "H", 1));
	OK(pread(fd, middle, 6, SPARSE_SIZE / 2));
	SAME_TEXT(middle, "middle");
	EQUAL(fd_status(fd).st_size, SPARSE_SIZE);
	CHECK(fd_status(fd).st_blocks * 512 < MEBIBYTE);
	EQUAL(lseek(fd, MEBIBYTE, SEEK_DATA), SPARSE_SIZE / 2);
}

FILE_CASE(fallocate_grows)
{
	EQUAL(posix_fallocate(OK(open("file", O_RDWR)), 0, 2 * PAGE), 0);
	EQUAL(status("file").st_size, 2 * PAGE);
}

FILE_CASE(shared_mapping_writes_through)
{
	char *mapped = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, OK(open("file", O_RDWR)), 0);

	OK(mapped);
	mapped[0] = 'M';
	OK(msync(mapped, PAGE, MS_SYNC));
	SAME_TEXT(content("file"), "M123456789");
}

FILE_CASE(private_mapping_does_not)
{
	int fd = OK(open("file", O_RDONLY));
	char *private = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, fd, 0);
	char *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	OK(private);
	private[0] = 'M';
	FAILS(mprotect(shared, PAGE, PROT_WRITE), EACCES);
	SAME_TEXT(content("file"), "0123456789");
}

FILE_CASE(copies_between_descriptors)
{
	int from = OK(open("file", O_RDONLY));
	int to = OK(open("other", O_WRONLY | O_TRUNC));

	EQUAL(sendfile(to, from, &(off_t){0}, 3), 3);
	OK(lseek(from, 3, SEEK_SET));
	EQUAL(copy_file_range(from, NULL, to, NULL, 3, 0), 3);
	EQUAL(writev(to, (struct iovec[]){{"a", 1}, {"b", 1}}, 2), 2);
	OK(fsync(to));
	OK(fdatasync(to));
	SAME_TEXT(content("other"), "012345ab");
}

FILE_CASE(everyday_ioctls)
{
	int fd = OK(open("file", O_RDONLY));
	int waiting = 0;

	OK(ioctl(fd, FIONREAD, &waiting));
	EQUAL(waiting, 10);
	OK(ioctl(fd, FIOCLEX));
	EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
	EQUAL(isatty(fd), 0);
	EQUAL(errno, ENOTTY);
}
