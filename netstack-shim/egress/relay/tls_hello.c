#include "netstack-shim/egress/relay/tls_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

struct reading {
	enum tls_hello_status status;
	struct tls_server_name *name;
};

/* Servers differ on which of several names they take, so the list must hold exactly one. */
static bool take_name(const uint8_t *extension, size_t size, struct tls_server_name *out)
{
	const size_t head_size = 5;

	if (size <= head_size || size - head_size > sizeof(out->bytes))
		return false;

	const size_t list_size = size - 2;
	const size_t name_size = size - head_size;
	const uint8_t head[] = {list_size >> 8, list_size & 0xff, TLSEXT_NAMETYPE_host_name, 0,
				name_size};

	if (memcmp(extension, head, head_size) != 0)
		return false;
	out->size = name_size;
	memcpy(out->bytes, extension + head_size, name_size);
	return true;
}

static int on_hello(SSL *ssl, int *alert, void *unused)
{
	struct reading *reading = SSL_get_app_data(ssl);
	const uint8_t *extension = NULL;
	size_t size = 0;

	(void)alert;
	(void)unused;
	if (!SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &extension, &size) ||
	    take_name(extension, size, reading->name))
		reading->status = TLS_HELLO_WHOLE;
	return SSL_CLIENT_HELLO_RETRY;
}

/* Made on first need, because it takes milliseconds. */
static SSL_CTX *shared_context(void)
{
	static SSL_CTX *context;

	if (!context && OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL)) {
		context = SSL_CTX_new(TLS_server_method());
		if (context)
			SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
	}
	return context;
}

enum tls_hello_status tls_hello_read(const uint8_t *bytes, size_t size, struct tls_server_name *out)
{
	struct reading reading = {TLS_HELLO_UNREADABLE, out};
	SSL *ssl = SSL_new(shared_context());
	BIO *input = ssl ? BIO_new_mem_buf(bytes, (int)MIN(size, TLS_HELLO_LIMIT)) : NULL;

	out->size = 0;
	if (input) {
		BIO_set_mem_eof_return(input, -1);
		SSL_set_bio(ssl, input, BIO_new(BIO_s_null()));
		SSL_set_app_data(ssl, &reading);
		if (SSL_get_error(ssl, SSL_accept(ssl)) == SSL_ERROR_WANT_READ &&
		    size < TLS_HELLO_LIMIT)
			reading.status = TLS_HELLO_PARTIAL;
	}
	SSL_free(ssl);
	ERR_clear_error();
	return reading.status;
}
