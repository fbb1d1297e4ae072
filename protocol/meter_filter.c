/* The supervisor does not link this. No instruction here allows a call. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "base/scoped.h"
#include "protocol/meter.h"

/* A call whose `argument`, under `mask`, equals `value`. */
struct metered_call {
	uint32_t number;
	uint32_t argument;
	uint32_t mask;
	uint32_t value;
};

static const struct metered_call calls[] = {
	{SYS_pipe2, 0, 0, 0},
	{SYS_socketpair, 0, 0, 0},
	{SYS_fcntl, 1, UINT32_MAX, F_SETPIPE_SZ},
	{SYS_mmap, 3, MAP_SHARED | MAP_HUGETLB, MAP_SHARED},
};

void meter_encode_filter(struct wire_writer *out)
{
	for (const struct metered_call *call = calls; call < calls + ARRAY_LENGTH(calls); call++) {
		const struct sock_filter steps[] = {
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 0, 6),
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, 4),
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
				 offsetof(struct seccomp_data, args) +
					 call->argument * sizeof(uint64_t)),
			BPF_STMT(BPF_ALU | BPF_AND | BPF_K, call->mask),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->value, 0, 1),
			BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		};

		wire_put_raw(out, steps, sizeof(steps));
	}
}
