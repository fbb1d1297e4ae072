#include "netstack-shim/bindings.h"

#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/options.h"
#include "vfs/hash.h"

enum {
	FIRST_FREE_PORT = 32768,
	FREE_PORTS = 61000 - FIRST_FREE_PORT,
	AUTOMATIC_NAMES = 1 << 20,
};

/* Beside the socket types, under which ports are entered. */
enum {
	SPACE_PATHS = 0x100,
	SPACE_ABSTRACT = 0x200,
};

static struct file_id port_key(int type, uint16_t port)
{
	return (struct file_id){(uint64_t)type, port};
}

static struct file_id path_key(const struct net *net, struct file_id node)
{
	return (struct file_id){SPACE_PATHS, hash_bytes(&node, sizeof(node), net->names.seed)};
}

static struct file_id abstract_key(const struct net *net, int type, const struct net_address *name)
{
	return (struct file_id){SPACE_ABSTRACT | (uint64_t)type,
				hash_bytes(name->bytes, name->length, net->names.seed)};
}

static struct socket *first_at(struct net *net, struct file_id key)
{
	struct socket_list *list = id_map_get(&net->names, key);

	return list ? LIST_FIRST(list) : NULL;
}

#define for_each_at(each, net, key) \
	for (struct socket *each = first_at(net, key); each; each = LIST_NEXT(each, binding.link))

static int enter(struct net *net, struct socket *socket, struct file_id key,
		 const struct net_address *name)
{
	struct socket_list *list = id_map_get(&net->names, key);

	/* The search for rivals may have found that another thread has closed it. */
	if (socket->closed)
		return -EBADF;
	if (!list) {
		list = calloc(1, sizeof(*list));
		if (!list || id_map_put(&net->names, key, list) < 0) {
			free(list);
			return -ENOMEM;
		}
	}
	LIST_INSERT_HEAD(list, socket, binding.link);
	socket->binding.bound = true;
	socket->binding.key = key;
	socket->name = *name;
	return 0;
}

void names_remove(struct net *net, struct socket *socket)
{
	if (!socket->binding.bound)
		return;

	struct socket_list *list = id_map_get(&net->names, socket->binding.key);

	socket->binding.bound = false;
	LIST_REMOVE(socket, binding.link);
	if (!LIST_EMPTY(list))
		return;
	id_map_remove(&net->names, socket->binding.key);
	free(list);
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
	return !host_is_v4(host) || !socket->options[OPTION_V6_ONLY];
}

static bool reuses_address(struct socket *socket)
{
	if (host_fd_valid(socket->near))
		socket->binding.reuse_address = native_option(socket->near, SO_REUSEADDR);
	return socket->binding.reuse_address;
}

static bool may_share(struct socket *socket, struct socket *other)
{
	if (socket->options[OPTION_REUSE_PORT] && other->options[OPTION_REUSE_PORT])
		return true;
	return reuses_address(socket) && reuses_address(other) && other->state != SOCKET_LISTENING;
}

static struct socket *find_rival(struct net *net, struct socket *socket, struct net_endpoint wanted)
{
	for_each_at(other, net, port_key(socket->kind.type, wanted.port)) {
		struct in6_addr host = own_endpoint(other).address;

		if (other != socket &&
		    (covers(socket, wanted.address, host) || covers(other, host, wanted.address)) &&
		    !may_share(socket, other))
			return other;
	}
	return NULL;
}

static bool is_taken(struct net *net, struct socket *socket, struct net_endpoint wanted)
{
	for (struct socket *rival; (rival = find_rival(net, socket, wanted));) {
		if (rival->held)
			census_confirm(net, rival);
		else
			census_of_given(net);
		if (!rival->closed)
			return true;
	}
	return false;
}

uint16_t names_spare_port(struct net *net)
{
	return (uint16_t)(FIRST_FREE_PORT + net->next_port++ % FREE_PORTS);
}

/* Returns 0 if there is none. */
static uint16_t next_free_port(struct net *net, int type)
{
	for (int tries = 0; tries < FREE_PORTS; tries++) {
		uint16_t port = names_spare_port(net);

		if (!first_at(net, port_key(type, port)))
			return port;
	}
	return 0;
}

static int take_port(struct net *net, struct socket *socket, struct net_endpoint wanted)
{
	int type = socket->kind.type;

	if (wanted.port != 0 && is_taken(net, socket, wanted))
		return -EADDRINUSE;
	if (wanted.port == 0)
		wanted.port = next_free_port(net, type);
	if (wanted.port == 0) {
		census_of_held(net);
		census_of_given(net);
		wanted.port = next_free_port(net, type);
	}
	if (wanted.port == 0)
		return -EADDRINUSE;

	struct net_address name = address_from(socket->kind.family, wanted);

	reuses_address(socket);
	return enter(net, socket, port_key(type, wanted.port), &name);
}

