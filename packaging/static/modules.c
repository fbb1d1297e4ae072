/*
 * A static glibc still loads the host's modules for NSS and iconv, and OpenSSL its providers. They
 * were built for another libc, and may crash. So nothing is loaded, and each library goes on as it
 * does when a module is not installed. glibc has the NSS services `files` and `dns` built in.
 */
#include <dlfcn.h>
#include <stddef.h>

#include "packaging/static/wrap.h"

/* glibc's name for dlopen(3) inside itself. */
void *WRAP(__libc_dlopen_mode)(const char *name, int mode);
WRAPPED(dlopen);

void *WRAP(__libc_dlopen_mode)(const char *name, int mode)
{
	(void)name;
	(void)mode;
	return NULL;
}

void *WRAP(dlopen)(const char *name, int mode)
{
	(void)name;
	(void)mode;
	return NULL;
}
