# What embed.h has the assembler include.
$(BUILD)/user/render/html.o $(BUILD)/test-objects/sanitized/user/render/html.o: \
	$(wildcard user/render/page/*)
$(BUILD)/user/render/svg.o $(BUILD)/test-objects/sanitized/user/render/svg.o: \
	user/render/svg.css user/render/svg.js