int names_ensure_port(struct net *net, struct socket *socket)
{
	return own_endpoint(socket).port ? 0 : take_port(net, socket, own_endpoint(socket));
}

int names_check_listen(struct net *net, struct socket *socket)
{
	if (!socket->binding.bound)
		return names_ensure_port(net, socket);
	return is_taken(net, socket, own_endpoint(socket)) ? -EADDRINUSE : 0;
}

static int bind_port(struct net *net, struct socket *socket, const struct net_address *address)
{
	struct net_endpoint wanted;
	int err = address_parse(socket->kind.family, address, &wanted);

	if (err < 0)
		return err;
	if (own_endpoint(socket).port ||
	    (host_is_v4(wanted.address) && socket->options[OPTION_V6_ONLY]))
		return -EINVAL;
	if (!host_is_wildcard(wanted.address) && !interface_of(wanted.address))
		return -EADDRNOTAVAIL;
	return take_port(net, socket, wanted);
}

static struct socket *find_abstract(struct net *net, int type, const struct net_address *name)
{
	for_each_at(each, net, abstract_key(net, type, name)) {
		if (each->name.length == name->length &&
		    memcmp(each->name.bytes, name->bytes, name->length) == 0) {
			if (each->held)
				return census_confirm(net, each) ? each : NULL;
			census_of_given(net);
			return each->closed ? NULL : each;
		}
	}
	return NULL;
}

static int bind_abstract(struct net *net, struct socket *socket, const struct net_address *name)
{
	if (find_abstract(net, socket->kind.type, name))
		return -EADDRINUSE;
	return enter(net, socket, abstract_key(net, socket->kind.type, name), name);
}

/* Five hexadecimal digits; see unix(7). There are more of them than sockets. */
static int bind_automatic(struct net *net, struct socket *socket)
{
	struct net_address name = address_unnamed(AF_UNIX);

	name.length += 6;
	do
		snprintf(name.local.sun_path + 1, 6, "%05x", net->next_port++ % AUTOMATIC_NAMES);
	while (first_at(net, abstract_key(net, socket->kind.type, &name)));
	return bind_abstract(net, socket, &name);
}

static struct vfs_path path_of(const struct net_address *name)
{
	return (struct vfs_path){.dir = AT_FDCWD, .text = address_path(name), .follow = true};
}

