/* Finds lines by a regular expression. Its memory counts against the sandbox, so it is small. */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <fcntl.h>
#include <pcre2.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "mcp/files/walk.h"

enum {
	LONGEST_LINE = 4 << 20,
	SHOWN_BYTES = 400,
	SHOWN_BEFORE_MATCH = 100,
	BINARY_TEST_BYTES = 8000, /* as in Git */
	MATCH_HEAP_KIB = 8 << 10,
	LINES_BETWEEN_CLOCKS = 64,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ELLIPSIS "..."

struct excerpt {
	char text[SHOWN_BYTES + 2 * sizeof(ELLIPSIS)];
	size_t size;
};

struct search {
	pcre2_code *pattern;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	uint32_t context;
};

/* The search of one file. */
struct scan {
	struct walk *walk;
	const char *path;
	uint64_t line;
	uint64_t last_shown;
	uint64_t show_until;
	struct excerpt recent[FILE_MOST_CONTEXT]; /* by line, in a ring */
	bool is_done;
};

static size_t character_start(const char *line, size_t size, size_t at)
{
	for (int back = 0; back < 3 && at > 0 && at < size && (line[at] & 0xc0) == 0x80; back++)
		at--;
	return at;
}

/* Of a long line, the part around `focus`. */
static void excerpt_of(const char *line, size_t size, size_t focus, struct excerpt *out)
{
	const size_t wanted = size > SHOWN_BYTES ? focus - MIN(focus, SHOWN_BEFORE_MATCH) : 0;
	const size_t start = character_start(line, size, wanted);
	const size_t end = character_start(line, size, MIN(size, start + SHOWN_BYTES));
	char *next = stpcpy(out->text, start > 0 ? ELLIPSIS : "");

	next = stpcpy(mempcpy(next, line + start, end - start), end < size ? ELLIPSIS : "");
	out->size = (size_t)(next - out->text);
}

static void show(struct scan *scan, enum file_record_kind kind, uint64_t line,
		 const struct excerpt *excerpt)
{
	walk_record(scan->walk, kind, scan->path, line, excerpt->text, excerpt->size);
	scan->last_shown = line;
}

static void show_match(struct scan *scan, const char *line, size_t size)
{
	const struct search *search = scan->walk->self;
	const uint64_t before = MIN(search->context, scan->line - 1 - scan->last_shown);
	struct excerpt excerpt;

	for (uint64_t number = scan->line - before; number < scan->line; number++)
		show(scan, RECORD_CONTEXT, number, &scan->recent[number % FILE_MOST_CONTEXT]);
	excerpt_of(line, size, pcre2_get_ovector_pointer(search->match)[0], &excerpt);
	show(scan, RECORD_MATCH, scan->line, &excerpt);
	scan->show_until = scan->line + search->context;
}

static void keep_context(struct scan *scan, const char *line, size_t size)
{
	struct excerpt *excerpt = &scan->recent[scan->line % FILE_MOST_CONTEXT];

	excerpt_of(line, size, 0, excerpt);
	if (scan->line <= scan->show_until)
		show(scan, RECORD_CONTEXT, scan->line, excerpt);
}

static void give_up(struct scan *scan, const char *reason)
{
	scoped_free char *note =
		text_format("not searched from line %ju on: %s", (uintmax_t)scan->line, reason);

	walk_skip(scan->walk, scan->path, note);
	scan->is_done = true;
}

/* The compiled code has a small stack, and the interpreter uses the heap. */
static int match(const struct search *search, const char *line, size_t size)
{
	const int result = pcre2_match(search->pattern, (PCRE2_SPTR)line, size, 0, 0, search->match,
				       search->limits);

	return result != PCRE2_ERROR_JIT_STACKLIMIT
		       ? result
		       : pcre2_match(search->pattern, (PCRE2_SPTR)line, size, 0, PCRE2_NO_JIT,
				     search->match, search->limits);
}

static void take_line(struct scan *scan, const char *line, size_t size)
{
	const struct search *search = scan->walk->self;

	size -= size > 0 && line[size - 1] == '\r';
	scan->line++;

	const int result = match(search, line, size);

	if (result >= 0 && (scan->walk->flags & FILE_NAMES_ONLY)) {
		walk_record(scan->walk, RECORD_MATCH, scan->path, scan->line, "", 0);
		scan->is_done = true;
	} else if (result >= 0) {
		show_match(scan, line, size);
	} else if (result != PCRE2_ERROR_NOMATCH) {
		give_up(scan, "the pattern needs too much work there");
	} else if (search->context > 0) {
		keep_context(scan, line, size);
	}
	if (scan->line % LINES_BETWEEN_CLOCKS == 0 && !walk_goes_on(scan->walk))
		scan->is_done = true;
}

/* Returns how many bytes are left of an unfinished line, which it moves to the front. */
static size_t take_lines(struct scan *scan, char *bytes, size_t size)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	char *next = bytes;

