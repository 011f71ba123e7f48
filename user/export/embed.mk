# The compiler's dependency files leave out what embed.h has the assembler include.
$(BUILD)/user/export/html/html.o $(BUILD)/test-objects/sanitized/user/export/html/html.o: \
	$(wildcard user/export/html/page/*)
$(BUILD)/user/export/flame/svg.o $(BUILD)/test-objects/sanitized/user/export/flame/svg.o: \
	user/export/flame/svg.css user/export/flame/svg.js
