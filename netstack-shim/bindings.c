#include "netstack-shim/bindings.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/stat.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/interfaces.h"

enum {
	FIRST_FREE_PORT = 32768,
	FREE_PORTS = 61000 - FIRST_FREE_PORT,
	AUTOMATIC_NAMES = 1 << 20,
	BUCKETS = 1 << 14,
};

static struct {
	struct socket_list tcp_ports[UINT16_MAX + 1];
	struct socket_list udp_ports[UINT16_MAX + 1];
	struct socket_list local_names[BUCKETS]; /* by the abstract name, or the file's identity */
	uint32_t names_given;
} bindings;

#define for_each_at(each, list) \
	for (struct socket *each = LIST_FIRST(list); each; each = LIST_NEXT(each, binding.link))

static struct socket_list *at_port(int type, uint16_t port)
{
	return type == SOCK_STREAM ? &bindings.tcp_ports[port] : &bindings.udp_ports[port];
}

static struct socket_list *bucket_of(const void *key, size_t size)
{
	return &bindings.local_names[hash_bytes(key, size, net.random.seed) % BUCKETS];
}

static int enter(struct socket *socket, struct socket_list *list, const struct net_address *name)
{
	/* The search for conflicts may have found that another thread has closed it. */
	if (socket->closed)
		return -EBADF;
	LIST_INSERT_HEAD(list, socket, binding.link);
	socket->binding.bound = true;
	socket->name = *name;
	return 0;
}

void bindings_remove(struct socket *socket)
{
	if (socket->binding.bound)
		LIST_REMOVE(socket, binding.link);
	socket->binding.bound = false;
}

static struct net_endpoint own_endpoint(const struct socket *socket)
{
	return address_endpoint(&socket->name);
}

static bool covers(const struct socket *socket, struct in6_addr bound, struct in6_addr host)
{
	if (!host_is_wildcard(bound))
		return host_equal(bound, host);
	if (host_is_v4(bound))
		return host_is_v4(host);
	return !host_is_v4(host) || !socket->options.value[OPTION_V6_ONLY];
}

static bool reuses_address(struct socket *socket)
{
	if (host_fd_valid(socket->near))
		socket->binding.reuse_address = native_option(socket->near, SO_REUSEADDR);
	return socket->binding.reuse_address;
}

static bool may_share(struct socket *socket, struct socket *other)
{
	if (socket->options.value[OPTION_REUSE_PORT] && other->options.value[OPTION_REUSE_PORT])
		return true;
	return reuses_address(socket) && reuses_address(other) && other->state != SOCKET_LISTENING;
}

static bool is_taken(struct socket *socket, struct net_endpoint wanted)
{
	struct socket_list *list = at_port(socket->kind.type, wanted.port);

	for (struct socket *other = LIST_FIRST(list); other;) {
		const struct in6_addr host = own_endpoint(other).address;

		if (other == socket ||
		    !(covers(socket, wanted.address, host) ||
		      covers(other, host, wanted.address)) ||
		    may_share(socket, other))
			other = LIST_NEXT(other, binding.link);
		else if (gc_is_open(other))
			return true;
		else
			other = LIST_FIRST(list); /* the closed sockets have left the list */
	}
	return false;
}

uint16_t bindings_spare_port(void)
{
	return (uint16_t)(FIRST_FREE_PORT +
			  (net.random.first_port + bindings.names_given++) % FREE_PORTS);
}

/* Returns 0 if there is none, even once the closed sockets have given theirs up. */
static uint16_t next_free_port(int type)
{
	for (int tries = 0; tries < 2 * FREE_PORTS; tries++) {
		const uint16_t port = bindings_spare_port();

		if (tries == FREE_PORTS)
			gc_scan_all();
		if (LIST_EMPTY(at_port(type, port)))
			return port;
	}
	return 0;
}

static int take_port(struct socket *socket, struct net_endpoint wanted)
{
	const int type = socket->kind.type;

	if (wanted.port == 0)
		wanted.port = next_free_port(type);
	if (wanted.port == 0 || is_taken(socket, wanted))
		return -EADDRINUSE;

	struct net_address name = address_from(socket->kind.family, wanted);

	reuses_address(socket);
	return enter(socket, at_port(type, wanted.port), &name);
}

int bindings_ensure_port(struct socket *socket)
{
	return own_endpoint(socket).port ? 0 : take_port(socket, own_endpoint(socket));
}

