# Each tests/fuzz/*.c is a libFuzzer program around the whole product, under ASan and UBSan.

# Unoptimised, because compiling takes longer than the short run does.
FUZZ_FLAGS := -std=gnu11 -O0 -gline-tables-only $(SANITIZERS)
FUZZ_OBJECTS := $(SOURCES:%.c=$(TEST_OBJ)/fuzzed/%.o)
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

.PHONY: fuzzers

fuzzers: $(FUZZERS)

$(TEST_OBJ)/fuzzed/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC     $< (fuzzed)"
	$(Q)$(CLANG) $(TEST_CPPFLAGS) -Dmain=ptally_main $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-MMD -MP -c -o $@ $<

$(FUZZERS): $(BUILD)/%: $(TEST_OBJ)/fuzzed/%.o $(FUZZ_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CLANG) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LIBS) -ljansson

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZERS:$(BUILD)/%=$(TEST_OBJ)/fuzzed/%.d)
