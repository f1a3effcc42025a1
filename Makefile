EXTENSION = stream_dsms
MODULE_big = stream_dsms
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
DATA_built = $(EXTENSION)--$(EXTENSION_VERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --outputdir=$(BUILD)/regress
BUILD ?= build
EXTRA_CLEAN = $(BUILD)

sources_in = $(sort $(shell find $(1) -name '*.cpp' 2>/dev/null))
objects_of = $(patsubst %.cpp,$(BUILD)/%.o,$(1))

# These are compiled without PostgreSQL's include path, so none of its headers can reach them.
PORTABLE_SOURCES := $(call sources_in,src/engine src/plan capture_worker/decode capture_worker/source)
SERVER_SOURCES := $(call sources_in,src/pg src/cql src/runtime src/api) $(wildcard capture_worker/*.cpp)
UNIT_SOURCES := $(call sources_in,regress/unit)
PORTABLE_OBJECTS = $(call objects_of,$(PORTABLE_SOURCES))
OBJS = $(PORTABLE_OBJECTS) $(call objects_of,$(SERVER_SOURCES))

LIBRARIES = -lfmt -lpcap -lz -lzstd
SHLIB_LINK = $(LIBRARIES) -lstdc++ -lm

override with_llvm = no
PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

OPTIMISE = -O2
$(call objects_of,$(filter src/engine/% capture_worker/%,$(PORTABLE_SOURCES))): OPTIMISE = -O3
$(call objects_of,$(UNIT_SOURCES)): OPTIMISE = -O0

PORTABLE_FLAGS = -std=gnu++20 -Isrc -I. -Wall -Wextra $(WERROR) -fno-strict-aliasing -fwrapv -ffp-contract=off
SERVER_FLAGS = $(PORTABLE_FLAGS) -isystem $(includedir_server) -D_GNU_SOURCE
FLAGS = $(PORTABLE_FLAGS)
$(call objects_of,$(SERVER_SOURCES)): FLAGS = $(SERVER_FLAGS)

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	@echo CXX $<
	@$(CXX) $(FLAGS) $(OPTIMISE) -g1 -fPIC -fno-semantic-interposition $(PG_CXXFLAGS) -MMD -MP -c $< -o $@

$(DATA_built): $(sort $(wildcard sql/extension/*.sql))
	cat $^ >$@

$(BUILD)/unit_tests: $(call objects_of,$(UNIT_SOURCES)) $(PORTABLE_OBJECTS)
	@$(CXX) $(PG_CXXFLAGS) $^ -o $@ $(LIBRARIES) -lgtest -lgtest_main

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
