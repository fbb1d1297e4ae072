/*
 * Runs the guests' BPF program in an interpreter and compares it with the table, so that neither
 * the generator nor libseccomp has to be trusted.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "base/scoped.h"
#include "protocol/embedded.h"
#include "syscalls/profile/profile.h"
#include "syscalls/table/table.h"

enum {
	ARGUMENTS = 6,
	NUMBERS_TRIED = 4 * SYSCALL_LIMIT,
	RANDOM_ROUNDS = 64,
	X32_BIT = 0x40000000,
	STRICT_LIMIT = 53,
};

static const uint64_t UPPER_HALF = 0xffffffff00000000;
static const uint32_t NOT_IMPLEMENTED = SECCOMP_RET_ERRNO | ENOSYS;

/* What is under test: the guests' filter, after the instructions of a profile. */
static struct narrowing narrowing;
static struct wire_writer steps;

static void use_profile(enum profile_name name)
{
	const struct syscall_profile profile = profile_named(name);

	narrowing = profile_narrowing(&profile);
	steps.size = 0;
	narrowing_encode_filter(&narrowing, &steps);
	assert_int_equal(steps.size == 0, name == PROFILE_DEFAULT);
	wire_put_raw(&steps, embedded_guest_filter.bytes, embedded_guest_filter.size);
	assert_false(steps.failed);
}

static uint32_t load(const struct seccomp_data *call, uint32_t offset)
{
	uint32_t word;

	assert_true(offset % sizeof(word) == 0 && offset < sizeof(*call));
	memcpy(&word, (const char *)call + offset, sizeof(word));
	return word;
}

static uint32_t jump_distance(const struct sock_filter *step, uint32_t accumulator)
{
	switch (step->code) {
	case BPF_JMP | BPF_JA:
		return step->k;
	case BPF_JMP | BPF_JEQ | BPF_K:
		return accumulator == step->k ? step->jt : step->jf;
	case BPF_JMP | BPF_JGT | BPF_K:
		return accumulator > step->k ? step->jt : step->jf;
	case BPF_JMP | BPF_JGE | BPF_K:
		return accumulator >= step->k ? step->jt : step->jf;
	case BPF_JMP | BPF_JSET | BPF_K:
		return accumulator & step->k ? step->jt : step->jf;
	default:
		fail_msg("the interpreter lacks instruction %#x", step->code);
		return 0;
	}
}

static uint32_t run_filter(const struct seccomp_data *call)
{
	const struct sock_fprog program = {steps.size / sizeof(struct sock_filter),
					   (void *)steps.data};
	uint32_t accumulator = 0;

	for (size_t next = 0; next < program.len; next++) {
		const struct sock_filter *step = &program.filter[next];

		if (step->code == (BPF_RET | BPF_K))
			return step->k;
		if (step->code == (BPF_LD | BPF_W | BPF_ABS))
			accumulator = load(call, step->k);
		else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
			accumulator &= step->k;
		else
			next += jump_distance(step, accumulator);
	}
	fail_msg("the program ran off its end");
	return 0;
}

