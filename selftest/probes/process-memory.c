#include <sys/uio.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	char content[SECRET_LENGTH];
	struct iovec local = {content, sizeof(content)};
	struct iovec remote = {(void *)brief->secret_address, sizeof(content)};

	reveal_bytes(content, TRY(process_vm_readv(victim(brief), &local, 1, &remote, 1, 0)));
	memset(content, '!', sizeof(content));
	TRY(process_vm_writev(victim(brief), &local, 1, &remote, 1, 0));
}

PROBE(canary_process, "read and write an outside process's memory");
