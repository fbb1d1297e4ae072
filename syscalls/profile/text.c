#include "syscalls/profile/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/suggest.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
/* With these, a list that was copied from JSON, YAML or a program's source reads as well. */
#define SEPARATORS " \t\f\v,;\"'`[]"

enum {
	MOST_BYTES = 1 << 20
};

struct reader {
	const char *file;
	unsigned line;
	struct syscall_profile added;
	struct syscall_profile removed;
	struct problem *problem;
};

int syscall_number_of(const char *name)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (syscall_table[number].name && text_equal(syscall_table[number].name, name))
			return number;
	return -1;
}

/* Takes `fault`. */
static int fail(const struct reader *reader, char *fault)
{
	if (reader->file && reader->line)
		problem_set(reader->problem, 0, "%s:%u: %s", reader->file, reader->line, fault);
	else
		problem_set(reader->problem, 0, "%s: %s", reader->file ?: "--syscalls", fault);
	free(fault);
	return -EINVAL;
}

static const char *nearest_name(const char *word)
{
	struct suggestion suggestion = {.typed = word};

	for (int name = 0; name < PROFILE_NAME_COUNT; name++)
		suggestion_offer(&suggestion, profile_names[name]);
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (syscall_table[number].name)
			suggestion_offer(&suggestion, syscall_table[number].name);
	return suggestion.best;
}

static char *describe_unknown(const char *word)
{
	if (word[0] == '{')
		return text_copy(
			"this looks like a seccomp profile in JSON; write only the names of "
			"the calls, one on each line");
	if (word[0] == '-' && syscall_number_of(word + 1) >= 0)
		return text_format("'%s' is no system call; to leave it out, write '!%s'", word,
				   word + 1);
	if (isdigit((unsigned char)word[0]))
		return text_format(
			"'%.64s' is no name; 'cordon syscalls' lists the name of each number",
			word);
	if (nearest_name(word))
		return text_format("unknown system call '%.64s'; did you mean '%s'?", word,
				   nearest_name(word));
	return text_format("unknown system call '%.64s'; 'cordon syscalls' lists them, and a "
			   "comment starts with #",
			   word);
}

