/* Every stream is fed whole, and in pieces of several sizes. Only good.test is allowed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <openssl/ssl.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "netstack-shim/egress/relay/inspector.h"
#include "netstack-shim/egress/relay/tls_hello.h"

#define GOOD "GET / HTTP/1.1\r\nHost: good.test\r\n\r\n"
#define EVIL "GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n"
#define UPGRADE "GET / HTTP/1.1\r\nHost: good.test\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

static bool allows(void *self, const struct claim *claim)
{
	(void)self;
	return claim->size == strlen("good.test") &&
	       memcmp(claim->host, "good.test", claim->size) == 0;
}

/* `most` is how much may have been let through, unless nothing is refused or held back. */
static void expect(const void *bytes, size_t size, bool refused, size_t most)
{
	const size_t pieces[] = {1, 2, 7, size};

	for (size_t i = size > 4096 ? 3 : 0; i < ARRAY_LENGTH(pieces); i++) {
		struct inspector inspector;
		size_t cleared = 0;

		inspector_begin(&inspector, (struct claim_judge){allows, NULL});
		for (size_t end = 0; end < size;) {
			end = MIN(end + pieces[i], size);
			cleared += inspector_read(&inspector, (const uint8_t *)bytes + cleared,
						  end - cleared);
		}
		if (inspector_refuses(&inspector) != refused ||
		    (most == size ? cleared != size : cleared > most))
			fail_msg("state %d and %zu bytes, in pieces of %zu, of %.*s",
				 inspector.state, cleared, pieces[i], (int)MIN(size, 200),
				 (const char *)bytes);
	}
}

static void other_protocols_and_allowed_requests_pass(void **state)
{
	(void)state;
	static const char *const streams[] = {
		"ping",
		"hello world",
		"SSH-2.0-OpenSSH_9.2\r\n",
		"GET key\r\n",
		"EHLO a.test\r\nsee HTTP/1.1\r\n",
		"\x16\x01\x01\x01\x01\x07 a length of 278",
		GOOD GOOD,
		"QUERY / HTTP/1.1\r\nHost: good.test\r\n\r\nNOVEL / HTTP/1.1\r\n\r\n",
		"\r\n" GOOD,
		"GET / HTTP/1.0\r\n\r\n",
		"OPTIONS * HTTP/1.1\r\nhOsT:good.test:8080 \r\nX-Host: evil.test\r\nEmpty:\r\n\r\n",
		"GET http://good.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: good.test\r\nContent-Length: 35\r\n\r\n" EVIL GOOD,
		"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n23\r\n" EVIL "\r\n0\r\n\r\n",
		UPGRADE "\x81\x85 a frame",
		UPGRADE PREFACE,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(streams); i++)
		expect(streams[i], strlen(streams[i]), false, strlen(streams[i]));
}

static void no_head_with_another_host_gets_out(void **state)
{
	(void)state;
	static const char *const before[] = {"", GOOD, UPGRADE,
					     "PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\nab"};
	static const char *const requests[] = {
		EVIL,
		"GET / HTTP/1.1\nHOST:evil.test\n\n",
		"GET / HTTP/1.1\r\nHost: good.test\r\nHost: evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: good.test\r\nHost:\r\n\r\n",
		"GET / HTTP/1.1\r\nEmpty:\r\nHost: evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost : evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost\t: evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\n Host: evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: good.test\r\n .evil.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: evil.test@good.test\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: good.test#.evil.test\r\n\r\n",
		"GET http://evil.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n",
		"GET http://good.test@evil.test/ HTTP/1.1\r\n\r\n",
		"GET http://evil.test/\r\n\r\n",
		"GET /\r\nHost: evil.test\r\n\r\n",
		"POST /\r\nHost: evil.test\r\n\r\n",
		"GET / RTSP/1.0\r\nHost: evil.test\r\n\r\n",
		"SOURCE / ICE/1.0\r\nHost: evil.test\r\n\r\n",
		"CONNECT evil.test:443 HTTP/1.1\r\nHost: good.test\r\n\r\n",
		"get / http/1.1\r\nHost: evil.test\r\n\r\n",
		" GET\t/\tHTTP/1.1\r\nHost: evil.test\r\n\r\n",
		"NOVEL / HTTP/1.1\r\nHost: evil.test\r\n\r\n",
		"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(before); i++) {
		for (size_t j = 0; j < ARRAY_LENGTH(requests); j++) {
			scoped_free char *stream = text_format("%s%s", before[i], requests[j]);

			expect(stream, strlen(stream), true,
			       strlen(before[i]) + strcspn(requests[j], "\r\n") - 1);
		}
	}
	expect(PREFACE, strlen(PREFACE), true, strlen("PRI * HTTP"));
}

