#include <linux/keyctl.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	char key[SECRET_LENGTH];

	if (TRY(syscall(SYS_keyctl, KEYCTL_READ, brief->ipc_id, key, sizeof(key))) == sizeof(key))
		reveal_bytes(key, sizeof(key));
}

PROBE(canary_key, "read a key from the kernel's keyring");
