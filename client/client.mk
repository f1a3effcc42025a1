# The command-line client, which is installed beside psql. WITH_CLIENT=no leaves it out.
CLIENT_FLAGS += $(VERSION_FLAG)
# The command line is compiled apart, since it is slow to compile and its speed does not matter.
CLIENT_SOURCES := client/main.cpp $(call units_in,$(patsubst %/,%,$(wildcard client/*/)))
CLIENT_OBJECTS := $(call objects_of,$(CLIENT_SOURCES))
$(BUILD)/client/main.o: OPTIMISE = -O0
$(CLIENT_OBJECTS): FLAGS += $(CLIENT_FLAGS)
$(CLIENT_OBJECTS): $(EXTENSION).control
CLIENT_LIBRARIES = -lpqxx -lpq -lsimdjson -pthread
include client/serve/serve.mk

$(BUILD)/dsms: $(CLIENT_OBJECTS) $(BUILD)/portable.a
	@$(LINK) -Wl,--as-needed $(CLIENT_LIBRARIES) $(LIBRARIES)

# Debian keeps PostgreSQL's programs off the PATH, and has a wrapper there for psql.
CLIENT_LINK = $(if $(filter /usr/lib/postgresql/%,$(bindir)),'$(DESTDIR)/usr/local/bin/dsms')
install-client: $(BUILD)/dsms
	$(INSTALL) -D -m 0755 $< '$(DESTDIR)$(bindir)/dsms'
	$(if $(CLIENT_LINK),mkdir -p '$(DESTDIR)/usr/local/bin' && ln -sf '$(bindir)/dsms' $(CLIENT_LINK))

uninstall-client:
	rm -f '$(DESTDIR)$(bindir)/dsms' $(CLIENT_LINK)

ifneq ($(WITH_CLIENT),no)
all: $(BUILD)/dsms
install: install-client
uninstall: uninstall-client
endif

.PHONY: install-client uninstall-client