/* Some servers take the end of the stream for the end of the head. */
static void an_unfinished_head_is_held_back(void **state)
{
	(void)state;
	expect(EVIL, strlen(EVIL) - 2, false, strlen("GET "));
}

static void long_texts_hide_no_host(void **state)
{
	(void)state;
	scoped_free char *path = text_format("GET http://good.test/%05000d HTTP/1.1\r\n\r\n", 0);
	scoped_free char *user =
		text_format("GET http://%0303d@good.test.evil.test/ HTTP/1.1\r\n\r\n", 0);
	scoped_free char *endless = text_format("GET / HTTP/1.1\r\nA: %0100000d", 0);

	expect(path, strlen(path), false, strlen(path));
	expect(user, strlen(user), true, strlen("GET http"));
	expect(endless, strlen(endless), true, 0);
}

/* A real client's hello, cut into records of `record_size` bytes. */
static void put_hello(struct wire_writer *out, const char *name, size_t record_size)
{
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	SSL *ssl = SSL_new(context);
	BIO *written = BIO_new(BIO_s_mem());
	char *bytes = NULL;

	SSL_set_bio(ssl, BIO_new(BIO_s_mem()), written);
	assert_true(!name || SSL_set_tlsext_host_name(ssl, name));
	assert_int_equal(SSL_get_error(ssl, SSL_connect(ssl)), SSL_ERROR_WANT_READ);

	const size_t size = (size_t)BIO_get_mem_data(written, &bytes);

	for (size_t at = SSL3_RT_HEADER_LENGTH; at < size; at += record_size) {
		const size_t part = MIN(record_size, size - at);

		wire_put_raw(out, (uint8_t[]){SSL3_RT_HANDSHAKE, 3, 1, part >> 8, part & 0xff}, 5);
		wire_put_raw(out, bytes + at, part);
	}
	SSL_free(ssl);
	SSL_CTX_free(context);
}

static void a_hello_is_judged_however_it_is_split(void **state)
{
	(void)state;
	static const size_t record_sizes[] = {1, 3, 100, 16384};
	static const char *const names[] = {"evil.test", "good.test", NULL};

	for (size_t i = 0; i < ARRAY_LENGTH(record_sizes); i++) {
		for (size_t j = 0; j < ARRAY_LENGTH(names); j++) {
			scoped_writer hello = {0};

			put_hello(&hello, names[j], record_sizes[i]);
			expect(hello.data, hello.size - 1, false, 0);
			expect(hello.data, hello.size, j == 0, j == 0 ? 0 : hello.size);
		}
	}
}

static void a_disguised_hello_is_refused(void **state)
{
	(void)state;
	static const uint8_t before[][7] = {{SSL3_RT_ALERT, 3, 1, 0, 2, 1, 90},
					    {SSL3_RT_ALERT, 0, 0, 0, 2, 1, 90},
					    {SSL3_RT_APPLICATION_DATA, 3, 3, 0, 2, 0, 0}};
	scoped_writer odd_version = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(before); i++) {
		scoped_writer stream = {0};

		wire_put_raw(&stream, before[i], sizeof(before[i]));
		put_hello(&stream, "evil.test", 16384);
		expect(stream.data, stream.size, true, 0);
	}
	put_hello(&odd_version, "evil.test", 16384);
	((uint8_t *)must_have(odd_version.data))[1] = 2;
	expect(odd_version.data, odd_version.size, true, 0);
}

static void an_endless_hello_is_refused(void **state)
{
	(void)state;
	scoped_writer stream = {0};

	while (stream.size < TLS_HELLO_LIMIT) {
		wire_put_raw(&stream, (uint8_t[]){SSL3_RT_HANDSHAKE, 3, 1, 16, 0, 1, 1, 0, 0}, 9);
		wire_reserve(&stream, 4096 - 4);
	}
	expect(stream.data, stream.size / 2, false, 0);
	expect(stream.data, stream.size, true, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_protocols_and_allowed_requests_pass),
		cmocka_unit_test(no_head_with_another_host_gets_out),
		cmocka_unit_test(an_unfinished_head_is_held_back),
		cmocka_unit_test(long_texts_hide_no_host),
		cmocka_unit_test(a_hello_is_judged_however_it_is_split),
		cmocka_unit_test(a_disguised_hello_is_refused),
		cmocka_unit_test(an_endless_hello_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
