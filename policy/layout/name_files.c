#include "policy/layout/name_files.h"

#include <string.h>

#include "base/text.h"
#include "base/wire.h"

/*
 * With no search list, resolvers make one from the host's name, and each refused name would be
 * refused twice. musl 1.2.3 chokes on an empty list, unless ndots:0 keeps it from looking.
 */
char *name_files_resolv_conf(const char *hostname)
{
	return text_format("nameserver 127.0.0.53\noptions ndots:0\n%s",
			   strchr(hostname, '.') ? "search .\n" : "");
}

char *name_files_hosts(const char *hostname)
{
	static const char common[] = "127.0.0.1\tlocalhost\n"
				     "::1\tlocalhost ip6-localhost ip6-loopback\n";
	const size_t length = strlen(hostname);

	if (length == 0 || strcspn(hostname, " \t\r\n#") < length ||
	    text_equal(hostname, "localhost"))
		return text_copy(common);
	return text_format("%s127.0.0.1\t%s\n", common, hostname);
}

char *name_files_nsswitch_conf(const char *original)
{
	static const char key[] = "hosts:";
	scoped_writer text = {0};
	bool differs = false;

	for (const char *line = original; *line;) {
		const size_t length = strcspn(line, "\n");
		const char *start = line + strspn(line, " \t");

		if (text_starts(start, key)) {
			const char *sources = start + strlen(key);

			sources += strspn(sources, " \t");
			differs |= !text_starts(sources, "files dns\n");
			wire_print(&text, "%s files dns\n", key);
		} else {
			wire_print(&text, "%.*s\n", (int)length, line);
		}
		line += length + (line[length] != '\0');
	}
	wire_put_u8(&text, '\0');
	return differs ? text_copy(must_have(text.failed ? NULL : text.data)) : NULL;
}
