/* The leases of protocol/lock_lease.h. The lock of the table of locks guards them. */
#pragma once

#include "vfs/locks/owner.h"

/* Takes one request of a log. */
typedef int lease_replayer(struct file_lock request);

bool leases_exist(void);
bool leases_are_full(void);
/* There must be room. `holder` names the file and the owner. `out` gets the memfd. */
int leases_grant(const struct file_lock *holder, struct host_fd *out);

/* Ends the lease on `file`, and those of `process`. If both are 0, it ends them all. */
void leases_recall(struct file_id file, pid_t process, lease_replayer *replay);
