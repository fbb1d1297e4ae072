#pragma once

#include <ucontext.h>

static inline long trap_argument(const ucontext_t *context, int index)
{
	return (long)context->uc_mcontext.regs[index];
}

static inline void trap_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.regs[0] = (unsigned long long)result;
}
