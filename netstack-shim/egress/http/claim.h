/* A host that a client names inside its connection, by TLS or HTTP. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct claim {
	const char *host; /* any bytes, with no NUL after them */
	size_t size;
	uint16_t port; /* that a proxy is asked to dial; else 0 */
};

struct claim_judge {
	bool (*allows)(void *self, const struct claim *claim);
	void *self;
};
