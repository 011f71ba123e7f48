# The compiler does not list what .incbin reads among an object's dependencies.
$(BUILD)/user/render/svg.o $(BUILD)/test-objects/sanitized/user/render/svg.o: \
	user/render/svg.css user/render/svg.js
