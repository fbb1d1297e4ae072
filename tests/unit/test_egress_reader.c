/* The verdicts that hold whichever HTTP library is built in. In these texts, | is CR LF. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "tests/unit/support_http.h"

#define POST "POST / HTTP/1.1|"
#define CHUNKED POST "Transfer-Encoding: chunked||"
#define CHUNKED_HEAD "POST / [Transfer-Encoding=chunked] "

struct example {
	const char *text;
	const char *transcript;
};

static void expect(const char *text, const char *transcript)
{
	const size_t pieces[] = {1, 2, 7, SIZE_MAX};
	const enum http_kind kind =
		text_starts(text, "HTTP/") ? HTTP_KIND_REPLY : HTTP_KIND_REQUEST;
	scoped_writer bytes = {0};

	for (const char *at = text; *at; at++)
		wire_put_raw(&bytes, *at == '|' ? "\r\n" : at, *at == '|' ? 2 : 1);
	for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++) {
		scoped_free char *got =
			http_transcript(kind, (struct span){bytes.data, bytes.size}, pieces[i]);

		if (!text_equal(strstr(got, "refused") ? "refused" : got, transcript))
			fail_msg("%.200s in pieces of %zu: %.200s", text, pieces[i], got);
	}
}

static void messages_end_where_they_should(void **state)
{
	static const struct example examples[] = {
		{"|GET /a?b HTTP/1.1|A:  b \t|Empty:|C:d||next",
		 "GET /a?b [A=b] [Empty=] [C=d] <>next"},
		{"GET / HTTP/1.0\nA: b\n\nnext", "GET / [A=b] closes <>next"},
		{"GET / HTTP/1.1|Connection: a,\tClose||",
		 "GET / [Connection=a,\tClose] closes <>"},
		{"GET / HTTP/1.1|Connection: Upgrade|Upgrade: x||next",
		 "GET / [Connection=Upgrade] [Upgrade=x] <>next"},
		{"QUERY / HTTP/1.1|Content-Length: 02 ||hinext",
		 "QUERY / [Content-Length=02] <hi>next"},
		{"BASELINE-CONTROL / HTTP/1.1||", "BASELINE-CONTROL / <>"},
		{"v2_do.it! * HTTP/1.1||", "v2_do.it! * <>"},
		{"CONNECT a:1 HTTP/1.1|Content-Length: 2||hi",
		 "CONNECT a:1 [Content-Length=2] <>hi"},
		{CHUNKED "1|a|00A ;x=\"y z\"|0123456789|0|Late: field||next",
		 CHUNKED_HEAD "<a0123456789>next"},
		{"HTTP/1.1 200 All right||to the end", "200 All right closes <to the end>"},
		{"HTTP/1.1 200|Content-Length: 0||next", "200  [Content-Length=0] <>next"},
		{"HTTP/1.1 100 Go||next", "100 Go <>next"},
		{"HTTP/1.1 204 No|Transfer-Encoding: chunked||next",
		 "204 No [Transfer-Encoding=chunked] <>next"},
		{"HTTP/1.1 304 No|Content-Length: 2||next", "304 No [Content-Length=2] <>next"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(examples); i++)
		expect(examples[i].text, examples[i].transcript);
}

static void what_could_be_read_in_two_ways_is_refused(void **state)
{
	static const char *const texts[] = {
		"GET /||",
		"GET  / HTTP/1.1||",
		"GET\t/ HTTP/1.1||",
		"GET / HTTP/1.1 ||",
		"GET / HTTP/1.2||",
		"GET / HTTP/1.10||",
		"GET / RTSP/1.0||",
		"G(T / HTTP/1.1||",
		"head / HTTP/1.1||",
		"Connect a:1 HTTP/1.1||",
		"PRI * HTTP/2.0||SM||",
		POST "A: b\rC: d||",
		POST "A: b\x7f||",
		POST "A: b| c||",
		POST " A: b||",
		POST "A : b||",
		POST "A||",
		POST ": b||",
		POST "Content-Length: 2|Content-Length: 2||hi",
		POST "Content-Length: 2, 2||hi",
		POST "Content-Length: +2||hi",
		POST "Content-Length: 2\t||hi",
		POST "Content-Length:||",
		POST "Content-Length: 18446744073709551618||hi",
		POST "Content-Length: 3||hi",
		POST "Content_Length: 2||hi",
		POST "Content-Length: 5|Transfer-Encoding: chunked||0||",
		POST "Transfer-Encoding: chunked|Content-Length: 5||0||",
		POST "Transfer-Encoding:|Content-Length: 2||hi",
		POST "Transfer-Encoding: chunked|Transfer-Encoding: chunked||0||",
		POST "Transfer-Encoding: gzip, chunked||0||",
		POST "Transfer-Encoding: chunked\t||0||",
		POST "Transfer-Encoding: chunked              x||0||",
		POST "Transfer_Encoding: chunked||0||",
		POST "Transfer-Encodings: chunked||0||",
		"POST / HTTP/1.0|Transfer-Encoding: chunked||0||",
		CHUNKED "2\nhi|0||",
		CHUNKED "2;a\nhi|0||",
		CHUNKED "2|hi\n0||",
		CHUNKED "2|hixx0||",
		CHUNKED "2|hi|0|\n",
		CHUNKED "|0||",
		CHUNKED " 2|hi|0||",
		CHUNKED "2 2|hi|0||",
		CHUNKED "0x2|hi|0||",
		CHUNKED "10000000000000002|hi|0||",
		CHUNKED "0|Content-Length: 2||hi",
		CHUNKED "0|GET / HTTP/1.1||",
		"HTTP/1.1 20 OK||",
		"HTTP/1.1 2000 OK||",
		"HTTP/2.0 200 OK||",
		"HTTP/1.1 200 OK|Transfer-Encoding: gzip||",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		expect(texts[i], "refused");
}

static void limits_are_exact(void **state)
{
	const int room = (80 << 10) - (int)strlen("GET / HTTP/1.1\r\nA: \r\n\r\n");

	(void)state;
	for (int over = 0; over < 2; over++) {
		scoped_free char *head = text_format("GET / HTTP/1.1|A: %0*d||", room + over, 0);
		scoped_free char *read_head = text_format("GET / [A=%0*d] <>", room, 0);
		scoped_free char *verb = text_format("%0*d / HTTP/1.1||", 63 + over, 0);
		scoped_free char *read_verb = text_format("%063d / <>", 0);

		expect(head, over ? "refused" : read_head);
		expect(verb, over ? "refused" : read_verb);
	}

	scoped_free char *extension = text_format(CHUNKED "0;%0*d||", 80 << 10, 0);

	expect(extension, "refused");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_end_where_they_should),
		cmocka_unit_test(what_could_be_read_in_two_ways_is_refused),
		cmocka_unit_test(limits_are_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
