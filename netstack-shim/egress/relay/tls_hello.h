/* The server name in a TLS ClientHello, as OpenSSL reads it. No handshake takes place. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	TLS_HELLO_LIMIT = 32 << 10
};

enum tls_hello_status {
	TLS_HELLO_PARTIAL,
	TLS_HELLO_UNREADABLE,
	TLS_HELLO_WHOLE,
};

struct tls_server_name {
	size_t size; /* 0 if the hello has none */
	char bytes[255];
};

/* `bytes` is all that the client has sent so far. Nothing is remembered between calls. */
enum tls_hello_status tls_hello_read(const uint8_t *bytes, size_t size,
				     struct tls_server_name *out);
