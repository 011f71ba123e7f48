# Each tests/bench/*.c is a program that may use the product's unprivileged stages.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench-programs

bench-programs: live-programs $(BENCH_PROGRAMS)

$(BUILD)/libpure.a: $(PURE_SOURCES:%.c=$(BUILD)/%.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BENCH_PROGRAMS): $(BUILD)/%: %.c $(BUILD)/libpure.a
	@echo "  LINK   $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS) -O2 -o $@ $^ $(PURE_LIBS)

# Every executable script here, one after the other. Needs root, and about 30 minutes.
.PHONY: bench
bench:
	$(Q)set -e; for script in tests/bench/*.sh; do \
		if [ -x "$$script" ]; then printf '\n== %s\n' "$$script"; BUILD=$(BUILD) "$$script"; fi; \
	done
