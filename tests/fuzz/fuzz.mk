# Each folder here is a libFuzzer program around the whole product, under ASan and UBSan.

# Unoptimised, because compiling takes longer than the short run does.
FUZZ_FLAGS := -std=gnu11 -O0 -gline-tables-only $(SANITIZERS)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c tests/fuzz/*/*.c)
FUZZERS := $(TEST_BUILD)/fuzz/recording $(TEST_BUILD)/fuzz/parsers
fuzzed = $(patsubst %.c,$(TEST_OBJ)/fuzzed/%.o,$1)

# The parsers fuzzer includes these sources, to call static functions in them.
FUZZ_INCLUDED := user/launch/helper.c user/serve/http/http.c
# Where a fuzzer defines __wrap_NAME, the linker sends every call of NAME there.
FUZZ_MOCKS = $(shell nm $(filter $(call fuzzed,tests/%.c),$^) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

.PHONY: fuzzers

fuzzers: $(FUZZERS)

$(TEST_OBJ)/fuzzed/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC     $< (fuzzed)"
	$(Q)$(CLANG) $(TEST_CPPFLAGS) -Dmain=ptally_main $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-MMD -MP -c -o $@ $<

$(TEST_BUILD)/fuzz/recording: \
	$(call fuzzed,$(wildcard tests/fuzz/recording/*.c) tests/unit/event_builder.c $(SOURCES))
$(TEST_BUILD)/fuzz/parsers: \
	$(call fuzzed,$(wildcard tests/fuzz/parsers/*.c) $(filter-out $(FUZZ_INCLUDED),$(SOURCES)))
$(FUZZERS): $(call fuzzed,tests/fuzz/fuzz.c)
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CLANG) $(SANITIZERS) -fsanitize=fuzzer $(FUZZ_MOCKS) -o $@ $^ $(LIBS) -ljansson $(CHECK_LIBS)

-include $(patsubst %.o,%.d,$(call fuzzed,$(SOURCES) $(FUZZ_SOURCES) tests/unit/event_builder.c))