static int find_node(struct call *call, const struct net_address *name, struct file_id *out)
{
	struct statx status;
	int err = vfs_stat(call->task, path_of(name), &status);

	if (err < 0)
		return err;
	*out = (struct file_id){(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
				status.stx_ino};
	return 0;
}

static int bind_path(struct call *call, struct socket *socket, const struct net_address *name)
{
	struct vfs_path path = path_of(name);

	path.follow = false;

	int err = vfs_mknod(call->task, path, S_IFSOCK | ACCESSPERMS);

	if (err == 0)
		err = find_node(call, name, &socket->binding.node);
	if (err < 0)
		return err == -EEXIST ? -EADDRINUSE : err;
	return enter(call->net, socket, path_key(call->net, socket->binding.node), name);
}

static int bind_local(struct call *call, struct socket *socket, const struct net_address *address)
{
	bool has_name = socket->name.length > sizeof(sa_family_t);
	struct net_address name;

	if (address->length == sizeof(sa_family_t) && address->family == AF_UNIX)
		return has_name ? 0 : bind_automatic(call->net, socket);
	if (address_parse_local(address, &name) < 0 || has_name)
		return -EINVAL;
	return address_path(&name) ? bind_path(call, socket, &name)
				   : bind_abstract(call->net, socket, &name);
}

int names_bind(struct call *call, struct socket *socket, const struct net_address *address)
{
	return socket_is_ip(socket) ? bind_port(call->net, socket, address)
				    : bind_local(call, socket, address);
}

static int find_path(struct call *call, const struct net_address *name, struct socket **out)
{
	struct file_id node;
	int err = find_node(call, name, &node);

	if (err != 0)
		return err;
	err = vfs_access(call->task, path_of(name), W_OK);
	if (err < 0 && err != -EROFS)
		return err;
	for_each_at(each, call->net, path_key(call->net, node)) {
		if (same_file(each->binding.node, node)) {
			*out = each->held && census_confirm(call->net, each) ? each : NULL;
			break;
		}
	}
	return 0;
}

int names_find_local(struct call *call, int type, const struct net_address *address,
		     struct socket **out)
{
	struct socket *found = NULL;
	int err = 0;

	if (address_path(address))
		err = find_path(call, address, &found);
	else
		found = find_abstract(call->net, type, address);
	if (err < 0)
		return err;
	if (!found || !found->held)
		return -ECONNREFUSED;
	if (found->kind.type != type)
		return -EPROTOTYPE;
	*out = found;
	return 0;
}

int names_parse_destination(const struct socket *socket, const struct net_address *address,
			    struct net_endpoint *out)
{
	/* An IPv6 datagram socket takes plain IPv4 addresses too. */
	bool plain_v4 = socket_has_datagrams(socket) && address->family == AF_INET;
	int err = address_parse(plain_v4 ? AF_INET : socket->kind.family, address, out);

	if (err < 0)
		return err;

	struct in6_addr own = own_endpoint(socket).address;
	bool takes_both = IN6_IS_ADDR_UNSPECIFIED(&own) && !socket->options[OPTION_V6_ONLY];

	if (!takes_both && host_is_v4(own) != host_is_v4(out->address))
		return -ENETUNREACH;
	if (host_is_wildcard(out->address))
		out->address = host_is_wildcard(own) ? interface_source(out->address) : own;
	return 0;
}

struct net_endpoint names_source(const struct socket *socket, struct net_endpoint to)
{
	struct net_endpoint own = own_endpoint(socket);

	if (host_is_wildcard(own.address))
		own.address = interface_source(to.address);
	return own;
}

int names_imply(struct net *net, struct socket *socket, struct net_endpoint to)
{
	struct net_endpoint own = own_endpoint(socket);

	if (names_ensure_port(net, socket) < 0)
		return -EADDRNOTAVAIL;
	socket->binding.port_is_implied |= own.port == 0;
	socket->binding.host_is_implied |= host_is_wildcard(own.address);
	socket->name = address_from(socket->kind.family, names_source(socket, to));
	return 0;
}

void names_drop_implied(struct net *net, struct socket *socket)
{
	struct net_address unnamed = address_unnamed(socket->kind.family);
	struct binding *binding = &socket->binding;

	if (!socket_is_ip(socket))
		return;

	struct net_endpoint own = own_endpoint(socket);

	if (binding->host_is_implied)
		own.address = address_endpoint(&unnamed).address;
	if (binding->port_is_implied) {
		own.port = 0;
		names_remove(net, socket);
	}
	binding->host_is_implied = binding->port_is_implied = false;
	socket->name = address_from(socket->kind.family, own);
}

/* The better the fit, the higher; 0 for none. */
static int fit_of(const struct socket *socket, struct net_endpoint from, struct net_endpoint to)
{
	struct in6_addr bound = own_endpoint(socket).address;
	bool connected = socket_has_datagrams(socket) && socket->state == SOCKET_CONNECTED;

	if (!covers(socket, bound, to.address) ||
	    (connected && !endpoint_equal(address_endpoint(&socket->peer), from)) ||
	    (!socket_has_datagrams(socket) && socket->state != SOCKET_LISTENING))
		return 0;
	return 1 + (socket->kind.family == AF_INET) + 2 * !host_is_wildcard(bound) + 4 * connected;
}

/* Under SO_REUSEPORT each source draws the same lots every time. Otherwise the newest wins. */
static uint32_t lot_of(const struct socket *socket, struct net_endpoint from)
{
	return socket->options[OPTION_REUSE_PORT]
		       ? (uint32_t)hash_bytes(&from.port, sizeof(from.port), socket->inode)
		       : 0;
}

static struct socket *best_fit(struct net *net, int type, struct net_endpoint from,
			       struct net_endpoint to)
{
	struct socket *best = NULL;
	uint64_t best_rank = 0;

	for_each_at(each, net, port_key(type, to.port)) {
		uint64_t fit = (uint64_t)fit_of(each, from, to);
		uint64_t rank = fit ? fit << 32 | lot_of(each, from) : 0;

		if (rank > best_rank) {
			best = each;
			best_rank = rank;
		}
	}
	return best;
}

struct socket *names_find_port(struct net *net, int type, struct net_endpoint from,
			       struct net_endpoint to)
{
	struct socket *best = best_fit(net, type, from, to);

	while (best && !census_confirm(net, best))
		best = best_fit(net, type, from, to);
	return best;
}
