/*
 * cordon never lets libgit2 reach a remote. Leaving out its transports also leaves out TLS, libssh2
 * and Kerberos, of which Debian has no static library. The names are those of libgit2 1.5.
 */
#include <stdbool.h>

#include "packaging/static/wrap.h"

int WRAP(git_mbedtls_stream_global_init)(void);
int WRAP(git_transport_ssh_global_init)(void);
int WRAP(git_mbedtls__set_cert_location)(const char *file, const char *directory);
int WRAP(git_transport_new)(void *out, void *remote, const char *url);

/* git_libgit2_opts() refers to this setting of the HTTP transport. */
bool WRAP(git_http__expect_continue);

int WRAP(git_mbedtls_stream_global_init)(void)
{
	return 0;
}

int WRAP(git_transport_ssh_global_init)(void)
{
	return 0;
}

int WRAP(git_mbedtls__set_cert_location)(const char *file, const char *directory)
{
	(void)file;
	(void)directory;
	return -1;
}

int WRAP(git_transport_new)(void *out, void *remote, const char *url)
{
	(void)out;
	(void)remote;
	(void)url;
	return -1;
}
