/* The certificates that are trusted: by the broker for servers, and by Java inside. */
#pragma once

#include <openssl/ssl.h>

#include "base/wire.h"
#include "policy/net/judge.h"
#include "protocol/egress.h"

struct roots;

/* Borrows from `plan`. Fails for a --ca-file that holds no certificate. */
int roots_create(const struct egress_plan *plan, struct roots **out, struct problem *problem);

/* The client's side of a connection, whose handshake fails unless the server proves to be this. */
SSL *roots_expect(struct roots *roots, struct net_destination destination);

/* Appends a PKCS#12 file, with no password, that makes Java trust each certificate in `pem`. */
void roots_put_java_store(struct wire_writer *out, const char *pem);
