# Most container names need jansson. `make JANSSON=` leaves it out.
JANSSON ?= $(shell $(PKG_CONFIG) --exists jansson && echo yes)
ifneq ($(JANSSON),)
PTALLY_CPPFLAGS += -DHAVE_JANSSON $(shell $(PKG_CONFIG) --cflags jansson)
LIBS += $(shell $(PKG_CONFIG) --libs jansson)
endif
