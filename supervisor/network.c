#include "supervisor/network.h"

#include "netstack-shim/net.h"
#include "supervisor/vfs_hooks.h"

enum {
	STACK_BYTES = 512 << 10
};

static void *serve(void *self)
{
	struct sandbox *sandbox = self;

	while (!sandbox->ending)
		net_serve(sandbox->net);
	return NULL;
}

int network_start(struct sandbox *sandbox, struct host_fd uplink)
{
	const struct vfs_guests guests = hooks_for(sandbox);
	const struct net_options options = {&guests, sandbox->proc, uplink};
	pthread_attr_t attributes;
	pthread_t thread;
	int err = net_create(&options, &sandbox->net);

	if (err < 0)
		return err;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	err = pthread_create(&thread, &attributes, serve, sandbox);
	pthread_attr_destroy(&attributes);
	return -err;
}
