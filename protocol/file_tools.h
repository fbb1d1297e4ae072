/*
 * What the MCP server asks of its file program, which runs as a guest. The arguments are an
 * operation and a path, and the rest of the request is on standard input, in base/wire.h's fields.
 * The answer is on standard output; after exit status 1 it is the text of the problem. Other guests
 * can forge it.
 *
 *	Operation	Request				Answer
 *	read		u64 offset, u64 first line	u64 offset, u8 whether the file goes on,
 *			(or 0), u64 lines (or 0)	bytes
 *	write		bytes				nothing
 *	edit		bytes old, bytes new, u8 all	u64 replacements, u64 line of the first
 *	list		string glob, u32 flags,		records
 *			u32 depth
 *	search		string glob, u32 flags,		records
 *			u32 context, string pattern
 *
 * A record is a u8 kind, a string path, a u64 number and bytes of text.
 *
 * `cordon read` and `cordon write` use three more operations, which have no fields. `get` copies
 * the file to standard output, and `put` and `put-executable` copy standard input, a regular file,
 * to it. Their exit status is 0 or an errno, with ESPIPE for a file that is not a regular one.
 */
#pragma once

/*
 * A job has three descriptors, and this one has no use for standard error. So the program travels
 * in that place, as a memfd, and needs no file in the sandbox.
 */
#define FILE_PROGRAM_PATH "/proc/self/fd/2"
#define FILE_PROGRAM_NAME "mcp-files"

enum {
	FILE_PIECE_BYTES = 32 << 10,   /* of a file; or of records, give or take the last one */
	FILE_MOST_CONTEXT = 10,	       /* lines before and after a match */
	FILE_REQUEST_BYTES = 17 << 20, /* a little more than an MCP message */
};

enum file_flag {
	FILE_INCLUDE_IGNORED = 1 << 0,
	FILE_IGNORE_CASE = 1 << 1,
	FILE_LITERAL = 1 << 2,
	FILE_NAMES_ONLY = 1 << 3,
};

enum file_record_kind {
	RECORD_FILE, /* the number is its size */
	RECORD_DIRECTORY,
	RECORD_IGNORED_DIRECTORY,
	RECORD_LINK, /* the text is its target */
	RECORD_SPECIAL,
	RECORD_MATCH,	/* a line and its number */
	RECORD_CONTEXT, /* likewise */
	RECORD_NOTE,	/* the text says what was left out; the path may be empty */
};
