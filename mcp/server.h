/* The Model Context Protocol over standard input and output, one request at a time. */
#pragma once

/* Serves the running sandbox of that name until the input ends. */
void mcp_serve(const char *sandbox);