static uint32_t filter_answer(uint32_t architecture, int number, const uint64_t *arguments)
{
	struct seccomp_data call = {.nr = number, .arch = architecture};

	memcpy(call.args, arguments, sizeof(call.args));

	uint32_t answer = run_filter(&call);

	/* Only an errno's data means anything to the kernel. */
	if ((answer & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
		return answer;
	return answer & SECCOMP_RET_ACTION_FULL;
}

static uint32_t answer_for(struct syscall_verdict verdict)
{
	static const uint32_t answers[] = {
		[SYSCALL_REFUSE] = SECCOMP_RET_ERRNO,
		[SYSCALL_PASS] = SECCOMP_RET_ALLOW,
		[SYSCALL_SERVE] = SECCOMP_RET_USER_NOTIF,
		[SYSCALL_CONTINUE] = SECCOMP_RET_USER_NOTIF,
		[SYSCALL_TRACE] = SECCOMP_RET_TRACE,
	};

	if (verdict.is_noted)
		return SECCOMP_RET_USER_NOTIF;
	return answers[verdict.action] | (verdict.action == SYSCALL_REFUSE ? verdict.error : 0);
}

static void compare(int number, const uint64_t *arguments)
{
	uint32_t actual = filter_answer(NATIVE_AUDIT_ARCH, number, arguments);
	uint32_t expected =
		narrowing_find(&narrowing, number).fate == NARROWED_IN_LOADER
			? SECCOMP_RET_TRACE
			: answer_for(syscall_verdict_under(&narrowing, number, arguments));

	if (actual != expected)
		fail_msg("call %d (%#lx, %#lx, %#lx, %#lx, %#lx, %#lx): filter %#x, table %#x",
			 number, arguments[0], arguments[1], arguments[2], arguments[3],
			 arguments[4], arguments[5], actual, expected);
}

/* xorshift64, with a fixed seed so that a failure repeats. */
static uint64_t next_random(void)
{
	static uint64_t state = 0x636f72646f6e;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

/* Only the bits of `mask` are random. */
static void randomise(uint64_t *arguments, uint64_t mask)
{
	for (int i = 0; i < ARGUMENTS; i++)
		arguments[i] = next_random() & mask;
}

/* Changes as few bits as it takes for the rule to hold. */
static void satisfy(const struct syscall_rule *rule, uint64_t *arguments)
{
	for (size_t i = 0; i < ARRAY_LENGTH(rule->tests); i++) {
		const struct syscall_test *test = &rule->tests[i];

		arguments[test->argument] = (arguments[test->argument] & ~test->mask) | test->value;
	}
}

static bool holds(const struct syscall_rule *rule, const uint64_t *arguments)
{
	for (size_t i = 0; i < ARRAY_LENGTH(rule->tests); i++)
		if ((arguments[rule->tests[i].argument] & rule->tests[i].mask) !=
		    rule->tests[i].value)
			return false;
	return true;
}

static void visit_rules(void (*visit)(int number, const struct syscall_rule *rule))
{
	size_t visited = 0;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		for (size_t i = 0; i < syscall_table[number].rule_count; i++, visited++)
			visit(number, &syscall_table[number].rules[i]);
	assert_true(visited > 0);
}

static void test_every_number_gets_the_tables_verdict(void **state)
{
	const uint64_t masks[] = {0, 0x3, 0xff, UINT32_MAX, UPPER_HALF, UINT64_MAX};
	uint64_t arguments[ARGUMENTS];

	(void)state;
	for (int number = 0; number < NUMBERS_TRIED; number++) {
		for (size_t round = 0; round < RANDOM_ROUNDS; round++) {
			randomise(arguments, masks[round % ARRAY_LENGTH(masks)]);
			compare(number, arguments);
		}
	}
}

static void check_rule_decides(int number, const struct syscall_rule *rule)
{
	const uint64_t masks[] = {0, UPPER_HALF, UINT64_MAX};
	uint64_t arguments[ARGUMENTS];

	for (size_t round = 0; round < RANDOM_ROUNDS; round++) {
		randomise(arguments, masks[round % ARRAY_LENGTH(masks)]);
		satisfy(rule, arguments);
		assert_true(holds(rule, arguments));
		compare(number, arguments);
		assert_int_equal(filter_answer(NATIVE_AUDIT_ARCH, number, arguments),
				 answer_for(rule->verdict));
	}
}

static void test_each_rule_decides_where_it_holds(void **state)
{
	(void)state;
	visit_rules(check_rule_decides);
}

static void check_near_misses(int number, const struct syscall_rule *rule)
{
	uint64_t arguments[ARGUMENTS] = {0};

	satisfy(rule, arguments);
	for (int i = 0; i < ARGUMENTS; i++) {
		uint64_t matching = arguments[i];

		for (int bit = 0; bit < 64; bit++) {
			arguments[i] = matching ^ (1ULL << bit);
			compare(number, arguments);
			arguments[i] ^= next_random() & UPPER_HALF;
			compare(number, arguments);
		}
		arguments[i] = matching;
	}
}

static void test_near_misses_get_the_tables_verdict(void **state)
{
	(void)state;
	visit_rules(check_near_misses);
}

/* If any arguments satisfy two rules, then those made by satisfying one after the other do. */
static void check_no_overlap(int number, const struct syscall_rule *rule)
{
	const struct syscall_row *row = &syscall_table[number];
	const struct syscall_rule *earlier = row->rules;

	/* These carve a case out of a later rule. */
	while (earlier < rule && earlier->verdict.action == row->verdict.action)
		earlier++;
	for (; earlier < rule; earlier++) {
		uint64_t arguments[ARGUMENTS] = {0};

		satisfy(earlier, arguments);
		satisfy(rule, arguments);
		if (holds(earlier, arguments))
			fail_msg("%s: %s overlaps %s", row->name, rule->label, earlier->label);
	}
}

static void test_rules_never_overlap(void **state)
{
	(void)state;
	visit_rules(check_no_overlap);
}

static void check_refusal_is_an_error(const char *name, struct syscall_verdict verdict)
{
	if (verdict.action == SYSCALL_REFUSE && verdict.error <= 0)
		fail_msg("%s is refused with errno %d", name, verdict.error);
}

static void test_every_row_explains_itself(void **state)
{
	(void)state;
	for (const struct syscall_row *row = syscall_table; row < syscall_table + SYSCALL_LIMIT;
	     row++) {
		if (!row->name)
			continue;
		if (!row->reason || !row->reason[0])
			fail_msg("%s has no reason", row->name);
		check_refusal_is_an_error(row->name, row->verdict);
		for (size_t i = 0; i < row->rule_count; i++)
			check_refusal_is_an_error(row->name, row->rules[i].verdict);
	}
}

static void test_unlisted_numbers_are_not_implemented(void **state)
{
	const int extremes[] = {X32_BIT - 1, INT32_MAX, INT32_MIN, -2, -1};
	const uint64_t zeroes[ARGUMENTS] = {0};

	(void)state;
	for (int number = 0; number < NUMBERS_TRIED; number++)
		if (number >= SYSCALL_LIMIT || !syscall_table[number].name)
			assert_int_equal(filter_answer(NATIVE_AUDIT_ARCH, number, zeroes),
					 NOT_IMPLEMENTED);
	for (size_t i = 0; i < ARRAY_LENGTH(extremes); i++) {
		assert_int_equal(filter_answer(NATIVE_AUDIT_ARCH, extremes[i], zeroes),
				 NOT_IMPLEMENTED);
		compare(extremes[i], zeroes);
	}
}

static void test_other_abis_are_not_implemented(void **state)
{
	const uint32_t all[] = {AUDIT_ARCH_I386, AUDIT_ARCH_X86_64, AUDIT_ARCH_ARM,
				AUDIT_ARCH_AARCH64};
	const uint64_t zeroes[ARGUMENTS] = {0};

	(void)state;
	for (int number = 0; number < NUMBERS_TRIED; number++) {
		for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
			if (all[i] != NATIVE_AUDIT_ARCH)
				assert_int_equal(filter_answer(all[i], number, zeroes),
						 NOT_IMPLEMENTED);
		assert_int_equal(filter_answer(NATIVE_AUDIT_ARCH, number | X32_BIT, zeroes),
				 NOT_IMPLEMENTED);
	}
}

/* Whatever the table comes to say, the kernel must never resolve a guest's path or address. */
static void test_no_call_that_names_something_passes(void **state)
{
	const int naming[] = {SYS_connect, SYS_bind,   SYS_openat2,	   SYS_mount,
			      SYS_ptrace,  SYS_clone3, SYS_io_uring_setup, SYS_process_vm_writev};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(naming); i++)
		assert_false(syscall_may(&syscall_table[naming[i]], SYSCALL_PASS));
	for (const struct syscall_row *row = syscall_table; row < syscall_table + SYSCALL_LIMIT;
	     row++)
		for (int i = 0; i < ARGUMENTS && syscall_arguments(row)[i].name[0]; i++)
			if (syscall_arguments(row)[i].kind == ARGUMENT_PATH &&
			    syscall_may(row, SYSCALL_PASS))
				fail_msg("%s passes a path to the kernel", row->name);
}

/* Whether the kernel may run a call that gets this answer. */
static bool lets_through(int number, uint32_t answer)
{
	const bool is_narrowed = narrowing_find(&narrowing, number).fate != NOT_NARROWED;

	if (answer == SECCOMP_RET_USER_NOTIF)
		return !is_narrowed && syscall_may(&syscall_table[number], SYSCALL_CONTINUE);
	if (answer == SECCOMP_RET_TRACE)
		return narrowing.calls[number].fate != NARROWED_IN_LOADER &&
		       narrowing.calls[number].fate != NARROWED_REWRITTEN;
	return answer != SECCOMP_RET_ERRNO;
}

/* Follows both branches of each test of an argument. Filters only ever jump forwards. */
static bool can_reach_kernel(int number)
{
	const struct sock_filter *program = (const void *)steps.data;
	const struct seccomp_data call = {.nr = number, .arch = NATIVE_AUDIT_ARCH};
	enum {
		UNSEEN,
		KNOWN,
		UNKNOWN
	} states[BPF_MAXINSNS] = {KNOWN};
	uint32_t values[BPF_MAXINSNS] = {0};
	bool reaches = false;

	for (size_t i = 0; i < steps.size / sizeof(*program); i++) {
		const struct sock_filter *step = &program[i];
		bool is_known = states[i] == KNOWN;
		uint32_t value = values[i];
		uint32_t distances[2] = {0, 0};

		if (states[i] == UNSEEN)
			continue;
		if (step->code == (BPF_RET | BPF_K)) {
			reaches |= lets_through(number, step->k & SECCOMP_RET_ACTION_FULL);
			continue;
		}
		if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
			is_known = step->k < offsetof(struct seccomp_data, instruction_pointer);
			value = load(&call, step->k);
		} else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
			value &= step->k;
		} else if (is_known || step->code == (BPF_JMP | BPF_JA)) {
			distances[0] = distances[1] = jump_distance(step, value);
		} else {
			distances[0] = step->jt;
			distances[1] = step->jf;
		}
		for (size_t j = 0; j < ARRAY_LENGTH(distances); j++) {
			const size_t to = i + 1 + distances[j];
			const bool agrees = states[to] == UNSEEN ||
					    (states[to] == KNOWN && values[to] == value);

			states[to] = is_known && agrees ? KNOWN : UNKNOWN;
			values[to] = value;
		}
	}
	return reaches;
}

