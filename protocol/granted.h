/*
 * `cordon allow --allow-read` shows a path that the supervisor's Landlock domain lacks, and no
 * domain can be widened. So a thread of the launcher's, whose own domain has those paths and no
 * others, opens their files for the supervisor.
 *
 * ORDER_SHOW comes with two descriptors: a sealed file with a view, and a socket to that thread,
 * which takes the place of any earlier one. The view has only the new parts, but all deny rules.
 *
 * A question on the socket is an int32_t of status flags, with an O_PATH descriptor of a regular
 * file or a directory. The answer is an int32_t, which is a negative errno, or 0 with a descriptor
 * of the same file that is open for reading.
 */
#pragma once

#include <fcntl.h>

enum {
	SHOW_VIEW_FD,
	SHOW_SOCKET_FD,
	SHOW_FD_COUNT,
};

#define OPEN_STATUS_FLAGS (O_NONBLOCK | O_APPEND | O_SYNC | O_DIRECT)
