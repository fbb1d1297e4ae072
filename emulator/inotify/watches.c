#include "emulator/inotify/watches.h"

#include <poll.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "base/vector.h"
#include "emulator/inotify/queue.h"

enum {
	WATCH_LIMIT = 1 << 17 /* past it: ENOSPC */
};

struct watch {
	struct watch *next; /* on the file */
	struct instance *instance;
	uint64_t file;
	int number;
	uint32_t mask;
};

static struct instance *instances[INOTIFY_INSTANCE_LIMIT];
static size_t instance_count;
static struct id_map files; /* a file's number -> its first watch */
static size_t watch_count;
static VECTOR(
	uint64_t) deserted; /* files that have had no watch at some time since the last answer */

static struct file_id key_of(uint64_t number)
{
	return (struct file_id){.inode = number};
}

static struct watch *watches_on(uint64_t file)
{
	return id_map_get(&files, key_of(file));
}

static void take_off_file(struct watch *watch)
{
	struct watch *first = watches_on(watch->file);
	struct watch **link = &first;

	while (*link != watch)
		link = &(*link)->next;
	*link = watch->next;
	id_map_remove(&files, key_of(watch->file));
	/* The map has just had room for it, so this cannot fail. */
	if (first)
		id_map_put(&files, key_of(watch->file), first);
	else
		vector_push(&deserted, watch->file);
	watch_count--;
	free(watch);
}

static void remove_watch(struct watch *watch)
{
	instance_send(watch->instance, watch->number, (struct watch_event){.mask = IN_IGNORED});
	id_map_remove(&watch->instance->watches, key_of((uint64_t)watch->number));
	take_off_file(watch);
}

static int add_watch(struct instance *instance, uint64_t file, uint32_t mask)
{
	if (watch_count >= WATCH_LIMIT || instance->last_number == INT_MAX)
		return -ENOSPC;

	const int number = instance->last_number + 1;
	scoped_free struct watch *watch = malloc(sizeof(*watch));

	if (!watch || id_map_put(&instance->watches, key_of((uint64_t)number), watch) < 0)
		return -ENOMEM;
	*watch = (struct watch){watches_on(file), instance, file, number, mask};
	if (id_map_put(&files, key_of(file), watch) < 0) {
		id_map_remove(&instance->watches, key_of((uint64_t)number));
		return -ENOMEM;
	}
	move_pointer(&watch);
	watch_count++;
	return ++instance->last_number;
}

static int set_watch(struct instance *instance, uint64_t file, uint32_t mask)
{
	struct watch *watch = watches_on(file);

	while (watch && watch->instance != instance)
		watch = watch->next;
	if (!watch)
		return add_watch(instance, file, mask);
	if (mask & IN_MASK_CREATE)
		return -EEXIST;
	watch->mask = mask | (mask & IN_MASK_ADD ? watch->mask : 0);
	return watch->number;
}

static void report(uint64_t file, struct watch_event event)
{
	struct watch *next;

	for (struct watch *watch = watches_on(file); watch; watch = next) {
		next = watch->next;
		if (!(watch->mask & event.mask & IN_ALL_EVENTS))
			continue;
		instance_send(watch->instance, watch->number, event);
		if (watch->mask & IN_ONESHOT)
			remove_watch(watch);
	}
}

/* One whose socket has been lost on the way counts as closed. */
static void adopt(struct host_fd channel, uint64_t guests_end)
{
	struct instance *instance = calloc(1, sizeof(*instance));
	struct passed_fds socket = {.items = {HOST_FD_NONE}};
	char byte;

	if (!instance || instance_count == INOTIFY_INSTANCE_LIMIT ||
	    seqpacket_receive(channel, &byte, 1, &socket, 0) != 1)
		abort();
	instance->guests_end = guests_end;
	instance->own_end = socket.items[0];
	instances[instance_count++] = instance;
}

static void remove_closed(const struct caller *caller)
{
	struct pollfd sockets[INOTIFY_INSTANCE_LIMIT];

	for (size_t i = 0; i < instance_count; i++)
		sockets[i] = (struct pollfd){.fd = instances[i]->own_end.raw};
	poll(sockets, instance_count, 0);
	for (size_t i = instance_count; i-- > 0;) {
		struct instance *instance = instances[i];

		if (sockets[i].fd >= 0 && !(sockets[i].revents & POLLHUP))
			continue;
		for (size_t slot = 0; slot < instance->watches.capacity; slot++) {
			if (instance->watches.slots[slot].value)
				take_off_file(instance->watches.slots[slot].value);
		}
		caller_need(caller,
			    (struct emulator_frame){NEED_FORGET, .place = instance->guests_end}, "",
			    0, NULL);
		instance_free(instance);
		instances[i] = instances[--instance_count];
	}
}

static int64_t answer(const struct watch_order *order)
{
	struct instance *instance = NULL;

	for (size_t i = 0; i < instance_count; i++) {
		if (instances[i]->guests_end == order->instance)
			instance = instances[i];
	}
	if (!instance)
		return order->kind == WATCHES_SETTLE ? 0 : -EINVAL;
	if (order->kind == WATCHES_SET)
		return set_watch(instance, order->file, order->mask);
	if (order->kind == WATCHES_HAS_EVENTS) {
		instance_flush(instance);
		return instance_has_unread(instance);
	}

	struct watch *watch = id_map_get(&instance->watches, key_of((uint64_t)order->number));

	if (!watch)
		return -EINVAL;
	remove_watch(watch);
	return 0;
}

static int64_t answer_and_settle(const struct caller *caller, const struct watch_order *order)
{
	remove_closed(caller);

	const int64_t result = answer(order);

	if (order->kind == WATCHES_SET && result < 0)
		vector_push(&deserted, order->file);
	vector_for_each(file, &deserted) {
		if (!watches_on(*file))
			caller_need(caller, (struct emulator_frame){NEED_UNWATCH, .place = *file},
				    "", 0, NULL);
	}
	vector_clear(&deserted);
	return result;
}

int64_t watches_take_order(const struct caller *caller, const struct watch_order *order)
{
	switch (order->kind) {
	case WATCHES_ADOPT:
		adopt(caller->channel, order->instance);
		return 0;
	case WATCHES_EVENT:
		report(order->file, (struct watch_event){order->mask, order->cookie,
							 order->name[0] ? order->name : NULL});
		return 0;
	case WATCHES_GONE:
		report(order->file, (struct watch_event){.mask = IN_DELETE_SELF});
		while (watches_on(order->file))
			remove_watch(watches_on(order->file));
		return 0;
	case WATCHES_OVERFLOW:
		for (size_t i = 0; i < instance_count; i++)
			instance_send(instances[i], -1,
				      (struct watch_event){.mask = IN_Q_OVERFLOW});
		return 0;
	default:
		return answer_and_settle(caller, order);
	}
}

void watches_flush_until_asked(struct host_fd channel)
{
	struct pollfd sockets[INOTIFY_INSTANCE_LIMIT + 1] = {{channel.raw, POLLIN, 0}};

	while (!sockets[0].revents) {
		bool any_waits = false;

		for (size_t i = 0; i < instance_count; i++) {
			const bool waits = instances[i]->queued > 0;

			sockets[i + 1] =
				(struct pollfd){waits ? instances[i]->own_end.raw : -1, POLLOUT, 0};
			any_waits |= waits;
		}
		if (!any_waits || poll(sockets, instance_count + 1, -1) < 0)
			return;
		for (size_t i = 0; i < instance_count; i++) {
			if (sockets[i + 1].revents)
				instance_flush(instances[i]);
		}
	}
}
