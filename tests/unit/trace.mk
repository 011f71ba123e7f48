# The unit tests read traces with the same code as the live ones.
$(TEST_BUILD)/unit: $(TEST_OBJ)/sanitized/tests/support/trace.o