static void test_a_profile_has_exactly_the_calls_that_can_reach_the_kernel(void **state)
{
	for (enum profile_name name = 0; name < PROFILE_NAME_COUNT; name++) {
		const struct syscall_profile profile = profile_named(name);

		use_profile(name);
		for (int number = 0; number < SYSCALL_LIMIT; number++)
			if (can_reach_kernel(number) != profile.has[number])
				fail_msg("%s is wrong about call %d", profile_names[name], number);
		if (name == PROFILE_STRICT)
			assert_in_range(profile_count(&profile), 1, STRICT_LIMIT);
		test_every_number_gets_the_tables_verdict(state);
		test_other_abis_are_not_implemented(state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_number_gets_the_tables_verdict),
		cmocka_unit_test(test_each_rule_decides_where_it_holds),
		cmocka_unit_test(test_near_misses_get_the_tables_verdict),
		cmocka_unit_test(test_rules_never_overlap),
		cmocka_unit_test(test_every_row_explains_itself),
		cmocka_unit_test(test_unlisted_numbers_are_not_implemented),
		cmocka_unit_test(test_other_abis_are_not_implemented),
		cmocka_unit_test(test_no_call_that_names_something_passes),
		cmocka_unit_test(test_a_profile_has_exactly_the_calls_that_can_reach_the_kernel),
	};

	use_profile(PROFILE_DEFAULT);
	return cmocka_run_group_tests_name("filter", tests, NULL, NULL);
}
