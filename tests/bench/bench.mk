# Each tests/bench/*.c is a program that may use the product's own code.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench-programs

bench-programs: live-programs $(BENCH_PROGRAMS)

$(BUILD)/libptally.a: $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BENCH_PROGRAMS): $(BUILD)/%: %.c $(BUILD)/libptally.a
	@echo "  LINK   $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) -O2 -o $@ $^ $(LIBS)

# Every executable script here, one after the other. Needs root, and about an hour.
.PHONY: bench
bench:
	$(Q)set -e; for script in tests/bench/*.sh; do \
		if [ -x "$$script" ]; then printf '\n== %s\n' "$$script"; BUILD=$(BUILD) "$$script"; fi; \
	done
