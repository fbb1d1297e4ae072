/*
 * The guests' inotify instances and watches, which cordon-emulator keeps. The supervisor knows only
 * which files are watched, and gives each a number. It sends these orders as EMULATOR_WATCHES.
 *
 * Events get no answer, so they cost the supervisor one write. An order that does get one shows
 * that all before it have reached the guests, and brings the needs NEED_UNWATCH and NEED_FORGET.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

enum {
	INOTIFY_INSTANCE_LIMIT = 128 /* past it: EMFILE */
};

enum watch_order_kind {
	/* These get no answer. */
	WATCHES_ADOPT, /* `instance` is new; a byte follows, with our end of its socket */
	WATCHES_EVENT, /* `mask`, `cookie` and `name` have happened to `file` */
	WATCHES_GONE,  /* `file` has no name left, and its watches end */
	WATCHES_OVERFLOW,

	WATCHES_SETTLE,
	WATCHES_SET,	    /* as inotify_add_watch(2), with `instance`, `file` and `mask` */
	WATCHES_REMOVE,	    /* as inotify_rm_watch(2), with `instance` and `number` */
	WATCHES_HAS_EVENTS, /* whether `instance` has any that are unread */
};

struct watch_order {
	enum watch_order_kind kind;
	uint32_t mask;
	uint32_t cookie;
	int32_t number;
	uint64_t instance; /* the inode of the guests' end */
	uint64_t file;
	char name[NAME_MAX + 1]; /* empty for an event of the file itself */
};
