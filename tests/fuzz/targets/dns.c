/* A guest's DNS query. Any answer must be well formed, and a name that passes must be plain. */
#include <resolv.h>

#include "netstack-shim/egress/dns/dns_message.h"
#include "policy/net/address.h"
#include "policy/net/name.h"
#include "tests/fuzz/target.h"

static void check_answer(const struct dns_query *query, const struct in6_addr *address)
{
	struct dns_answer answer;
	ns_msg message;
	ns_rr record;

	dns_answer_write(query, query->fault, address, &answer);
	REQUIRE(answer.size <= sizeof(answer.bytes));
	REQUIRE(ns_initparse(answer.bytes, (int)answer.size, &message) == 0);
	REQUIRE(htons(ns_msg_id(message)) == query->id);
	if (query->fault == ns_r_noerror) {
		REQUIRE(ns_parserr(&message, ns_s_qd, 0, &record) == 0);
		REQUIRE(text_equal(record.name, query->name) && record.type == query->type);
	}
	if (ns_msg_count(message, ns_s_an) > 0) {
		REQUIRE(ns_parserr(&message, ns_s_an, 0, &record) == 0);
		REQUIRE(record.rdlength == (record.type == ns_t_a ? NS_INADDRSZ : NS_IN6ADDRSZ));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct in6_addr ipv4 = net_address_of_ipv4(INADDR_LOOPBACK);
	struct dns_query query;
	struct net_name name;
	struct net_name again;
	struct in_addr number;

	if (!dns_query_read(data, size, &query))
		return 0;
	check_answer(&query, &ipv4);
	check_answer(&query, &in6addr_loopback);
	if (net_name_parse(query.name, strlen(query.name), &name)) {
		REQUIRE(strcasecmp(name.text, query.name) == 0 && !strchr(name.text, '\\'));
		REQUIRE(!inet_aton(name.text, &number));
		REQUIRE(net_name_parse(name.text, strlen(name.text), &again));
		REQUIRE(text_equal(again.text, name.text));
	}
	return 0;
}
