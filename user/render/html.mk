# html.c has the assembler include the page's files, which the compiler's dependencies leave out.
$(BUILD)/user/render/html.o $(BUILD)/test-objects/sanitized/user/render/html.o: \
	$(wildcard user/render/page/*)
