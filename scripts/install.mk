# Installing and packaging; docs/install.md is the guide.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/ptally
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d
INSTALL ?= install

# What prints the completions and the manual page. A cross build names a native ptally here.
NATIVE_PTALLY ?= $(BUILD)/ptally

# The unit would only fail without `serve`.
UNIT := $(if $(filter user/serve/http/daemon.c,$(SOURCES)),$(wildcard scripts/deploy/ptally.service))
DOCUMENTS := README.md $(wildcard docs/*.* scripts/deploy/*.yml scripts/deploy/*.json)

# Each is KIND:PATH, where KIND is the operand of `ptally completion`.
PRINTED := "man:$(MANDIR)/man1/ptally.1" "bash:$(BASH_COMPLETION_DIR)/ptally" \
	"zsh:$(ZSH_COMPLETION_DIR)/_ptally" "fish:$(FISH_COMPLETION_DIR)/ptally.fish"

.PHONY: install uninstall deb static image manifest test-arm64

# Leaves nothing in the build directory, where it would belong to root.
install: $(BUILD)/ptally
	$(SAY) "  INSTALL $(DESTDIR)$(PREFIX)"
	$(Q)$(INSTALL) -D -m 755 $< "$(DESTDIR)$(BINDIR)/ptally"
	$(Q)set -e; for entry in $(PRINTED); do \
		path="$(DESTDIR)$${entry#*:}"; \
		$(INSTALL) -D -m 644 /dev/null "$$path"; \
		$(NATIVE_PTALLY) completion "$${entry%%:*}" >"$$path"; \
	done
	$(Q)set -e; for file in $(DOCUMENTS); do \
		$(INSTALL) -D -m 644 "$$file" "$(DESTDIR)$(DOCDIR)/$$file"; \
	done
ifneq ($(UNIT),)
	$(Q)$(INSTALL) -D -m 644 $(UNIT) "$(DESTDIR)$(UNITDIR)/ptally.service"
	$(Q)sed -i 's|^ExecStart=[^ ]*|ExecStart=$(BINDIR)/ptally|' "$(DESTDIR)$(UNITDIR)/ptally.service"
endif

uninstall:
	$(SAY) "  REMOVE  $(DESTDIR)$(PREFIX)"
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/ptally" "$(DESTDIR)$(UNITDIR)/ptally.service"
	$(Q)for entry in $(PRINTED); do rm -f "$(DESTDIR)$${entry#*:}"; done
	$(Q)for file in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$file"; done
	$(Q)for directory in docs scripts/deploy scripts ""; do \
		rmdir "$(DESTDIR)$(DOCDIR)/$$directory" 2>/dev/null || true; \
	done

deb: $(BUILD)/ptally
	+$(Q)BUILD=$(BUILD) scripts/package-deb

static: $(BUILD)/static/ptally

# The libraries' own needs, such as libelf's for zstd, come from pkg-config.
$(BUILD)/static/ptally: $(OBJECTS) $(BUILD)/user/static/name_service.o
	$(SAY) "  LINK   $@ (the warnings about name look-ups are expected)"
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(LIBS) \
		$(shell $(PKG_CONFIG) --static --libs libbpf libelf)

image: $(BUILD)/ptally-image.tar

$(BUILD)/ptally-image.tar: $(BUILD)/static/ptally scripts/package-image
	$(SAY) "  IMAGE  $@"
	$(Q)scripts/package-image $< $@

# Needs helm. The result is committed, for those who deploy without it.
HELM ?= helm
manifest:
	$(Q)$(HELM) template ptally scripts/deploy/helm/ptally --namespace ptally >scripts/deploy/kubernetes.yml

test-arm64:
	$(Q)BUILD=$(BUILD) scripts/test-arm64 $(T)
