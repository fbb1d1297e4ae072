#include <string.h>

#include "base/scoped.h"
#include "syscalls/table/table.h"

#define NAME(call, ...) #call,
#define PASS NAME
#define PASS_IF NAME
#define SERVE NAME
#define FORWARD NAME
#define CONTINUE NAME
#define REFUSE_FALLBACK NAME
#define REFUSE_RARE NAME
#define REFUSE_PRIVILEGED NAME
#define REFUSE_OBSOLETE NAME

static const char *const names[] = {
#include "syscalls/table/legacy.def"
};

bool syscall_name_is_legacy(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}
