# The test programs. Every source is found by wildcard and every suite registers itself, so a new
# test needs no edit here.
#
#   make test-programs              build them all
#   make test-unit [T=PATTERN]      run the unit tests; PATTERN is SUITE or SUITE.TEST
#   make test-live [T=PATTERN]      run the live tests on this kernel, as root

TEST_BUILD := $(BUILD)/tests
TEST_OBJ := $(BUILD)/test-objects

TEST_CPPFLAGS = $(PTALLY_CPPFLAGS) -Itests
TEST_CFLAGS = -std=gnu11 -O1 -g -Wall -Wextra -Wshadow -Wno-missing-field-initializers
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CHECK_LIBS = $(shell pkg-config --libs check)

UNIT_SOURCES := $(wildcard tests/unit/*.c) tests/support/suite.c $(LIBRARY_SOURCES)
LIVE_SOURCES := $(wildcard tests/live/*.c tests/support/*.c)
WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c)

UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(TEST_OBJ)/sanitized/%.o)
LIVE_OBJECTS := $(LIVE_SOURCES:%.c=$(TEST_OBJ)/plain/%.o)
WORKLOAD_OBJECTS := $(WORKLOAD_SOURCES:%.c=$(TEST_OBJ)/plain/%.o)
WORKLOADS := $(WORKLOAD_SOURCES:%.c=$(BUILD)/%)

.PHONY: test-programs live-programs test-unit test-live typecheck-tests

test-programs: $(TEST_BUILD)/unit live-programs

live-programs: $(BUILD)/ptally $(TEST_BUILD)/live $(WORKLOADS) \
	$(patsubst %,$(BUILD)/%,$(wildcard tests/recordings/*))

$(TEST_BUILD)/recordings/%: tests/recordings/%
	$(Q)install -D -m 644 $< $@

test-unit: $(TEST_BUILD)/unit
	$(Q)$(TEST_BUILD)/unit $(T)

test-live: live-programs
	$(Q)$(TEST_BUILD)/live $(T)

typecheck: typecheck-tests

typecheck-tests:
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) -Werror -fsyntax-only \
		$(wildcard tests/unit/*.c) $(LIVE_SOURCES) $(WORKLOAD_SOURCES)

$(TEST_OBJ)/sanitized/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC     $< (sanitized)"
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) $(SANITIZERS) -MMD -MP -c -o $@ $<

$(TEST_OBJ)/plain/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC     $<"
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) -MMD -MP -c -o $@ $<

$(TEST_BUILD)/unit: $(UNIT_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CC) $(SANITIZERS) -o $@ $^ $(LIBS) -ljansson $(CHECK_LIBS)

$(TEST_BUILD)/live: $(LIVE_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CC) -o $@ $^ -ljansson -lcrypt -lz $(CHECK_LIBS)

# Static, so that an exec costs little under emulation and the guest needs nothing more for them.
$(WORKLOADS): $(BUILD)/%: $(TEST_OBJ)/plain/%.o
	@mkdir -p $(@D)
	@echo "  LINK   $@"
	$(Q)$(CC) -static -pthread -o $@ $<

-include $(UNIT_OBJECTS:.o=.d) $(LIVE_OBJECTS:.o=.d) $(WORKLOAD_OBJECTS:.o=.d)
