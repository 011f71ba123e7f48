# Naming containers and programs needs neither privileges nor libbpf, so the unit tests link it too.
PURE_SOURCES += user/capture/container_metadata.c user/capture/container_files.c \
	user/capture/container_namer.c user/capture/image_name.c
PURE_LIBS += -pthread

# `make JANSSON=` leaves it out.
JANSSON ?= $(shell $(PKG_CONFIG) --exists jansson && echo yes)
ifneq ($(JANSSON),)
PTALLY_CPPFLAGS += -DHAVE_JANSSON $(shell $(PKG_CONFIG) --cflags jansson)
PURE_LIBS += $(shell $(PKG_CONFIG) --libs jansson)
endif
