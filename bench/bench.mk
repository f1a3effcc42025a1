# Each file in bench/ is a program.
BENCHMARKS = $(patsubst bench/%.cpp,$(BUILD)/%,$(wildcard bench/*.cpp))
benchmarks: $(BENCHMARKS) $(BUILD)/linear_road $(BUILD)/nexmark

$(BENCHMARKS): $(BUILD)/%: $(BUILD)/bench/%.o $(BUILD)/portable.a
	@$(LINK) $(LIBRARIES)

# Linear Road's generator and driver, which is a client of the server.
LINEAR_ROAD_OBJECTS = $(call objects_of,$(wildcard bench/linear_road/*.cpp))
$(LINEAR_ROAD_OBJECTS): FLAGS += $(CLIENT_FLAGS)
$(BUILD)/linear_road: $(LINEAR_ROAD_OBJECTS)
	@$(LINK) -lpqxx -lpq -lfmt -pthread

$(BUILD)/nexmark: $(BUILD)/bench/nexmark/generator.o
	@$(LINK) -lfmt

.PHONY: benchmarks
