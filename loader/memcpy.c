/* A compiler may call memcpy() to copy a struct, even in a program that has no C library. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);

/* `volatile` keeps the loop from being turned into a call of this function. */
void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile char *)to)[i] = ((const char *)from)[i];
	return to;
}
