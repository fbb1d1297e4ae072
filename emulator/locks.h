/* /proc/locks; see proc_locks(5). */
#pragma once

#include "base/wire.h"

/* `facts` holds a `struct lock_fact` for each lock. */
void locks_write(struct wire_reader facts, struct wire_writer *out);
