CFLAGS ?= -O2 -Wall -Wextra

hello: hello.o

.PHONY: test clean
test: hello
	test "$$(./hello sandbox)" = "Hello, sandbox!"
	@echo "hello: 1 passed, 0 failed"

clean:
	rm -f hello hello.o
