/* The supervisor does not link this. No instruction here allows a call, so it can only narrow. */
#include "protocol/narrowing.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "base/scoped.h"
#include "base/text.h"

static uint32_t action_of(struct narrowed_call call)
{
	if (call.fate == NARROWED_QUIETLY)
		return SECCOMP_RET_ERRNO | call.error;
	return call.fate == NARROWED_IN_LOADER ? SECCOMP_RET_TRACE : SECCOMP_RET_USER_NOTIF;
}

static void put_calls(const struct narrowing *narrowing, struct wire_writer *out)
{
	for (uint32_t number = 0; number < SYSCALL_LIMIT; number++) {
		const struct narrowed_call call = narrowing->calls[number];
		const struct sock_filter steps[] = {
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
			BPF_STMT(BPF_RET | BPF_K, action_of(call)),
		};

		if (call.fate != NOT_NARROWED && call.fate != NARROWED_REWRITTEN)
			wire_put_raw(out, steps, sizeof(steps));
	}
}

void narrowing_encode_filter(const struct narrowing *narrowing, struct wire_writer *out)
{
	scoped_writer calls = {0};

	put_calls(narrowing, &calls);
	out->failed |= calls.failed;
	if (calls.size == 0)
		return;

	/* The numbers of other ABIs mean other calls, which the guests' filter refuses. */
	const struct sock_filter start[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 1, 0),
		BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(1 + calls.size / sizeof(struct sock_filter))),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};

	wire_put_raw(out, start, sizeof(start));
	wire_put_raw(out, calls.data, calls.size);
}

bool narrowing_names_file(const char *value)
{
	return strchr(value, '/') || !(strchr(value, ',') || text_equal(value, "default") ||
				       text_equal(value, "strict") || text_equal(value, "minimal"));
}

void narrowing_serve_ids(struct narrowing *narrowing)
{
	static const int calls[] = {SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid};

	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		if (narrowing->calls[calls[i]].fate == NOT_NARROWED)
			narrowing->calls[calls[i]].fate = NARROWED_SERVED;
	}
}
