/* Recognises keys and tokens by their form. Every `content` here has a NUL after its last byte. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In PEM, DER, PKCS #12, a Java key store, or the formats of PuTTY and age. */
bool content_has_private_key(const char *content, size_t size);

/* A login in the form of a cloud's or a registry's own tools, or a token that names its issuer. */
bool content_has_known_credential(const char *content);

/* Whether it is one line of hex or base64, as a symmetric key is. */
bool content_is_bare_key(const char *content, size_t size);

/* The length of the token that starts at `text`, if its issuer is known; else 0. */
size_t content_token_length(const char *text);
