/*
 * An audit log, through `learn --from`. That takes only a true chain, so each line of the input is
 * an event without its ending, and gets its number and its hash here.
 */
#include "cli/say.h"
#include "policy/tool/learn_logs.h"
#include "protocol/audit_chain.h"
#include "tests/fuzz/policy_text.h"
#include "tests/fuzz/target.h"

static bool drop_line(void *self UNUSED, const char *line UNUSED)
{
	return true;
}

static void chain_lines(struct wire_reader in, struct wire_writer *log)
{
	struct sha256_text hash = {0};

	for (size_t number = 1; in.left > 0; number++) {
		const struct wire_reader line = fuzz_take_part(&in, "\n");
		const size_t start = log->size;

		wire_print(log, "%.*s,\"line\":%zu", (int)line.left, (const char *)line.next,
			   number);
		hash = audit_hash_after(&hash, (const char *)log->data + start, log->size - start);
		wire_print(log, AUDIT_HASH_OPENS "%s" AUDIT_HASH_CLOSES "\n", hash.text);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_writer log = {0};
	scoped_writer text = {0};
	scoped_fd file = HOST_FD_NONE;
	scoped_list logs = {0};
	scoped_policy given = {0};
	scoped_policy learned = {0};
	scoped_additions additions = {0};
	struct problem problem = {0};

	REQUIRE(sha256_load(&problem) == 0);
	say_held_by((struct say_holder){drop_line, NULL});
	chain_lines((struct wire_reader){data, size, false}, &log);
	text_list_add(&logs, fuzz_file(log.data, log.size, &file));
	if (learn_logs(&logs, &given, NULL, &additions, &problem) < 0) {
		REQUIRE(problem.text[0]);
		return 0;
	}
	REQUIRE(write_policy(&given, &additions, NULL, &text, &problem) == 0);
	REQUIRE(policy_text_read(text.data, text.size, &learned, &problem) == 0);
	/* Whoever wrote the log must not get to run a command, or to place a file, on the host. */
	REQUIRE(learned.network.secret_commands.count == 0 && learned.exports.count == 0);
	REQUIRE(!learned.log && !learned.report && !learned.audit && !learned.keep_programs);
	return 0;
}