	if (scan->line == 0 && size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0)
		next += mark;
	for (char *end; !scan->is_done && (end = memchr(next, '\n', (size_t)(bytes + size - next)));
	     next = end + 1)
		take_line(scan, next, (size_t)(end - next));
	memmove(bytes, next, (size_t)(bytes + size - next));
	return (size_t)(bytes + size - next);
}

static int scan_file(struct scan *scan, struct host_fd file)
{
	static char bytes[LONGEST_LINE];
	long got = checked(read(file.raw, bytes, BINARY_TEST_BYTES));
	size_t held = 0;

	if (got > 0 && memchr(bytes, '\0', (size_t)got)) {
		if (text_equal(scan->path, scan->walk->operation->path))
			walk_skip(scan->walk, scan->path, "binary files are not searched");
		return 0;
	}
	while (got > 0 && !scan->is_done) {
		held = take_lines(scan, bytes, held + (size_t)got);
		got = checked(read(file.raw, bytes + held, sizeof(bytes) - held));
	}
	if (scan->is_done || held == 0)
		return (int)MIN(got, 0);
	if (held < sizeof(bytes)) {
		take_line(scan, bytes, held);
	} else {
		scan->line++;
		give_up(scan, "that line is longer than 4 MiB");
	}
	return (int)got;
}

static void search_one(struct walk *walk, const struct found *found)
{
	struct scan scan = {.walk = walk, .path = found->path};
	scoped_fd file = HOST_FD_NONE;

	if (found->is_ignored || !S_ISREG(found->type))
		return;

	int err = host_fd_open(found->path, O_RDONLY | O_NONBLOCK, &file);

	if (err == 0)
		err = scan_file(&scan, file);
	if (err < 0)
		walk_skip(walk, found->path, strerror(-err));
}

static int compile(struct search *search, const char *pattern, uint32_t flags,
		   struct problem *problem)
{
	const uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
				 (flags & FILE_LITERAL ? PCRE2_LITERAL : PCRE2_UCP) |
				 (flags & FILE_IGNORE_CASE ? PCRE2_CASELESS : 0);
	PCRE2_UCHAR reason[256];
	PCRE2_SIZE offset = 0;
	int code = 0;

	search->pattern = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code,
					&offset, NULL);
	if (!search->pattern) {
		pcre2_get_error_message(code, reason, sizeof(reason));
		return problem_set(
			problem, -EINVAL,
			"the pattern is wrong at byte %zu: %s; correct it, or set literal", offset,
			(char *)reason);
	}
	pcre2_jit_compile(search->pattern, PCRE2_JIT_COMPLETE);
	search->match = must_have(pcre2_match_data_create(1, NULL));
	search->limits = must_have(pcre2_match_context_create(NULL));
	pcre2_set_heap_limit(search->limits, MATCH_HEAP_KIB);
	return 0;
}

int operation_search(struct operation *operation)
{
	struct search search = {0};
	struct walk walk = {
		.operation = operation, .visit = search_one, .self = &search, .depth = UINT32_MAX};
	int err = walk_prepare(&walk);
	const uint32_t context = wire_get_u32(&operation->request);

	search.context = MIN(context, FILE_MOST_CONTEXT);
	if (err == 0)
		err = compile(&search, wire_get_string(&operation->request), walk.flags,
			      &operation->problem);
	return err < 0 ? err : walk_run(&walk);
}
