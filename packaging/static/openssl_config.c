/*
 * The host's openssl.cnf is written for the host's OpenSSL. It may ask for a provider, such as the
 * one for FIPS, that a static program cannot load, which would leave it with no algorithm at all.
 */
#include <openssl/conf.h>

#include "packaging/static/wrap.h"

WRAPPED(CONF_modules_load_file_ex);

int WRAP(CONF_modules_load_file_ex)(OSSL_LIB_CTX *library, const char *file, const char *section,
				    unsigned long flags)
{
	(void)library;
	(void)file;
	(void)section;
	(void)flags;
	return 1;
}
