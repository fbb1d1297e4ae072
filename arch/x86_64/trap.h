#pragma once

#include <ucontext.h>

static inline long trap_argument(const ucontext_t *context, int index)
{
	static const int order[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

	return context->uc_mcontext.gregs[order[index]];
}

static inline void trap_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}
