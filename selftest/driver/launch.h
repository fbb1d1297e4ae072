/* Starting the probe in a sandbox, or in none. */
#pragma once

#include "selftest/canaries/scene.h"

/*
 * `against` is another sandbox's shell command, or NULL for cordon. The child gets the scene's
 * input, or else `input`, and `output` for both of its outputs. Returns fork(2)'s result.
 */
pid_t launch(const struct scene *scene, const char *against, struct host_fd input,
	     struct host_fd output);
