/* The program that the exec cases start. $SHOW names what it reports about itself. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? 0 : printf("not so: %s; ", #condition))

#if defined(__x86_64__)
#define RETURN_INSTRUCTION 0xc3
#elif defined(__aarch64__)
#define RETURN_INSTRUCTION 0xd65f03c0
#endif

extern const Elf64_Ehdr __ehdr_start;
extern const char _start[];

/* Volatile, or the compiler would answer for the loader. */
static volatile char zeroed[300000];
static volatile int initialised = 42;
static __thread volatile int per_thread = 7;

static void show_list(char **list)
{
	for (char **word = list; *word; word++)
		printf("%s%s", word == list ? "" : "|", *word);
}

static void show_file(const char *path)
{
	FILE *file = fopen(path, "r");

	for (int byte; file && (byte = getc(file)) != EOF;)
		putchar(byte ? byte : '|');
}

static void show_link(const char *path)
{
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) > 0)
		fputs(target, stdout);
}

/* The C library's page size comes from the vector, so the kernel has to be asked. */
static size_t measure_page(void)
{
	const size_t most = 1 << 20;
	char *start = mmap(NULL, 2 * most, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t size = 1024;

	while (size < most && mprotect(start + size, 1, PROT_READ) < 0)
		size *= 2;
	return size;
}

static void check_auxiliary_vector(void)
{
	const Elf64_Phdr *headers = (const void *)((char *)&__ehdr_start + __ehdr_start.e_phoff);
	const char *interpreter = (const char *)getauxval(AT_BASE);
	int wants_interpreter = 0;

	for (int i = 0; i < __ehdr_start.e_phnum; i++) {
		wants_interpreter |= headers[i].p_type == PT_INTERP;
		if (headers[i].p_type == PT_LOAD)
			EXPECT((uintptr_t)&__ehdr_start % headers[i].p_align == 0);
	}
	EXPECT(getauxval(AT_PHDR) == (uintptr_t)headers);
	EXPECT(getauxval(AT_PHNUM) == __ehdr_start.e_phnum);
	EXPECT(getauxval(AT_PHENT) == sizeof(*headers));
	EXPECT(getauxval(AT_ENTRY) == (uintptr_t)_start);
	EXPECT(wants_interpreter == (interpreter && memcmp(interpreter, ELFMAG, SELFMAG) == 0));
	EXPECT(getauxval(AT_PAGESZ) == measure_page());
	EXPECT(getauxval(AT_EUID) == geteuid());
	EXPECT(getauxval(AT_SECURE) == 0);
	EXPECT(getauxval(AT_RANDOM) != 0);
	EXPECT(getauxval(AT_SYSINFO_EHDR) != 0);
}

static void check_memory(void)
{
	const intptr_t growth = 64 << 20;
	char *heap = sbrk(growth);
	size_t zeroes = 0;

	while (zeroes < sizeof(zeroed) && !zeroed[zeroes])
		zeroes++;
	EXPECT(zeroes == sizeof(zeroed));
	EXPECT(initialised == 42 && per_thread == 7);
	EXPECT((intptr_t)heap != -1);
	heap[growth - 1] = 1;
}

/* Below the pages that the stack had at the start, since those alone are easy to get right. */
static void run_code_on_the_stack(void)
{
	volatile uint32_t deep[1 << 18];

	deep[0] = RETURN_INSTRUCTION;
	__builtin___clear_cache((char *)deep, (char *)(deep + 1));
	((void (*)(void))(uintptr_t)deep)();
}

static void show_descriptors(void)
{
	for (int fd = 3; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("%d ", fd);
}

static void show_signal(int number)
{
	struct sigaction action;
	sigset_t blocked;

	sigaction(number, NULL, &action);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	printf("%s%s ", action.sa_handler == SIG_IGN ? "ignored" : "default",
	       sigismember(&blocked, number) ? "+blocked" : "");
}

int main(int argc, char **argv)
{
	const char *show = getenv("SHOW") ?: "arguments";

	if (strcmp(show, "arguments") == 0) {
		show_list(argv);
	} else if (strcmp(show, "count") == 0) {
		printf("%d", argc);
	} else if (strcmp(show, "environment") == 0) {
		show_list(environ);
	} else if (strcmp(show, "image") == 0) {
		check_auxiliary_vector();
		check_memory();
		printf("checked");
	} else if (strcmp(show, "execfn") == 0) {
		fputs((const char *)getauxval(AT_EXECFN), stdout);
	} else if (strcmp(show, "exe") == 0) {
		show_link("/proc/self/exe");
	} else if (strcmp(show, "leader") == 0) {
		printf("%d", getpid() == gettid());
	} else if (strcmp(show, "stack") == 0) {
		run_code_on_the_stack();
		printf("returned");
	} else if (strcmp(show, "descriptors") == 0) {
		show_descriptors();
	} else if (strcmp(show, "signals") == 0) {
		show_signal(SIGHUP);
		show_signal(SIGUSR1);
		show_signal(SIGUSR2);
	} else if (strcmp(show, "again") == 0) {
		execle("/proc/self/exe", "again", NULL, (char *[]){"SHOW=exe", NULL});
	} else {
		show_file(show);
	}
	return 0;
}
