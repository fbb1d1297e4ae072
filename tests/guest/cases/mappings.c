/* Mappings of files, and what can be asked about memory. */
#include <linux/mempolicy.h>

#include "tests/guest/guest.h"

static void make_pages(void)
{
	make_tree();
	put("pages", repeated("o", 3 * PAGE));
}

static char *map(int fd, int protection, int flags, off_t offset)
{
	char *start = mmap(NULL, 3 * PAGE - offset, protection, flags, fd, offset);

	OK(start == MAP_FAILED ? -1 : 0);
	return start;
}

static void write_each_page(void)
{
	int fd = OK(open("pages", O_WRONLY));

	for (int page = 0; page < 3; page++)
		EQUAL(pwrite(fd, "abc" + page, 1, page * PAGE), 1);
	close(fd);
}

CASE_WITH(shared_one_sees_the_first_change, make_pages)
{
	int fd = OK(open("pages", O_RDONLY));
	volatile char *whole = map(fd, PROT_READ, MAP_SHARED, 0);
	volatile char *tail = map(fd, PROT_READ, MAP_SHARED, 2 * PAGE);

	close(fd);
	EQUAL(whole[0], 'o');
	write_each_page();
	SAME_TEXT(text("%c%c%c%c", whole[0], whole[PAGE], whole[2 * PAGE], tail[0]), "abcc");
	EQUAL(dup(0), fd);
	FAILS(mprotect((void *)whole, PAGE, PROT_READ | PROT_WRITE), EACCES);
}

CASE_WITH(busy_child_sees_it_too, make_pages)
{
	int fd = OK(open("pages", O_RDONLY));
	volatile char *pages = map(fd, PROT_READ, MAP_SHARED, 0);

	close(fd);

	pid_t child = start_child();

	while (child == 0 && pages[PAGE] == 'o')
		sched_yield();
	if (child == 0)
		_exit(pages[PAGE]);
	OK(munmap((void *)pages, 3 * PAGE));
	write_each_page();
	EQUAL(outcome(child), 'b');
}

CASE_WITH(one_mapping_sees_another, make_pages)
{
	volatile char *reader = map(OK(open("pages", O_RDONLY)), PROT_READ, MAP_SHARED, 0);

	map(OK(open("pages", O_RDWR)), PROT_WRITE, MAP_SHARED, 0)[7] = '!';
	EQUAL(reader[7], '!');
}

CASE_WITH(private_one_keeps_only_its_written_pages, make_pages)
{
	volatile char *pages =
		map(OK(open("pages", O_RDONLY)), PROT_READ | PROT_WRITE, MAP_PRIVATE, 0);

	EQUAL(pages[0], 'o');
	pages[PAGE] = '!';
	write_each_page();
	SAME_TEXT(text("%c%c%c", pages[0], pages[PAGE], pages[2 * PAGE]), "a!c");
	pages[0] = '?';
	EQUAL(content("pages")[0], 'a');
}

CASE(mincore_tells_touched_pages)
{
	char *pages = map(-1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	unsigned char resident[3];

	pages[PAGE] = 1;
	OK(mincore(pages, 3 * PAGE - 1, resident));
	SAME_TEXT(text("%d%d%d", resident[0], resident[1], resident[2]), "010");
	FAILS(mincore(pages + 1, PAGE, resident), EINVAL);
	FAILS(mincore(pages, PAGE, (void *)page_edge(PROT_NONE)), EFAULT);
	OK(munmap(pages + PAGE, PAGE));
	FAILS(mincore(pages, 3 * PAGE, resident), ENOMEM);
}

CASE(first_numa_node_is_allowed)
{
	unsigned long nodes[16] = {0};
	const unsigned long bits = sizeof(nodes) * 8;
	int mode = -1;

	if (syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0) < 0 &&
	    (errno == ENOSYS || errno == EPERM))
		skip("the kernel has no NUMA, or a container refuses its calls");
	EQUAL(mode, MPOL_DEFAULT);
	OK(syscall(SYS_get_mempolicy, NULL, nodes, bits, NULL, MPOL_F_MEMS_ALLOWED));
	CHECK(nodes[0] & 1);
	OK(syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, nodes, bits));
	FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, NULL, 0), EINVAL);
	FAILS(syscall(SYS_get_mempolicy, page_edge(PROT_NONE), NULL, 0, NULL, 0), EFAULT);
}
