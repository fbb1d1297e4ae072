#include "netstack-shim/egress/dns/dns_message.h"

#include <resolv.h>
#include <string.h>

#include "policy/net/address.h"

enum {
	TTL_SECONDS = 60,
	NAME_OF_QUESTION = NS_CMPRSFLGS << 8 | NS_HFIXEDSZ,
};

static ns_rcode read_question(const uint8_t *bytes, size_t size, struct dns_query *query)
{
	ns_msg message;
	ns_rr question;

	if (size > NS_MAXMSG || ns_initparse(bytes, (int)size, &message) < 0 ||
	    ns_msg_count(message, ns_s_qd) != 1 || ns_parserr(&message, ns_s_qd, 0, &question) < 0)
		return ns_r_formerr;
	query->type = question.type;
	query->class = question.rr_class;
	memcpy(query->name, question.name, strlen(question.name) + 1);
	return ns_r_noerror;
}

bool dns_query_read(const uint8_t *bytes, size_t size, struct dns_query *out)
{
	HEADER header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	if (header.qr)
		return false;
	*out = (struct dns_query){.id = header.id, .wants_recursion = header.rd};
	out->fault = header.opcode == ns_o_query ? read_question(bytes, size, out) : ns_r_notimpl;
	return true;
}

/* The longest question and one address take 299 bytes, so all of it fits. */
static void put(struct dns_answer *answer, const void *bytes, size_t size)
{
	memcpy(answer->bytes + answer->size, bytes, size);
	answer->size += size;
}

static void put_u16(struct dns_answer *answer, uint16_t value)
{
	value = htons(value);
	put(answer, &value, sizeof(value));
}

static bool put_question(struct dns_answer *answer, const struct dns_query *query)
{
	const int size =
		dn_comp(query->name, answer->bytes + answer->size, NS_MAXCDNAME, NULL, NULL);

	if (size < 0)
		return false;
	answer->size += (size_t)size;
	put_u16(answer, query->type);
	put_u16(answer, query->class);
	return true;
}

static bool put_address(struct dns_answer *answer, const struct dns_query *query,
			const struct in6_addr *address)
{
	const bool ipv4 = net_address_is_ipv4(address);
	const uint16_t size = ipv4 ? NS_INADDRSZ : NS_IN6ADDRSZ;
	const uint32_t ttl = htonl(TTL_SECONDS);

	if (query->class != ns_c_in || query->type != (ipv4 ? ns_t_a : ns_t_aaaa))
		return false;
	put_u16(answer, NAME_OF_QUESTION);
	put_u16(answer, query->type);
	put_u16(answer, query->class);
	put(answer, &ttl, sizeof(ttl));
	put_u16(answer, size);
	put(answer, address->s6_addr + NS_IN6ADDRSZ - size, size);
	return true;
}

void dns_answer_write(const struct dns_query *query, ns_rcode code, const struct in6_addr *address,
		      struct dns_answer *out)
{
	HEADER header = {
		.id = query->id, .qr = 1, .rd = query->wants_recursion, .ra = 1, .rcode = code};

	out->size = sizeof(header);
	if (query->fault == ns_r_noerror && put_question(out, query)) {
		header.qdcount = htons(1);
		header.ancount = htons(address && put_address(out, query, address));
	}
	memcpy(out->bytes, &header, sizeof(header));
}
