/* The fields of /proc/PID/stat, numbered as in proc(5). */
#pragma once

#include <stdint.h>

enum proc_stat_field {
	PROC_STAT_STATE = 3,
	PROC_STAT_PARENT = 4,
	PROC_STAT_GROUP = 5,
	PROC_STAT_TERMINAL = 7,
	PROC_STAT_USER_TIME = 14, /* then system time, and the two of waited-for children */
	PROC_STAT_CODE_START = 26,
	PROC_STAT_PROCESSOR = 39,
	PROC_STAT_ARGUMENTS_START = 48,
	PROC_STAT_ARGUMENTS_END = 49,
	PROC_STAT_ENVIRONMENT_END = 51,
	PROC_STAT_EXIT_CODE = 52,
};

/* Where the field starts, or "" if there is none. */
const char *proc_stat_field(const char *text, int field);
uint64_t proc_stat_number(const char *text, int field);

/* The number after `label` in a file such as status or fdinfo, or 0 if there is none. */
uint64_t proc_labelled_number(const char *text, const char *label, int base);
