/* What the server has to say, as lines that wait to be written. */
#pragma once

#include <jansson.h>

#include "base/wire.h"

/* Starts zeroed. */
struct outbox {
	struct wire_writer lines;
	size_t batched; /* the bytes of replies that wait for the rest of their batch */
};

struct batch;

/* Where the answer to one request goes. Exactly one of the functions below ends it. */
struct reply {
	struct outbox *outbox;
	struct batch *batch; /* or NULL */
	char *id_text;	     /* as JSON; or NULL, to leave the id out */
	bool is_stateless;   /* its result says what it is, and who sends it */
};

/* A batch is sent once it has been closed, and each of its replies has ended. */
struct batch *batch_open(struct outbox *outbox);
void batch_close(struct batch *batch);

struct reply reply_open(struct outbox *outbox, struct batch *batch, const char *id_text);
/* These take `result` and `data`; `data` may be NULL. */
void reply_result(struct reply *reply, json_t *result);
void reply_error(struct reply *reply, int code, const char *message, json_t *data);
void reply_drop(struct reply *reply);

/* Takes `parameters`. */
void outbox_notify(struct outbox *outbox, const char *method, json_t *parameters);

json_t *outbox_server_info(void);
