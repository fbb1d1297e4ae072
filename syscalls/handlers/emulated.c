/* The calls that only the loader answers. The errno is for a guest that cannot be sent there. */
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/handlers.h"

#define IN_LOADER(call, error)                                                    \
	long sys_##call(struct task *task, UNUSED const struct call##_args *args) \
	{                                                                         \
		return emulate(task, -(error));                                   \
	}

IN_LOADER(sendfile, EINVAL)
IN_LOADER(splice, EINVAL)
IN_LOADER(vmsplice, ENOSYS)
IN_LOADER(get_mempolicy, ENOSYS)
IN_LOADER(set_mempolicy, ENOSYS)
IN_LOADER(mbind, ENOSYS)
