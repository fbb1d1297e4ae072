#include "supervisor/limits/shared_maps.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"

enum {
	SHARED_ANONYMOUS = MAP_SHARED | MAP_ANONYMOUS,
	PAGE_BYTES = 4096,
};

/* More than any host has, and small enough for sums and products. */
#define BOUNDLESS (UINT64_C(1) << 48)

int shared_maps_load_filter(const struct sandbox_plan *plan)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, SHARED_ANONYMOUS),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SHARED_ANONYMOUS, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {ARRAY_LENGTH(steps), steps};

	return plan->limits.memory
		       ? (int)checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
		       : 0;
}

bool shared_maps_on_call(struct task *task)
{
	struct shared_maps *maps = &task->sandbox->shared_maps;
	struct registers registers;

	if (!task->sandbox->plan->limits.memory || registers_read(task->tid, &registers) < 0)
		return false;

	const struct call_site call = registers_call(&registers);
	const uint64_t size = MIN(call.arguments[1], BOUNDLESS) + PAGE_BYTES;

	if (call.number != SYS_mmap || (call.arguments[3] & SHARED_ANONYMOUS) != SHARED_ANONYMOUS)
		return false;
	maps->largest = MAX(maps->largest, size);
	maps->total = MIN(maps->total + size, BOUNDLESS);
	return true;
}

void shared_maps_note_zero(struct sandbox *sandbox)
{
	sandbox->shared_maps.has_unseen = true;
}

uint64_t shared_maps_bound(const struct sandbox *sandbox, uint64_t regions)
{
	const struct shared_maps *maps = &sandbox->shared_maps;
	const uint64_t largest = maps->largest;
	const uint64_t total = maps->total;

	if (regions > 0 && maps->has_unseen)
		return BOUNDLESS;
	return largest > 0 && regions <= total / largest ? regions * largest : total;
}
