/* A guest's DNS query, read with the C library's resolver routines, and the answer to it. */
#pragma once

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct dns_query {
	uint16_t id;
	bool wants_recursion;
	ns_rcode fault; /* unless this is ns_r_noerror, there is no question */
	uint16_t type;
	uint16_t class;
	char name[NS_MAXDNAME]; /* as asked, with odd bytes escaped as in a zone file */
};

struct dns_answer {
	size_t size;
	uint8_t bytes[NS_PACKETSZ];
};

/* Returns false for what deserves no answer at all. */
bool dns_query_read(const uint8_t *bytes, size_t size, struct dns_query *out);

/* `address` may be NULL. It is left out unless the query asked for its family. */
void dns_answer_write(const struct dns_query *query, ns_rcode code, const struct in6_addr *address,
		      struct dns_answer *out);
