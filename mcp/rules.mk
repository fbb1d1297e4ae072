# The program behind the MCP server's file tools runs as a guest, in any image. So it is linked
# statically, without sanitizers, and embedded in `cordon`.

FILE_PROGRAM := $(BUILD)/generated/mcp-files
FILE_PROGRAM_BASE := deadline fd gitignore glob glob_match path problem text text_compare vector \
	wire

$(FILE_PROGRAM): $(wildcard mcp/files/*.[ch] base/*.h) $(FILE_PROGRAM_BASE:%=base/%.c) \
		protocol/file_tools.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CPPFLAGS) -O2 -ffunction-sections -static-pie \
		-s -Wl,--gc-sections,-z,noexecstack $(LDFLAGS) -o $@ $(filter %.c,$^) -lpcre2-8

$(BUILD)/obj/mcp/sandbox/file_program.o: $(FILE_PROGRAM)
$(BUILD)/obj/mcp/sandbox/file_program.o: private override CPPFLAGS += $(call embedding,$(FILE_PROGRAM))
