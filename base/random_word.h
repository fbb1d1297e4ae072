#pragma once

/* Eight hexadecimal digits that nobody can foresee. The caller frees them. */
char *random_word(void);
