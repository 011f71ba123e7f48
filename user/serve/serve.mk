# The daemon and its endpoint need libevent. Without it, `serve` says so.
LIBEVENT := libevent_extra libevent_core
ifeq ($(shell $(PKG_CONFIG) --atleast-version=2.1 $(LIBEVENT) && echo yes),yes)
PTALLY_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags $(LIBEVENT))
LIBS += $(shell $(PKG_CONFIG) --libs $(LIBEVENT))
else
LEFT_OUT += user/serve/http/%
endif
