/*
 * Writes a seccomp filter, as classic BPF, at build time: `make-filter guest|supervisor`.
 *
 * A search by number comes first. For each row with rules it jumps to a small filter of that row's
 * own, which libseccomp compiles.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"
#include "syscalls/generate/number_search.h"
#include "syscalls/generate/supervisor_calls.h"

#define UNKNOWN_CALL SCMP_ACT_ERRNO(ENOSYS)

/* Stands for a jump to a row's own filter, until that has been placed. */
#define PLACEHOLDER(number) SCMP_ACT_TRACE(1 + (number))

struct program {
	struct sock_filter steps[BPF_MAXINSNS];
	size_t length;
};

static void require(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static uint32_t action_of(struct syscall_verdict verdict)
{
	switch (verdict.action) {
	case SYSCALL_PASS:
		return SCMP_ACT_ALLOW;
	case SYSCALL_SERVE:
	case SYSCALL_CONTINUE:
		return SCMP_ACT_NOTIFY;
	case SYSCALL_TRACE:
		return SCMP_ACT_TRACE(0);
	default:
		return verdict.is_noted ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO((uint32_t)verdict.error);
	}
}

static scmp_filter_ctx begin(uint32_t otherwise)
{
	scmp_filter_ctx filter = seccomp_init(otherwise);

	if (!filter)
		errx(1, "libseccomp does not know the action %#x", otherwise);
	require(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, UNKNOWN_CALL), "other ABIs");
	return filter;
}

static bool is_jump(struct sock_filter step)
{
	return BPF_CLASS(step.code) == BPF_JMP;
}

/* A jump to one of the `count` steps at `first` goes to the one after them. */
static void remove_steps(struct program *program, size_t first, size_t count)
{
	for (size_t i = 0; i < first; i++) {
		struct sock_filter *step = &program->steps[i];
		const size_t before = first - i - 1;

		if (step->code == (BPF_JMP | BPF_JA) && step->k > before)
			step->k -= (uint32_t)MIN(count, step->k - before);
		if (is_jump(*step) && step->jt > before)
			step->jt -= (uint8_t)MIN(count, step->jt - before);
		if (is_jump(*step) && step->jf > before)
			step->jf -= (uint8_t)MIN(count, step->jf - before);
	}
	program->length -= count;
	memmove(program->steps + first, program->steps + first + count,
		(program->length - first) * sizeof(*program->steps));
}

/* libseccomp tests both halves of an argument, also one of which the mask keeps nothing. */
static bool always_holds(const struct sock_filter *steps)
{
	return steps[0].code == (BPF_LD | BPF_W | BPF_ABS) &&
	       steps[1].code == (BPF_ALU | BPF_AND | BPF_K) && steps[1].k == 0 &&
	       steps[2].code == (BPF_JMP | BPF_JEQ | BPF_K) && steps[2].k == 0 &&
	       steps[2].jt == 0 && steps[3].code == (BPF_LD | BPF_W | BPF_ABS);
}

/*
 * Every start waits while the kernel compiles the filter. A row's own filter, at `first`, begins
 * with tests of the architecture and the number, which the main one has made.
 */
static void drop_needless_tests(struct program *program, size_t first)
{
	for (size_t i = first; i < program->length; i++) {
		const struct sock_filter step = program->steps[i];

		if (step.code != (BPF_LD | BPF_W | BPF_ABS) ||
		    step.k < offsetof(struct seccomp_data, args))
			continue;
		if (program->steps[i - 1].code == (BPF_JMP | BPF_JEQ | BPF_K) &&
		    program->steps[i - 1].jt == 0)
			remove_steps(program, first, i - first);
		break;
	}
	for (size_t i = first; i + 3 < program->length; i++) {
		if (always_holds(program->steps + i))
			remove_steps(program, i, 3);
	}
}

/*
 * libseccomp could translate only the calls that it knows by name. So it is given the numbers as
 * if they were this machine's, and its test of the architecture is then changed.
 */
static void set_architecture(struct sock_filter *steps)
{
	if (steps[0].code != (BPF_LD | BPF_W | BPF_ABS) ||
	    steps[0].k != offsetof(struct seccomp_data, arch) ||
	    steps[1].code != (BPF_JMP | BPF_JEQ | BPF_K) || steps[1].k != seccomp_arch_native())
		errx(1, "the filter does not begin with a test of the architecture");
	steps[1].k = filtered_architecture;
}

