#pragma once

/* The name under which init shows in /proc. */
#define INIT_NAME "cordon-init"
