/* The part of wire.h that formats, which the supervisor does not link. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/wire.h"

void wire_print(struct wire_writer *writer, const char *format, ...)
{
	char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	if (length < 0) {
		writer->failed = true;
		return;
	}
	wire_put_raw(writer, text, (size_t)length);
	free(text);
}