static void append(struct program *program, scmp_filter_ctx filter)
{
	scoped_fd file = {memfd_create("filter", MFD_CLOEXEC)};
	size_t room = sizeof(program->steps) - program->length * sizeof(struct sock_filter);

	require(seccomp_export_bpf(filter, file.raw), "exporting");
	seccomp_release(filter);

	ssize_t size = pread(file.raw, program->steps + program->length, room, 0);

	if (size <= 0 || (size_t)size == room)
		errx(1, "the filter is empty or too long");
	set_architecture(program->steps + program->length);
	program->length += (size_t)size / sizeof(struct sock_filter);
}

static void add_rule(scmp_filter_ctx filter, int number, const struct syscall_rule *rule)
{
	struct scmp_arg_cmp tests[ARRAY_LENGTH(rule->tests)];
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(rule->tests); i++) {
		const struct syscall_test *test = &rule->tests[i];

		if (test->mask)
			tests[count++] = (struct scmp_arg_cmp){test->argument, SCMP_CMP_MASKED_EQ,
							       test->mask, test->value};
	}
	require(seccomp_rule_add_exact_array(filter, action_of(rule->verdict), number, count,
					     tests),
		rule->label);
}

/* Adds a filter for these rules, and leads the call's placeholders to it. */
static void append_rules(struct program *program, int number, const struct syscall_rule *rule,
			 const struct syscall_rule *end, uint32_t otherwise)
{
	scmp_filter_ctx filter = begin(otherwise);

	for (size_t i = 0; i < program->length; i++) {
		struct sock_filter *step = &program->steps[i];

		if (step->code == (BPF_RET | BPF_K) && step->k == PLACEHOLDER(number))
			*step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA,
							     (uint32_t)(program->length - i - 1));
	}
	/* To the filter, serving and continuing are one, and libseccomp refuses a needless rule. */
	for (; rule < end; rule++) {
		if (action_of(rule->verdict) != otherwise)
			add_rule(filter, number, rule);
	}

	const size_t first = program->length;

	append(program, filter);
	drop_needless_tests(program, first);
}

/* libseccomp's rules have no order, so each that carves a case out gets a filter of its own. */
static void append_row(struct program *program, int number, const struct syscall_row *row)
{
	const struct syscall_rule *end = row->rules + row->rule_count;
	const struct syscall_rule *rule = row->rules;

	for (; rule < end && rule->verdict.action == row->verdict.action; rule++)
		append_rules(program, number, rule, rule + 1, PLACEHOLDER(number));
	append_rules(program, number, rule, end, action_of(row->verdict));
}

/* The last range takes in the numbers of x32. */
static void append_search(struct program *program, const struct syscall_row table[SYSCALL_LIMIT])
{
	static struct number_range ranges[SYSCALL_LIMIT + 1];
	size_t count = 0;

	for (uint32_t number = 0; number <= SYSCALL_LIMIT; number++) {
		const struct syscall_row *row = &table[number];
		const uint32_t action = number == SYSCALL_LIMIT || !row->name ? UNKNOWN_CALL
					: row->rule_count > 0		      ? PLACEHOLDER(number)
							      : action_of(row->verdict);

		if (count == 0 || action != ranges[count - 1].action)
			ranges[count++] = (struct number_range){number, action};
	}
	program->length += number_search_write(ranges, count, program->steps + program->length);
}

static void build(struct program *program, const struct syscall_row table[SYSCALL_LIMIT])
{
	const struct sock_filter start[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, filtered_architecture, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, UNKNOWN_CALL),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};

	memcpy(program->steps, start, sizeof(start));
	program->length = ARRAY_LENGTH(start);
	append_search(program, table);
	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		if (table[number].rule_count > 0)
			append_row(program, number, &table[number]);
	}
}

int main(int argc, char **argv)
{
	static struct program program;
	const unsigned with_notifications = 5;

	if (argc != 2)
		errx(2, "usage: make-filter guest|supervisor");
	/* The filter is for the host that will run it, not the one that builds it. */
	require(seccomp_api_set(with_notifications), "setting the API level");
	build(&program, strcmp(argv[1], "guest") == 0 ? syscall_table : supervisor_calls);
	require(host_fd_write_all((struct host_fd){STDOUT_FILENO}, program.steps,
				  program.length * sizeof(struct sock_filter)),
		"writing");
	return 0;
}
