/* The first byte chooses what cordon-emulator is asked, and the rest is what a guest gave. */
#include <linux/netlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "emulator/answer.h"
#include "emulator/network/interface_ioctls.h"
#include "protocol/sockets.h"
#include "tests/fuzz/target.h"

static const char *const tables[] = {"/proc/1/net/tcp", "/proc/1/net/udp6", "/proc/1/net/unix",
				     "/proc/1/net/sockstat", "/proc/locks"};

static void check_replies(const struct wire_writer *replies)
{
	for (struct wire_reader in = {replies->data, replies->size, false}; in.left > 0;) {
		struct wire_reader datagram = {0};
		struct nlmsghdr header;

		datagram.next = wire_get_bytes(&in, &datagram.left);
		REQUIRE(!in.failed && datagram.left > 0);
		while (datagram.left > 0) {
			REQUIRE(datagram.left >= sizeof(header));
			memcpy(&header, datagram.next, sizeof(header));
			REQUIRE(header.nlmsg_len >= sizeof(header) &&
				wire_get_raw(&datagram, NLMSG_ALIGN(header.nlmsg_len)));
		}
	}
}

static void ask_about_socket(enum socket_request what, const uint8_t *data, size_t size)
{
	const struct emulator_frame request = {EMULATOR_SOCKET, sizeof(struct socket_question),
					       what, 0};
	struct socket_question question = {0};
	scoped_writer answer = {0};

	memcpy(&question, data, size < sizeof(question) ? size : sizeof(question));
	if (emulator_answer(HOST_FD_NONE, request, &question, &answer) < 0)
		return;
	REQUIRE(answer.size == sizeof(question));
	memcpy(&question, answer.data, sizeof(question));
	REQUIRE(what != SOCKET_GET_OPTION || question.option.size <= NET_OPTION_BYTES);
	REQUIRE(what != SOCKET_DESCRIBE || question.control.size <= question.control.room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum emulator_kind kinds[] = {EMULATOR_NETLINK, EMULATOR_NETLINK,
						   EMULATOR_CALL, EMULATOR_FILE};
	scoped_writer question = {0};
	scoped_writer answer = {0};

	if (size < 2)
		return 0;

	struct emulator_frame request = {.kind = kinds[data[0] % ARRAY_LENGTH(kinds)]};
	const unsigned variant = data[0] / ARRAY_LENGTH(kinds);

	ask_about_socket(variant % (SOCKET_DESCRIBE + 1), data + 1, size - 1);
	if (request.kind == EMULATOR_CALL) {
		struct ifreq interface = {0};

		memcpy(&interface, data + 1, MIN(size - 1, sizeof(interface)));
		interface_answer(SIOCGIFNAME + variant, &interface);
		return 0;
	}
	if (request.kind == EMULATOR_FILE)
		wire_put_string(&question, tables[variant % ARRAY_LENGTH(tables)]);
	wire_put_raw(&question, data + 1, size - 1);
	request.value = NETLINK_ROUTE;
	request.size = (uint32_t)question.size;

	/* A copy of the exact size lets the sanitizer see a read past its end. */
	scoped_free void *exact =
		memcpy(must_have(malloc(question.size)), question.data, question.size);

	emulator_answer(HOST_FD_NONE, request, exact, &answer);
	if (request.kind == EMULATOR_NETLINK)
		check_replies(&answer);
	return 0;
}