int bindings_check_listen(struct socket *socket)
{
	if (!socket_is_ip(socket))
		return socket->binding.bound ? 0 : -EINVAL;
	if (!socket->binding.bound)
		return bindings_ensure_port(socket);
	return is_taken(socket, own_endpoint(socket)) ? -EADDRINUSE : 0;
}

static int bind_port(struct socket *socket, const struct net_address *address)
{
	struct net_endpoint wanted;
	int err = address_parse(socket->kind.family, address, &wanted);

	if (err < 0)
		return err;
	if (own_endpoint(socket).port ||
	    (host_is_v4(wanted.address) && socket->options.value[OPTION_V6_ONLY]))
		return -EINVAL;
	if (!host_is_wildcard(wanted.address) && !host_is_own(wanted.address) &&
	    !(host_is_group(wanted.address) && socket_has_datagrams(socket)))
		return -EADDRNOTAVAIL;
	return take_port(socket, wanted);
}

static struct socket *find_abstract(int type, const struct net_address *name)
{
	for_each_at(each, bucket_of(name->bytes, name->length)) {
		if (each->kind.type == type && each->name.length == name->length &&
		    memcmp(each->name.bytes, name->bytes, name->length) == 0)
			return gc_is_open(each) ? each : NULL;
	}
	return NULL;
}

static int bind_abstract(struct socket *socket, const struct net_address *name)
{
	if (find_abstract(socket->kind.type, name))
		return -EADDRINUSE;
	return enter(socket, bucket_of(name->bytes, name->length), name);
}

/* Five hexadecimal digits; see unix(7). There are more of them than sockets. */
static int bind_automatic(struct socket *socket)
{
	struct net_address name = address_unnamed(AF_UNIX);

	name.length += 6;
	do
		snprintf(name.local.sun_path + 1, 6, "%05x",
			 (net.random.first_port + bindings.names_given++) % AUTOMATIC_NAMES);
	while (find_abstract(socket->kind.type, &name));
	return bind_abstract(socket, &name);
}

static struct vfs_path path_of(const struct net_address *name)
{
	return (struct vfs_path){.dir = AT_FDCWD, .text = address_path(name), .follow = true};
}

static int find_node(struct call *call, const struct net_address *name, struct file_id *out)
{
	struct statx status;
	const int err = vfs_stat(call->task, path_of(name), &status);

	if (err == 0)
		*out = file_id_of(&status);
	return err;
}

static int bind_path(struct call *call, struct socket *socket, const struct net_address *name)
{
	const struct vfs_path path = {.dir = AT_FDCWD, .text = address_path(name)};
	struct file_id node;
	int err = vfs_mknod(call->task, path, S_IFSOCK | ACCESSPERMS);

	if (err == 0)
		err = find_node(call, name, &node);
	if (err != 0)
		return err == -EEXIST ? -EADDRINUSE : err;
	socket->binding.node = node;
	return enter(socket, bucket_of(&node, sizeof(node)), name);
}

static int bind_local(struct call *call, struct socket *socket, const struct net_address *address)
{
	bool has_name = socket->name.length > sizeof(sa_family_t);
	struct net_address name;

	if (address->length == sizeof(sa_family_t) && address->family == AF_UNIX)
		return has_name ? 0 : bind_automatic(socket);
	if (address_parse_local(address, &name) < 0 || has_name)
		return -EINVAL;
	return address_path(&name) ? bind_path(call, socket, &name) : bind_abstract(socket, &name);
}

int bindings_bind(struct call *call, struct socket *socket, const struct net_address *address)
{
	return socket_is_ip(socket) ? bind_port(socket, address)
				    : bind_local(call, socket, address);
}

static struct socket *find_file(struct file_id node)
{
	for_each_at(each, bucket_of(&node, sizeof(node))) {
		if (same_file(each->binding.node, node))
			return each->held && gc_is_open(each) ? each : NULL;
	}
	return NULL;
}

int bindings_find_local(struct call *call, int type, const struct net_address *address,
			struct socket **out)
{
	struct net_address name;
	struct file_id node = {0};
	int err = address_parse_local(address, &name);

	if (err == 0 && address_path(&name))
		err = find_node(call, &name, &node) ?: vfs_access(call->task, path_of(&name), W_OK);
	if (err < 0 && err != -EROFS)
		return err;
	*out = address_path(&name) ? find_file(node) : find_abstract(type, &name);
	if (!*out || !(*out)->held)
		return -ECONNREFUSED;
	return (*out)->kind.type == type ? 0 : -EPROTOTYPE;
}

