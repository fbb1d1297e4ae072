/* The forms in which a story is shown. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "audit/show/story.h"

void show_text(const struct story *story, FILE *out);
/* It has no `<`, so it can stand in a page's script element. */
void show_json(const struct story *story, FILE *out);
void show_html(const struct story *story, FILE *out);
/* The answer to AUDIT_FINDINGS. */
void show_summary(const struct story *story, struct wire_writer *answer);