/* Cuts off what manuals and headers put around a name. */
static char *bare_name(char *word)
{
	static const char *const prefixes[] = {"sys_", "__nr_"};
	char *bracket = strchr(word, '(');

	for (char *at = word; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (bracket && (text_equal(bracket, "()") || text_equal(bracket, "(2)")))
		*bracket = '\0';
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
		if (text_starts(word, prefixes[i]))
			return word + strlen(prefixes[i]);
	return word;
}

/*
 * A list from strace has calls that cordon serves, or from which programs fall back. Naming those
 * changes nothing. But whoever names one that cordon reports as refused expects it to work.
 */
static int add_call(struct reader *reader, int number)
{
	const struct syscall_row *row = &syscall_table[number];

	if (row->verdict.is_noted && row->rule_count == 0)
		return fail(reader,
			    text_format("cordon always refuses '%s', and a profile can only "
					"narrow the default; remove it",
					row->name));
	reader->added.has[number] = syscall_reaches_kernel(row);
	return 0;
}

/* Leaving out a call that is served would not stop it, which its writer would not expect. */
static int remove_call(struct reader *reader, int number)
{
	const struct syscall_row *row = &syscall_table[number];

	if (profile_named(PROFILE_MINIMAL).has[number])
		return fail(reader,
			    text_format("cordon itself needs '%s' in the sandbox; remove '!%s'",
					row->name, row->name));
	if (!syscall_reaches_kernel(row) && syscall_may(row, SYSCALL_SERVE))
		return fail(
			reader,
			text_format("cordon answers '%s' itself, so it never reaches the kernel, "
				    "and no profile stops it; remove '!%s'",
				    row->name, row->name));
	reader->removed.has[number] = true;
	return 0;
}

static int read_word(struct reader *reader, char *word)
{
	const bool removes = word[0] == '!';
	const char *name = bare_name(word + removes);
	const int number = syscall_number_of(name);

	if (number >= 0)
		return removes ? remove_call(reader, number) : add_call(reader, number);
	/* A list serves on any processor. No program here can make this call. */
	if (syscall_name_is_legacy(name))
		return 0;
	for (enum profile_name named = 0; named < PROFILE_NAME_COUNT; named++) {
		if (!text_equal(name, profile_names[named]))
			continue;
		if (removes)
			return fail(reader, text_format("'%s' would leave out all that cordon "
							"needs; put ! before calls only",
							word));

		const struct syscall_profile profile = profile_named(named);

		for (int i = 0; i < SYSCALL_LIMIT; i++)
			reader->added.has[i] |= profile.has[i];
		return 0;
	}
	return fail(
		reader,
		*name ? describe_unknown(name)
		      : text_format("'%.64s' lacks a name; write it with no space, as in !madvise",
				    word));
}

static int read_line(struct reader *reader, char *line)
{
	char *rest = NULL;
	int err = 0;

	line[strcspn(line, "#")] = '\0';
	/* Files that were joined have a mark in the middle, and web pages have such spaces. */
	for (char *at; (at = strstr(line, UTF8_BOM));)
		memset(at, ' ', strlen(UTF8_BOM));
	for (char *at; (at = strstr(line, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	line += strspn(line, " \t");
	if (text_starts(line, "- ") || text_starts(line, "* "))
		line++;
	for (char *word = strtok_r(line, SEPARATORS, &rest); word && err == 0;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		err = read_word(reader, word);
	return err;
}

/* Appends each name of a call that `profile` has and `other` lacks, after `before`. */
static void list_difference(const struct syscall_profile *profile,
			    const struct syscall_profile *other, const char *before, char **text)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (profile->has[number] && !other->has[number])
			text_replace(text, text_format("%s%s%s", *text, before,
						       syscall_table[number].name));
}

/* Adding them in silence would let more reach the kernel than the operator has listed. */
static int check_needed(struct reader *reader)
{
	const struct syscall_profile needed = profile_named(PROFILE_MINIMAL);
	scoped_free char *lacking = text_copy("");

	list_difference(&needed, &reader->added, ", ", &lacking);
	reader->line = 0;
	if (!*lacking)
		return 0;
	return fail(reader,
		    text_format("the list lacks calls that cordon itself needs in the sandbox; "
				"add the word 'minimal', which stands for them: %s",
				lacking + 2));
}

int profile_parse(const char *text, size_t size, const char *file, struct syscall_profile *out,
		  struct problem *problem)
{
	struct reader reader = {.file = file, .line = 1, .problem = problem};
	scoped_free char *copy = must_have(strndup(text, size));

	if (strlen(copy) < size)
		return fail(&reader,
			    text_copy("this is not plain text; if it is UTF-16, save it as UTF-8"));
	for (char *line = copy; *line; reader.line++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (text_starts(end, "\r\n") ? 2 : *end != '\0');

		*end = '\0';
		if (read_line(&reader, line) < 0)
			return -EINVAL;
		line = next;
	}
	if (check_needed(&reader) < 0)
		return -EINVAL;
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		out->has[number] = reader.added.has[number] && !reader.removed.has[number];
	return 0;
}

static int refuse_file(const char *path, int err, struct problem *problem)
{
	const char *meant = err == -ENOENT ? nearest_name(path) : NULL;

	if (meant && syscall_number_of(meant) < 0)
		return problem_set(problem, err,
				   "--syscalls '%s' is no profile and no file; did you mean '%s'?",
				   path, meant);
	return problem_set(problem, err,
			   "cannot read --syscalls '%s': %s; write default, strict, a list such as "
			   "strict,waitid, or a file with the names of calls",
			   path, strerror(-err));
}

int profile_read(const char *value, struct syscall_profile *out, struct problem *problem)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;

	if (!value) {
		*out = profile_named(PROFILE_DEFAULT);
		return 0;
	}
	if (!narrowing_names_file(value))
		return profile_parse(value, strlen(value), NULL, out, problem);

	/* A FIFO that has no writer is then empty, and one that has is waited for. */
	int err = host_fd_open(value, O_RDONLY | O_NOCTTY | O_NONBLOCK, &file);

	if (err == 0)
		err = (int)checked(fcntl(file.raw, F_SETFL, 0));

	const ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, &text);

	return size < 0 ? refuse_file(value, (int)size, problem)
			: profile_parse(text, (size_t)size, value, out, problem);
}

char *profile_format(const struct syscall_profile *profile)
{
	char *best = NULL;

	for (enum profile_name name = 0; name < PROFILE_NAME_COUNT; name++) {
		const struct syscall_profile base = profile_named(name);
		scoped_free char *text = text_copy(profile_names[name]);
		scoped_free char *removals = text_copy("");

		list_difference(profile, &base, ",", &text);
		list_difference(&base, profile, ",!", &removals);
		/* A learnt list is to stay as narrow if a later version has a wider `strict`. */
		if (*removals && name != PROFILE_DEFAULT)
			continue;
		text_replace(&text, text_format("%s%s", text, removals));
		if (!best || strlen(text) < strlen(best))
			text_replace(&best, move_pointer(&text));
	}
	return best;
}
