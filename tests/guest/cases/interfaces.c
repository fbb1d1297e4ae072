/* Listing the network interfaces. Only the loopback is sure to be there natively. */
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "tests/guest/network.h"

static char *host_in(const struct sockaddr *address)
{
	struct sockaddr_in whole;

	memcpy(&whole, address, sizeof(whole));
	return text("%s", inet_ntoa(whole.sin_addr));
}

CASE(getifaddrs)
{
	struct ifaddrs *each;

	OK(getifaddrs(&each));
	while (each && !(each->ifa_addr && each->ifa_addr->sa_family == AF_INET))
		each = each->ifa_next;
	SAME_TEXT(each ? text("%s %s/%s", each->ifa_name, host_in(each->ifa_addr),
			      host_in(each->ifa_netmask))
		       : "none",
		  "lo 127.0.0.1/255.0.0.0");
	CHECK(each && (each->ifa_flags & IFF_LOOPBACK) && (each->ifa_flags & IFF_UP));
}

CASE(names_and_numbers)
{
	char name[IF_NAMESIZE] = "";

	EQUAL(if_nametoindex("lo"), 1);
	EQUAL(if_nametoindex("no-such"), 0);
	CHECK(if_indextoname(1, name));
	SAME_TEXT(name, "lo");
	SAME_TEXT(if_nameindex()[0].if_name, "lo");
}

CASE(ioctls)
{
	int fd = OK(socket(AF_INET, SOCK_DGRAM, 0));
	struct ifreq first;
	struct ifconf list = {0};

	OK(ioctl(fd, SIOCGIFCONF, &list));
	CHECK(list.ifc_len >= (int)sizeof(first));
	list = (struct ifconf){.ifc_len = sizeof(first) + 1, .ifc_req = &first};
	OK(ioctl(fd, SIOCGIFCONF, &list));
	EQUAL(list.ifc_len, sizeof(first));
	SAME_TEXT(host_in(&first.ifr_addr), "127.0.0.1");
	OK(ioctl(fd, SIOCGIFNETMASK, &first));
	SAME_TEXT(host_in(&first.ifr_netmask), "255.0.0.0");
	OK(ioctl(fd, SIOCGIFFLAGS, &first));
	CHECK(first.ifr_flags & IFF_LOOPBACK);
	FAILS(ioctl(gate_new().ends[0], SIOCGIFFLAGS, &first), ENOTTY);
}

static struct nlmsghdr *ask_for_link(int fd, int index)
{
	static struct nlmsghdr answer[512];
	const struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} request = {{sizeof(request), RTM_GETLINK, NLM_F_REQUEST, 7, 0}, {.ifi_index = index}};

	EQUAL(write(fd, &request, sizeof(request)), sizeof(request));

	long size = OK(read(fd, answer, sizeof(answer)));

	EQUAL(size, answer->nlmsg_len);
	EQUAL(answer->nlmsg_seq, 7);
	return answer;
}

CASE(one_link)
{
	int fd = OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));

	EQUAL(ask_for_link(fd, 1)->nlmsg_type, RTM_NEWLINK);
	EQUAL(((struct nlmsgerr *)NLMSG_DATA(ask_for_link(fd, INT_MAX)))->error, -ENODEV);
	EQUAL(get_option(fd, SOL_SOCKET, SO_DOMAIN), AF_NETLINK);
}
