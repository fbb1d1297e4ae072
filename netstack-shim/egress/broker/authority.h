/* The certificate authority of one run. Its key is made here, and never leaves this process. */
#pragma once

#include <openssl/ssl.h>

#include "policy/net/judge.h"

struct authority *authority_create(void);

/* PEM, which the caller frees. */
char *authority_certificate(const struct authority *authority);

/* The server's side of a guest's connection to `destination`. It speaks only HTTP/1. */
SSL *authority_impersonate(struct authority *authority, struct net_destination destination);

/* What the connections to guests and to servers have in common. */
SSL_CTX *tls_context_create(const SSL_METHOD *method);
