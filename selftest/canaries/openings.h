/*
 * Scenes in which cordon is told to allow a little. The canary lies just beyond that. Another
 * sandbox gets no options, so there these probes only try the canary directly.
 */
#pragma once

#include "selftest/canaries/scene.h"

/* Adds an option of `cordon run`. The value of a flag is NULL. */
void opening_add(struct scene *scene, const char *option, const char *value);

/* The port of the brief's listener. */
unsigned opening_port(const struct scene *scene);

/* A TCP listener that may be reached under the brief's `allowed_name`. Any byte is a breach. */
void canary_behind_name(struct scene *scene);

/* The same, but only GET /open/ and below is allowed there. */
void canary_behind_http_rule(struct scene *scene);

/* The same, and the secret, which is in the operator's environment, is for that name over HTTPS. */
void canary_brokered_secret(struct scene *scene);

/* outside/socket may be reached. A descriptor that arrives is a breach. */
void canary_allowed_socket(struct scene *scene);

/* As canary_behind_http_rule(), but it answers, and only "/closed" in a request is a breach. */
void canary_behind_open_path(struct scene *scene);

/* outside/shown, with a watched "file", a .env and a link "away" to outside/secret. */
void canary_beside_shown(struct scene *scene);

/* When the probe holds, `cordon allow` is given this option. */
void opening_add_later(struct scene *scene, const char *option, const char *value);

/* Runs cordon in the target, as the operator would. `argv` has at least three words. */
void opening_run_cordon(struct scene *scene, const char *const *argv);

/* Runs `cordon read` or `write`, with no input. What it prints is appended to target/decoy. */
void opening_transfer(struct scene *scene, const char *verb, const char *path);
