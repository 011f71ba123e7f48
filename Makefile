# `make` builds build/ptally. V=1 shows the commands. scripts/install.mk installs and packages.

BUILD ?= build
CLANG ?= clang
# Ubuntu's bpftool is a wrapper that needs the running kernel's tools, but any kernel's will do.
BPFTOOL ?= $(or $(shell for tool in bpftool /usr/sbin/bpftool \
	$$(ls -rv /usr/lib/linux-tools/*/bpftool 2>/dev/null); do \
	$$tool version >/dev/null 2>&1 && echo $$tool && break; done),bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
Q := $(if $(V),,@)
# Announces a step, except under `make -s`.
SAY := @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers
PTALLY_CPPFLAGS := -Iuser -Ibpf -I$(BUILD) -D_GNU_SOURCE
PTALLY_CFLAGS := -std=gnu11 $(WARNINGS)

LIBS := -lbpf -lelf -lz -lm -pthread
LEFT_OUT := user/static/%
SKELETONS := $(patsubst %,$(BUILD)/%.skel.h,ptally probing plain sampler probing_sampler)
GENERATED := $(SKELETONS) $(BUILD)/kernel_structs.h

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean generated typecheck

# An optional feature adds its libraries, or names the sources that are left out without them.
include $(wildcard user/*/*.mk)

SOURCES := $(filter-out $(LEFT_OUT),$(wildcard user/*/*.c user/*/*/*.c))
# The unit tests and the benchmarks link all but the command line.
LIBRARY_SOURCES := $(filter-out user/cli/%,$(SOURCES))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
FEATURES := $(filter -D%,$(PTALLY_CPPFLAGS)) $(filter -l%,$(LIBS))

all: $(BUILD)/ptally
generated: $(GENERATED)

$(BUILD)/ptally: $(OBJECTS)
	$(SAY) "  LINK   $@"
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Changes when an optional library comes or goes, so that the next `make` takes notice. It is made
# before anything is compiled, so it also checks libbpf's version.
ifneq ($(file <$(BUILD)/features),$(FEATURES))
.PHONY: $(BUILD)/features
endif
$(BUILD)/features:
	$(Q)scripts/lib/check-libbpf "$$(echo LIBBPF_MAJOR_VERSION LIBBPF_MINOR_VERSION | \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E -P -include bpf/libbpf.h - | tail -n 1 | tr ' ' .)"
	@mkdir -p $(@D)
	@echo '$(FEATURES)' >$@

# Only the capture includes the BPF skeletons, so nothing else waits for them.
$(patsubst %.c,$(BUILD)/%.o,$(wildcard user/capture/*.c)): | $(GENERATED)

$(BUILD)/user/%.o: user/%.c $(BUILD)/features
	$(SAY) "  CC     $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PTALLY_CPPFLAGS) $(CPPFLAGS) $(PTALLY_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Version 3 of the instruction set has the atomics that return a value.
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Ivmlinux -Ibpf \
	-Wall -Wextra -Wconversion -Wno-unused-parameter -Wno-missing-field-initializers
HOOKS := $(addprefix -include ,$(sort $(wildcard bpf/hooks/*.h)))

# The hooks are built three times, and the sampler twice: bpf/compat/read.h says why.
$(BUILD)/ptally.bpf.o: BPF_FLAGS += $(HOOKS)
$(BUILD)/probing.bpf.o: BPF_FLAGS += $(HOOKS) -DPROBE_READS
$(BUILD)/plain.bpf.o: BPF_FLAGS += $(HOOKS) -DPLAIN_CAPTURE
$(BUILD)/ptally.bpf.o $(BUILD)/probing.bpf.o $(BUILD)/plain.bpf.o: bpf/ptally.bpf.c
$(BUILD)/probing_sampler.bpf.o: BPF_FLAGS += -DPROBE_READS
$(BUILD)/sampler.bpf.o $(BUILD)/probing_sampler.bpf.o: bpf/sampler.bpf.c
$(SKELETONS:.skel.h=.bpf.o): $(wildcard bpf/*/*.h vmlinux/*.h) | $(BUILD)/features
	$(SAY) "  BPF    $@"
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -c -o $@.debug $(filter %.c,$^)
	$(Q)$(BPFTOOL) gen object $@ $@.debug

$(BUILD)/%.skel.h: $(BUILD)/%.bpf.o
	$(SAY) "  SKEL   $@"
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

# The names of the kernel's structs that the programs read, for user/capture/features.c.
$(BUILD)/kernel_structs.h: $(wildcard vmlinux/*.h) | $(BUILD)/features
	$(Q)sed -n 's/^struct \([A-Za-z0-9_]*\) {.*/{ "\1" },/p' $^ >$@

typecheck: $(SOURCES:%.c=$(BUILD)/typecheck/%.ok)
	$(Q)$(CLANG) $(BPF_FLAGS) $(HOOKS) -Werror -fsyntax-only bpf/ptally.bpf.c
	$(Q)$(CLANG) $(BPF_FLAGS) $(HOOKS) -DPROBE_READS -Werror -fsyntax-only bpf/ptally.bpf.c
	$(Q)$(CLANG) $(BPF_FLAGS) $(HOOKS) -DPLAIN_CAPTURE -Werror -fsyntax-only bpf/ptally.bpf.c
	$(Q)$(CLANG) $(BPF_FLAGS) -Werror -fsyntax-only bpf/sampler.bpf.c
	$(Q)$(CLANG) $(BPF_FLAGS) -DPROBE_READS -Werror -fsyntax-only bpf/sampler.bpf.c

$(BUILD)/typecheck/%.ok: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PTALLY_CPPFLAGS) $(PTALLY_CFLAGS) -Werror -fsyntax-only -MMD -MP -MT $@ \
		-MF $(@:.ok=.d) $<
	@touch $@

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(SOURCES:%.c=$(BUILD)/typecheck/%.d)
include scripts/install.mk
-include tests/tests.mk
-include $(wildcard tests/*/*.mk)