int bindings_parse_destination(const struct socket *socket, const struct net_address *address,
			       struct net_endpoint *out)
{
	/* An IPv6 datagram socket takes plain IPv4 addresses too. */
	bool plain_v4 = socket_has_datagrams(socket) && address->family == AF_INET;
	int err = address_parse(plain_v4 ? AF_INET : socket->kind.family, address, out);

	if (err < 0)
		return err;

	struct in6_addr own = own_endpoint(socket).address;
	bool takes_both = IN6_IS_ADDR_UNSPECIFIED(&own) && !socket->options.value[OPTION_V6_ONLY];

	if (!takes_both && host_is_v4(own) != host_is_v4(out->address))
		return -ENETUNREACH;
	if (host_is_wildcard(out->address))
		out->address = host_is_wildcard(own) ? interface_source(out->address) : own;
	return 0;
}

struct net_endpoint bindings_source(const struct socket *socket, struct net_endpoint to)
{
	struct net_endpoint own = own_endpoint(socket);

	if (host_is_wildcard(own.address) || host_is_group(own.address))
		own.address = interface_source(to.address);
	return own;
}

int bindings_autobind(struct socket *socket, const struct net_address *address)
{
	const struct net_endpoint own = own_endpoint(socket);
	struct net_endpoint to;
	const int err = bindings_parse_destination(socket, address, &to);

	if (err < 0)
		return err;
	if (bindings_ensure_port(socket) < 0)
		return -EADDRNOTAVAIL;
	socket->binding.port_is_automatic |= own.port == 0;
	socket->binding.host_is_automatic |= host_is_wildcard(own.address);
	socket->name = address_from(socket->kind.family, bindings_source(socket, to));
	socket->peer = address_from(socket->kind.family, to);
	return 0;
}

void bindings_undo_autobind(struct socket *socket)
{
	struct net_address unnamed = address_unnamed(socket->kind.family);
	struct binding *binding = &socket->binding;

	if (!socket_is_ip(socket))
		return;

	struct net_endpoint own = own_endpoint(socket);

	if (binding->host_is_automatic)
		own.address = address_endpoint(&unnamed).address;
	if (binding->port_is_automatic) {
		own.port = 0;
		bindings_remove(socket);
	}
	binding->host_is_automatic = binding->port_is_automatic = false;
	socket->name = address_from(socket->kind.family, own);
}

/* The better the match, the higher; 0 for none. */
static int score_of(const struct socket *socket, struct net_endpoint from, struct net_endpoint to)
{
	struct in6_addr bound = own_endpoint(socket).address;
	bool connected = socket_has_datagrams(socket) && socket->state == SOCKET_CONNECTED;

	if (!covers(socket, bound, to.address) ||
	    (connected && !endpoint_equal(address_endpoint(&socket->peer), from)) ||
	    (!socket_has_datagrams(socket) && socket->state != SOCKET_LISTENING))
		return 0;
	return 1 + (socket->kind.family == AF_INET) + 2 * !host_is_wildcard(bound) + 4 * connected;
}

/* Under SO_REUSEPORT one source always reaches the same socket. Otherwise the newest wins. */
static uint64_t rank_of(const struct socket *socket, struct net_endpoint from,
			struct net_endpoint to)
{
	const uint64_t score = (uint64_t)score_of(socket, from, to) << 32;

	return score && socket->options.value[OPTION_REUSE_PORT]
		       ? score | (uint32_t)hash_bytes(&from.port, sizeof(from.port), socket->inode)
		       : score;
}

struct socket *bindings_find_port(int type, struct net_endpoint from, struct net_endpoint to)
{
	struct socket *best;

	do {
		best = NULL;
		for_each_at(each, at_port(type, to.port)) {
			if (rank_of(each, from, to) > (best ? rank_of(best, from, to) : 0))
				best = each;
		}
	} while (best && !gc_is_open(best));
	return best;
}

int bindings_deliver_to_group(const struct socket *sender, struct net_endpoint from,
			      struct net_endpoint to, struct datagram *datagram)
{
	const bool is_broadcast = host_equal(to.address, host_from_v4(INADDR_BROADCAST));

	if (is_broadcast && !sender->options.value[OPTION_BROADCAST])
		return -EACCES;
	for_each_at(each, at_port(SOCK_DGRAM, to.port)) {
		bool is_member = is_broadcast;

		for (size_t i = 0; i < GROUP_LIMIT; i++)
			is_member |= host_equal(each->options.groups[i], to.address);
		datagram->from = address_from(each->kind.family, from);
		if (is_member && score_of(each, from, to) > 0)
			receive_queue_put(each, datagram);
	}
	return 0;
}
